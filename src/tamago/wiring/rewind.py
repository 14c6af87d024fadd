"""Wires the snapshots around actions, and `,undo`, `,redo`, `,retry` and `,diff`."""

from collections.abc import Collection
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from pydantic import Field

from tamago.adapters.commands.folders import CommandFolder, folder_of_commands
from tamago.adapters.encodings import encoding_of
from tamago.app import App
from tamago.application.chat.commands import ChatCommand
from tamago.application.chat.saved_pictures import saved_pictures
from tamago.application.rewind.diffing import TurnDiffs
from tamago.application.rewind.files import TurnFiles
from tamago.application.rewind.lasting import LastingChanges
from tamago.application.rewind.scratch import CopyWorkspace, copy_before
from tamago.application.rewind.undoing import Undoing
from tamago.application.rewind.watching import Watching
from tamago.application.services import keep_pruned
from tamago.domain.engine.collecting import CollectResult
from tamago.domain.errors import Failed
from tamago.domain.tools import CallTool
from tamago.projections.memory.reading import Memories
from tamago.settings import Section
from tamago.wiring import workspace
from tamago.wiring.learning import library
from tamago.wiring.schedules import timetable

if TYPE_CHECKING:
    from tamago.adapters.rewind.snapshots import StoredSnapshots


class RewindSettings(Section):
    rewind_mb: int = Field(1024, ge=1)
    rewind_days: float = Field(14, gt=0, allow_inf_nan=False)


def install(app: App) -> None:
    snapshots = cache(partial(open_snapshots, app))
    watching = Watching(
        snapshots, lambda id_: CommandFolder(_beside(app, "commands", id_)).ended_at
    )
    performers, memories = app.runner.performers, Memories(app.database, app.chats.persons.scope)
    # On a scratch disk a run's workspace is only a name, and the real folder must not be read.
    if not app.disk:
        performers[CallTool] = partial(watching.call, performers[CallTool])
        performers[CollectResult] = partial(watching.collect, performers[CollectResult])
    undoing = Undoing(
        app.store,
        memories.last,
        TurnFiles(
            _no_snapshots if app.disk else snapshots, partial(workspace.files, app), app.jobs
        ),
        LastingChanges(memories.facts, timetable(app), library(app)),
        TurnDiffs(snapshots, lambda data: data.decode(encoding_of(data), "replace"), _is_secret),
    )
    app.commands.add(
        ChatCommand("undo", "Take back the last turn", undoing.undo, guests=True),
        ChatCommand("redo", "Bring back the turn that was undone", undoing.redo, guests=True),
        ChatCommand("retry", "Undo the last turn and run it again", undoing.retry, guests=True),
        ChatCommand(
            "diff", "Show what the last turn changed", undoing.diff, "[PATH]", at_once="always"
        ),
    )

    def forget(forgotten: Collection[str], quoting: Collection[str]) -> None:
        snapshots().forget(forgotten, [each.digest for each in saved_pictures(app.log, forgotten)])

    app.side_erasers.append(forget)
    app.services.append(partial(keep_pruned, lambda: snapshots().prune(), at_start=False))


def open_snapshots(app: App) -> "StoredSnapshots":
    from tamago.adapters.commands.background_work import BackgroundWork
    from tamago.adapters.rewind.snapshots import StoredSnapshots
    from tamago.adapters.rewind.store import Limits

    chosen, database = app.settings.section(RewindSettings), app.settings.database.resolve().name
    own: tuple[str, ...] = ("commands", "locks", database, f"{database}-wal", f"{database}-shm")
    own += ("edges.db", "edges.db-wal", "edges.db-shm", "embeddings.db", "embeddings.db-journal")
    closed = [app.settings.config_base, *(_beside(app, name) for name in own)]
    limits = Limits(chosen.rewind_mb << 20, chosen.rewind_days)
    folder, launcher = _beside(app, "rewind"), workspace.launcher(app)
    background = BackgroundWork(folder_of_commands(app.settings.database))
    snapshots = StoredSnapshots(folder, limits, closed, launcher, app.clock, background)
    app.closers.append(snapshots.close)
    return snapshots


def _no_snapshots() -> NoReturn:
    """Putting files back works on real paths, which a scratch world must never reach."""
    raise Failed("No file is put back in a scratch world.")


def workspace_copier(app: App) -> CopyWorkspace:
    return partial(copy_before, open_snapshots(app))


def _beside(app: App, *names: str) -> Path:
    return app.settings.database.resolve().parent.joinpath(*names)


def _is_secret(path: str) -> bool:
    from tamago.adapters.confinement.survey import is_secret

    return is_secret(Path(path))
