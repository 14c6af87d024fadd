"""Given, when and then over a real log in a folder of its own, with time frozen."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Self, TypeVar

from tamago.application.engine.audience import Audience
from tamago.application.engine.runner import NOBODY
from tamago.application.history.replay import Verdict, replay
from tamago.bootstrap import open_app
from tamago.domain.chat.turn import TurnStarted
from tamago.domain.engine.events import Entry, Event, RunEnded, RunStarted
from tamago.settings import Settings
from tamago.testing.fakes import FakeClock, FakeShell, ScriptedModel

E = TypeVar("E", bound=Event)


class Scenario:
    """Keyword arguments are settings, such as `max_retries=0`. Approval is off unless set."""

    def __init__(
        self,
        folder: Path,
        *,
        model: ScriptedModel | None = None,
        clock: FakeClock | None = None,
        real_shell: bool = False,
        **settings: Any,
    ) -> None:
        self.model, self.shell = model or ScriptedModel(), FakeShell()
        self.clock = clock or FakeClock()
        self.config, self.workspace = folder / "config", folder / "workspace"
        self.workspace.mkdir(parents=True, exist_ok=True)
        own = {"config_base": self.config, "workspace": self.workspace}
        self.app = open_app(
            Settings.load(**own | {"approval": "off", "timezone": "UTC"} | settings),
            provider=self.model,
            shell=None if real_shell else self.shell,
            clock=self.clock,
        )
        self.run_id = ""
        """The latest run."""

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
        """A whole run. Text is a user's message."""
        started = TurnStarted(input=started) if isinstance(started, str) else started
        running = self.app.runner.start(self.app.here(started), channel, audience)
        self.run_id = running.run.id
        ended = await running.ended
        await self.app.summaries.finished()
        return ended

    async def when_resumed(self, audience: Audience = NOBODY) -> RunEnded:
        running = await self.app.runner.resume(self.run_id, audience)
        assert running, "the run has ended, or its owner is alive"
        return await running.ended

    def then(self, kind: type[E]) -> list[E]:
        """The latest run's stored events of one kind."""
        return [entry.event for entry in self.entries if isinstance(entry.event, kind)]

    @property
    def entries(self) -> list[Entry]:
        return self.app.log.stream(self.run_id)

    async def replayed(self) -> list[Verdict]:
        """The verdict on every run, oldest first."""
        runs = reversed(self.app.runs.latest())
        return [await replay(self.app.log.stream(run.id)) for run in runs]

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.app.close()
