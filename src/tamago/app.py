"""An open Tamago: the engine's parts, and the tables that features add to."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from datetime import tzinfo
from typing import TYPE_CHECKING, Self

from tamago.adapters.fence import Fence
from tamago.adapters.store.log import SqliteLog
from tamago.adapters.workspace.scratch_disk import ScratchDisk
from tamago.application.agent.setups import Setups
from tamago.application.background.jobs import BackgroundJobs
from tamago.application.chat.chats import Chats
from tamago.application.chat.commands import Commands
from tamago.application.chat.gateway import Gateways
from tamago.application.engine.runner import Runner
from tamago.application.engine.store import Store
from tamago.application.guards.exposures import Exposures
from tamago.application.memory.embeddings import Embeddings
from tamago.application.memory.summaries import Summaries
from tamago.application.ports import Clock, Locks, Provider, Shell, SideEraser
from tamago.application.tools.toolbox import Toolbox
from tamago.application.upkeep.checks import Finding
from tamago.domain.engine.events import RunStarted
from tamago.domain.errors import UsageError
from tamago.domain.redaction import Redactor
from tamago.projections.database import Database
from tamago.projections.runs import RunRow, Runs
from tamago.projections.tapes import Tapes
from tamago.settings import Settings

if TYPE_CHECKING:
    from tamago.adapters.confinement.confiner import Confiner


def placed(settings: Settings, started: RunStarted, *, yes: bool = False) -> RunStarted:
    """Gives a run's start the workspace and the approval mode. `yes` turns approvals off."""
    if not (workspace := settings.workspace).is_dir():
        raise UsageError(f"The workspace {workspace} is not a folder. Check TAMAGO_WORKSPACE.")
    return started.but(workspace=str(workspace), approval="off" if yes else settings.approval)


@dataclass(eq=False, repr=False)
class App:
    """An open Tamago. `provider`, `shell` and `disk` are None unless the caller brought its own."""

    settings: Settings
    clock: Clock
    zone: tzinfo
    redactor: Redactor
    locks: Locks
    fence: Fence
    log: SqliteLog
    database: Database
    store: Store
    runs: Runs
    tapes: Tapes
    runner: Runner
    toolbox: Toolbox
    commands: Commands
    setups: Setups
    jobs: BackgroundJobs
    chats: Chats
    gateways: Gateways
    exposures: Exposures
    provider: Provider | None
    shell: Shell | None
    disk: ScratchDisk | None
    confining: Callable[[], "Confiner"] = field(init=False)
    """Gives the one confiner, which remembers its probe. It is loaded when it is first needed."""
    summaries: Summaries = field(init=False)
    online: bool = True
    """If not, tools reach only the hosts and services that the settings name."""
    embeddings: Embeddings | None = None
    """What lets search go by meaning, if a model is set for that."""
    checks: list[Callable[[], Awaitable[Sequence[Finding]]]] = field(default_factory=list)
    """What `doctor` reports."""
    services: list[Callable[[], Awaitable[None]]] = field(default_factory=list)
    """What `serve` runs until it is cancelled."""
    side_erasers: list[SideEraser] = field(default_factory=list)
    """What `forget` calls."""
    finishers: list[Callable[[], Awaitable[None]]] = field(default_factory=list)
    """What `close` waits for first, while the providers are still open."""
    closers: list[Callable[[], Awaitable[None]]] = field(default_factory=list)

    def here(self, started: RunStarted, *, yes: bool = False) -> RunStarted:
        """The start of a run, with this process's workspace and approval mode."""
        return placed(self.settings, started, yes=yes)

    async def starts(self, *rows: RunRow) -> list[RunStarted]:
        """The first events of these runs, oldest first. A forgotten run has none."""
        entries = await self.store.do(lambda: self.log.at([row.position for row in rows]))
        return [entry.event for entry in entries if isinstance(entry.event, RunStarted)]

    async def close(self) -> None:
        await self.gateways.close()
        await self.chats.readiness.close()
        for finish in self.finishers:
            await finish()
        while self.closers:
            await self.closers.pop()()
        self.store.close()
        self.database.close()
        self.log.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()
