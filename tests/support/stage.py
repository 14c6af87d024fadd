"""A scenario that serves one front, and that a test may stop, start and crash."""

import asyncio
import itertools
import time
from datetime import timedelta

from tamago.adapters.virtual_clock import VirtualClock
from tamago.application.history.replay import replay
from tamago.domain.tools import CallTool
from tamago.testing import FakeClock, Scenario, ScriptedModel
from tests.support.bot_in_memory import InMemory
from tests.support.bot_server import BotServer

BRISK = timedelta(seconds=20)
"""How far `until` lets the clock run before it gives threads and sockets some real time."""


class ServedClock(FakeClock):
    """No sleep moves it, since a front's loops sleep side by side whoever started them."""

    sleep = VirtualClock.sleep


class Stage:
    """The front runs as it does under `serve`, in virtual time. The model echoes by default."""

    def __init__(self, folder, **settings):
        self.folder, self.settings, self.clock = folder, settings, ServedClock()
        self.model = ScriptedModel(otherwise=lambda request: f"Re: {request.messages[-1].text}")
        self.config, self.workspace = folder / "config", folder / "workspace"
        self.shell = None
        self._crashes = (folder / f"crash-{n}" for n in itertools.count())

    async def open_gateway(self):
        raise NotImplementedError

    def unconfirmed(self):
        """What the front has been given and has yet to store."""
        raise NotImplementedError

    def texts(self):
        raise NotImplementedError

    def clear(self):
        """Empties the chat."""
        raise NotImplementedError

    async def start(self, entries=(), **settings):
        self.settings |= settings
        parts = {"model": self.model, "shell": self.shell, "clock": self.clock}
        self.scenario = Scenario(self.folder, **parts, **self.settings)
        self.app, self.shell = self.scenario.app, self.scenario.shell
        self._usual_step, self.scenario.world.rule = self.scenario.world.rule, self._step
        if entries:
            self.app.log.append(entries)
        self.gateway = await self.open_gateway()
        self._serving = asyncio.create_task(self.gateway.serve())

    async def stop(self):
        self._serving.cancel()
        await asyncio.gather(self._serving, return_exceptions=True)
        await self.scenario.__aexit__()

    async def restart(self, **settings):
        await self.stop()
        await self.start(**settings)

    async def crash_to(self, entries):
        """Starts again on a database that holds only these events, with an empty chat."""
        await self.stop()
        self.clear()
        self.shell = None
        await self.start(entries, config_base=next(self._crashes))
        await self.settled()

    async def wait(self, seconds):
        await self.scenario.wait(seconds)

    async def until(self, condition):
        """Moves the clock from timer to timer until the condition gives something."""
        deadline, brisk = time.monotonic() + 30, self.clock.time + BRISK
        await self.clock.settle()
        while not (result := condition()):
            assert time.monotonic() < deadline, f"still waiting; the chat has {self.texts()[-5:]}"
            if self.clock.time > brisk or self.has_real_waits:
                await asyncio.sleep(0.01)
            if not await self.clock.wake_next(self.clock.time + timedelta(seconds=1)):
                self.clock.advance(seconds=1)
                await self.clock.settle()
        return result

    has_real_waits = False

    async def settled(self):
        """Waits until every message is stored and taken, every run is at rest, and all is sent."""
        app = self.app

        def idle():
            working = any(not self.rests(each.run.parked) for each in app.runner.running.values())
            if self.unconfirmed() or working or app.chats.inbox.waiting():
                return False
            unfinished = (run.status == "parked" for run in app.runs.unfinished())
            return all(map(self.rests, unfinished)) and not app.chats.outbox.due()

        await self.until(idle)

    def rests(self, parked):
        """Whether a run that has not ended lets the stage count as settled."""
        return parked

    def log(self):
        return self.app.log.at(range(1, self.app.log.head() + 1))

    async def assert_that_all_replays(self):
        for run in self.app.runs.latest():
            assert (await replay(self.app.log.stream(run.id))).result != "diverged"

    async def _step(self, performer, effect, run, address):
        if isinstance(effect, CallTool) and "sleep" in effect.arguments:
            # The clock would wait for a real command, and this one waits for the test.
            with self.clock.resting():
                return await performer(effect, run, address)
        return await self._usual_step(performer, effect, run, address)


class TelegramStage(Stage):
    """The real adapter and library. They reach a `BotServer` by HTTP, and any other in memory."""

    def __init__(self, folder, bot, **settings):
        super().__init__(folder, **settings)
        self.bot, self.has_real_waits = bot, isinstance(bot, BotServer)

    async def start(self, entries=(), **settings):
        base = {"telegram_api_base": self.bot.url} if self.has_real_waits else {}
        await super().start(entries, telegram_token=self.bot.token, **base, **settings)

    async def open_gateway(self):
        if self.has_real_waits:
            return self.app.gateways.of(self.app.chats.fronts["telegram"])
        return self.scenario.world.connect(0, InMemory(self.bot, self.clock))

    def unconfirmed(self):
        return self.bot.updates

    def texts(self, *chat):
        return self.bot.texts(*chat)

    def clear(self):
        self.bot.sent.clear()
