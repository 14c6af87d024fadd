"""A whole Tamago in a folder of its own, in a world that the test writes by hand."""

from collections.abc import Callable, Sequence
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, TypeVar

from tamago.adapters.fronts.telegram import addresses
from tamago.adapters.fronts.telegram.front import TelegramFront
from tamago.adapters.lazy_imports import import_telegram
from tamago.adapters.workspace.scratch_disk import ScratchDisk
from tamago.application.engine.audience import Audience
from tamago.application.engine.run import Performer, Run
from tamago.application.engine.runner import NOBODY
from tamago.application.history.replay import Verdict, replay
from tamago.domain.chat.turn import TurnStarted
from tamago.domain.engine.events import Effect, Entry, Event, RunEnded, RunStarted
from tamago.domain.messages import Answer, Request
from tamago.domain.tools import CallTool
from tamago.settings import Section
from tamago.testing.fakes import FakeClock, FakeShell, ScriptedModel
from tamago.testing.replies import replies
from tamago.wiring.telegram import TelegramSettings
from tamago.world.world import BOT, World

if TYPE_CHECKING:
    from tamago.testing.telegram import Telegram

E = TypeVar("E", bound=Event)

OWNER = 1
"""The Telegram user who owns the bot, unless the test sets `telegram_allow_users`."""


