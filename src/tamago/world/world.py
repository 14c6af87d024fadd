"""The real program in a scratch folder, with the outside world in its caller's hands."""

import asyncio
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from tamago.adapters.fronts.telegram.front import TelegramFront
from tamago.adapters.fronts.telegram.updates import Identity
from tamago.adapters.lazy_imports import import_telegram
from tamago.adapters.store.log import SqliteLog
from tamago.adapters.virtual_clock import VirtualClock
from tamago.adapters.workspace.scratch_disk import ScratchDisk
from tamago.application.background.waking import Waking
from tamago.application.chat.gateway import Gateway
from tamago.application.engine.run import Performer, Rule, Run
from tamago.application.ports import Provider, Shell
from tamago.bootstrap import open_app
from tamago.domain.engine.events import Effect, Event
from tamago.settings import Settings
from tamago.wiring.conversation import switch_on
from tamago.wiring.delegation import tasks
from tamago.wiring.schedules import scheduler

if TYPE_CHECKING:
    from telegram.request import BaseRequest

    from tamago.adapters.fronts.telegram.in_memory import InMemoryTelegram

START = datetime(2030, 1, 7, 9, tzinfo=UTC)
BOT = Identity(4242, "tamago_bot", hears_groups=True)

_SECOND = timedelta(seconds=1)


class World:
    """A Tamago whose time stands still, whose log need not last, and which ignores `TAMAGO_*`.

    With a `bot`, Telegram is on and in memory. With a `disk`, file tools reach only that. Other
    keyword arguments are settings of any section, such as `telegram_allow_users=(7,)`. The clock
    waits for a step's real work, up to `patience` real seconds. A `real_store` has its thread and
    waits for the disk, so the order of events may vary and `settle` may return early.
    """

    def __init__(
        self,
        folder: Path,
        *,
        provider: Provider | None,
        shell: Shell | None,
        start: datetime = START,
        bot: Identity | None = None,
        disk: ScratchDisk | None = None,
        patience: float | None = None,
        clock: VirtualClock | None = None,
        real_store: bool = False,
        open_log: Callable[..., SqliteLog] = SqliteLog,
        **settings: Any,
    ) -> None:
        self.clock = clock or VirtualClock(start, patience)
        self.config, self.workspace = folder / "config", folder / "workspace"
        self.workspace.mkdir(parents=True, exist_ok=True)
        own = {"config_base": self.config, "workspace": self.workspace, "timezone": "UTC"}
        own |= {"copy_folder": folder / "copies"}
        own |= {"telegram_token": f"{bot.id}:in-memory"} if bot else {}
        alone = Settings.alone(**own | settings)
        self.app = app = open_app(
            alone, provider=provider, shell=shell, clock=self.clock, disk=disk, open_log=open_log
        )
        if not real_store:
            app.store.threadless = True
            app.log.file.make_expendable()
        self.rule: Rule = _as_usual
        """Stands around every step. It may answer from a record, and not call the performer."""
        for kind in app.runner.performers:
            app.runner.rules[kind] = partial(self._step, app.runner.rules.get(kind, _as_usual))
        self._scheduler = scheduler(app)
        self.chores: list[Callable[[], Awaitable[object]]] = [
            self._scheduler.tick,
            Waking(app.jobs, app.chats).unattended,
            tasks(app).unattended,
        ]
        """What `serve` does every second. `wait` does it only when something may have come due."""
        self._listeners: list[asyncio.Task[None]] = []
        self.gateway: Gateway | None = None
        if bot:
            self.telegram = self._telegram(bot)

    async def settle(self) -> None:
        """Lets all happen that needs no time."""
        await self.clock.settle()

    async def wait(self, seconds: float) -> None:
        """Moves the clock, and fires in order every timer, schedule and job's end on the way."""
        clock, log, schedules = self.clock, self.app.log, self._scheduler.timetable.schedules
        end, stride = clock.time + timedelta(seconds=seconds), _SECOND
        while True:
            head = log.head()
            await self.settle()
            for chore in self.chores:
                await chore()
            await self.settle()
            if clock.time >= end:
                return
            # The longer nothing is recorded, the less often the chores can find anything to do.
            stride = min(stride * 2, end - clock.time) if log.head() == head else _SECOND
            dues = (each.due for each in schedules.listed(None))
            ahead = (due for due in dues if due and due > clock.time)
            stop, quiet = min(end, clock.time + stride, *ahead), log.head()
            # A timer that records nothing, such as that of "typing", leaves nothing for a chore.
            while clock.time < stop and log.head() == quiet:
                await clock.run_until(min(stop, clock.next_due or stop))
            stride = stride if log.head() == head else _SECOND

    async def finish(self, within: float = 86_400) -> None:
        """Moves the clock until nothing sleeps on it: no debounce, retry or delivery is left."""
        limit = self.clock.time + timedelta(seconds=within)
        await self.clock.settle(limit)
        while await self.clock.wake_next(limit):
            pass

    async def __aenter__(self) -> Self:
        if self.gateway:
            self.listen(self.gateway)
            await self.settle()
        return self

    async def __aexit__(self, *exception: object) -> None:
        for task in self._listeners:
            task.cancel()
        await asyncio.gather(*self._listeners, return_exceptions=True)
        await self._scheduler.close()
        await self.app.close()

    def connect(self, bot: int, servers: "BaseRequest") -> Gateway:
        """Switches Telegram on, with a stand-in for its servers. `listen` then starts the bot."""
        from tamago.adapters.fronts.telegram.bot import BotApi

        front = self.app.chats.fronts["telegram"]
        assert isinstance(front, TelegramFront)
        if not (token := self.app.settings.telegram_token):
            switch_on(self.app, front)
        secret = token.get_secret_value() if token else f"{bot}:in-memory"
        front.api = BotApi(secret, "http://telegram.invalid", 86_400, servers)
        self.gateway = self.app.gateways.of(front)
        # A send in memory takes no time, and one that sleeps on the clock would never wake.
        self.gateway.closing_seconds = 0.01
        return self.gateway

    def listen(self, gateway: Gateway) -> None:
        """Serves a front until the world is closed."""
        gateway.serving = True
        self._listeners.append(asyncio.create_task(gateway.front.listen(gateway.reception)))
        self.chores.append(gateway.sweep)

    def _telegram(self, bot: Identity) -> "InMemoryTelegram":
        import_telegram()
        from tamago.adapters.fronts.telegram.in_memory import InMemoryTelegram

        self.connect(bot.id, servers := InMemoryTelegram(bot, self.clock))
        return servers

    async def _step(
        self, usual: Rule, performer: Performer[Any], effect: Effect[Event], run: Run, address: str
    ) -> Event:
        step = partial(self.rule, partial(usual, performer), effect, run, address)
        if effect.mode == "wait":
            return await step()
        with self.clock.working():
            return await step()


async def _as_usual(performer: Performer[Any], effect: Any, run: Run, address: str) -> Event:
    return await performer(effect, run, address)