class Scenario:
    """A real log, with a scripted model, a shell that runs nothing and a clock that stands still.

    Keyword arguments are settings, such as `max_retries=0`; the `TAMAGO_*` variables are ignored,
    and approval is off unless set. Unless it is `online`, tools reach only the hosts that the
    settings name. A `real_store` keeps the log's thread and its waits for the disk. With a `disk`,
    the workspaces of recorded runs lie there.
    """

    def __init__(
        self,
        folder: Path,
        *,
        model: ScriptedModel | None = None,
        shell: FakeShell | None = None,
        clock: FakeClock | None = None,
        disk: ScratchDisk | None = None,
        real_shell: bool = False,
        real_store: bool = False,
        online: bool = False,
        **settings: Any,
    ) -> None:
        self.model, self.clock = model or ScriptedModel(), clock or FakeClock()
        self.shell = shell or FakeShell()
        self.shell.while_waiting = self.clock.maybe_held
        self.run_id = ""
        """The run that `when` began last, or the last that began during a `wait`."""
        self._folder, self._disk, self._online = folder, disk, online
        self._real_shell, self._real_store = real_shell, real_store
        self._settings: dict[str, Any] = {"approval": "off"}
        self._telegram: Telegram | None = None
        self._asked: set[str] = set()
        self._open(settings)

    async def given(self, *events: Event, channel: str = "cli") -> str:
        """Records a stream of past events, and gives its id."""
        stream = self.clock.new_id()
        await self.app.store.publish(channel, *events, stream=stream)
        return stream

    def given_entries(self, entries: Sequence[Entry]) -> None:
        """Records entries from another log, such as the first part of a run that then crashed."""
        self.app.log.append(entries)
        self.run_id = entries[-1].stream

    async def when(
        self, started: str | RunStarted, *, channel: str = "cli", audience: Audience = NOBODY
    ) -> RunEnded:
        """Does a whole run. Text is a user's message."""
        started = TurnStarted(input=started) if isinstance(started, str) else started
        running = self.app.runner.start(self.app.here(started), channel, audience)
        self.run_id = running.run.id
        self._asked.add(self.run_id)
        ended = await running.ended
        await self.app.summaries.finished()
        return ended

    async def when_resumed(self, audience: Audience = NOBODY) -> RunEnded:
        """Finishes the latest run, which a crash has cut short."""
        running = await self.app.runner.resume(self.run_id, audience)
        assert running, "the run has ended, or its owner is alive"
        self._asked.add(self.run_id)
        return await running.ended

    async def wait(self, seconds: float = 0, **duration: float) -> None:
        """Moves the clock, and fires all that comes due in order. It takes `timedelta`'s units."""
        span = timedelta(seconds=seconds, **duration)
        if span < timedelta():
            raise ValueError("A wait cannot be negative. `clock.advance` can put the clock back.")
        before = self._last_run()
        with self.clock.background():
            # What `advance` or a sleep has jumped over is late, and comes first.
            await self.clock.run_until(self.clock.time)
            await self.world.wait(span.total_seconds())
        if (after := self._last_run()) != before:
            self.run_id = after

    async def restart(self, **settings: Any) -> None:
        """Shuts down and starts as `serve` does, on the same folder and with these changes."""
        await self.world.__aexit__()
        self._open(settings)
        with self.clock.background():
            await self.app.chats.recovery.resume_unattended(self.app.chats.front_of)
        await self.wait()

    @property
    def telegram(self) -> "Telegram":
        """The people's side of Telegram. The first use starts the bot."""
        if self._telegram is None:
            import_telegram()
            from tamago.testing.telegram import Telegram

            owners = self.app.settings.section(TelegramSettings).telegram_allow_users
            owner = owners[0] if owners else OWNER
            self._telegram = Telegram(BOT, self.clock, owner, lambda: self.app.log.head())
            self._serve(self._telegram)
        return self._telegram

    @property
    def replies(self) -> list[str]:
        """The texts that users were sent, in every chat, oldest first."""
        return replies(self.app.log, self._asked, self._telegram)

    def then(self, kind: type[E]) -> list[E]:
        """Gives the latest run's stored events of one kind."""
        return [entry.event for entry in self.entries if isinstance(entry.event, kind)]

    @property
    def entries(self) -> list[Entry]:
        return self.app.log.stream(self.run_id)

    async def replayed(self) -> list[Verdict]:
        """Gives the verdict on every run, oldest first."""
        runs = reversed(self.app.runs.latest())
        return [await replay(self.app.log.stream(run.id)) for run in runs]

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.world.__aexit__()

    def _open(self, settings: dict[str, Any]) -> None:
        known = {name for section in Section.__subclasses__() for name in section.model_fields}
        if unknown := sorted(settings.keys() - known):
            raise TypeError(f"There is no setting {unknown[0]!r}.")
        self._settings |= settings
        given: dict[str, Any] = self._settings
        self.world = World(
            self._folder,
            provider=_Model(self),
            shell=None if self._real_shell else self.shell,
            clock=self.clock,
            disk=self._disk,
            real_store=self._real_store,
            **given,
        )
        self.app = self.world.app
        self.config, self.workspace = self.world.config, self.world.workspace
        self.app.online, self.world.rule = self._online, self._step
        if self._telegram:
            self._serve(self._telegram)

    def _serve(self, telegram: "Telegram") -> None:
        gateway = self.world.connect(BOT.id, telegram)
        if "telegram_allow_users" not in self._settings:
            # Not a setting from the start, as an owner there gives other chats one more tool.
            assert isinstance(gateway.front, TelegramFront)
            gateway.front.owners = [addresses.user(OWNER)]
        with self.clock.background():
            self.world.listen(gateway)

    def _last_run(self) -> str:
        return next((run.id for run in self.app.runs.latest(limit=1)), "")

    async def _step(
        self, performer: Performer[Any], effect: Effect[Event], run: Run, address: str
    ) -> Event:
        if run.started.in_background:
            with self.clock.background():
                return await performer(effect, run, address)
        if isinstance(effect, CallTool) and effect.name == "job":
            with self.clock.maybe_held():
                return await performer(effect, run, address)
        return await performer(effect, run, address)


class _Model:
    """The scenario's model, which lets time pass while the test holds an answer back."""

    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario

    async def complete(self, request: Request, on_text: Callable[[str], None]) -> Answer:
        with self._scenario.clock.maybe_held():
            return await self._scenario.model.complete(request, on_text)
