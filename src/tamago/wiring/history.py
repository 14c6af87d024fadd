"""Wires `--current`, `fork` and `forget`. Only their commands import it, so a turn pays nothing."""

from collections.abc import Iterable, Sequence
from functools import partial
from pathlib import Path

from tamago.adapters.recordings.secret_finder import secrets_in
from tamago.adapters.store.erasure import SqliteEraser
from tamago.app import App
from tamago.application.history.current import swaps_for_today
from tamago.application.history.forgetting import Activity, Forgetting
from tamago.application.history.forking import Forks
from tamago.application.history.record import RecordedRuns, edges_around, past_in
from tamago.application.history.replay import Swaps
from tamago.domain.channels import checked_channel
from tamago.domain.errors import TamagoError
from tamago.domain.history.undo import workspace_of
from tamago.domain.redaction import Redactor
from tamago.domain.tools import GrantRevoked
from tamago.projections.memory import scratch
from tamago.wiring.agents import read_project
from tamago.wiring.forks import fork_copies
from tamago.wiring.rewind import workspace_copier


def current_swaps(app: App, *, foreign: bool = False) -> Swaps:
    """The paths in a `foreign` run, one from a recording, give way to this process's workspace."""
    workspace = str(app.settings.workspace) if foreign else ""
    read = partial(read_project, app, offline=True)
    return swaps_for_today(app.setups, read, app.redactor, workspace)


def record_of(app: App, runs: Iterable[str]) -> RecordedRuns:
    """Reads runs from the log, with their edges and their past."""
    streams = [app.log.stream(run) for run in runs]
    past = past_in(app.log, streams, (*scratch.KINDS, GrantRevoked))
    return RecordedRuns(streams, edges_around(app.chats.edges, streams), past)


def for_sharing(app: App, record: RecordedRuns, *, foreign: bool = False) -> RecordedRuns:
    """Leaves out all that must not leave the machine. A `foreign` record's paths are not read."""
    named = () if foreign else (workspace_of(run) for run in record.runs)
    workspaces = {app.settings.workspace, *map(Path, filter(None, named))}
    return record.shareable(Redactor([*app.redactor.secrets, *secrets_in(record, workspaces)]))


def forks(app: App, *, yes: bool = False) -> Forks:
    here = partial(app.here, yes=yes)
    copies, copier = fork_copies(app), workspace_copier(app)
    return Forks(app.runner, app.setups, here, live_swaps(app), copies, copier)


def live_swaps(app: App) -> Swaps:
    """Today's files, for a run whose models will really be asked."""
    return swaps_for_today(app.setups, partial(read_project, app), app.redactor)


def forgetting_runs(app: App, streams: Sequence[str]) -> Forgetting:
    live = Activity(app.chats, lambda: {row.id: row.channel for row in app.runs.unfinished()})
    return Forgetting(streams, app.log, _eraser(app), app.locks, live, app.side_erasers)


def forgetting_channel(app: App, channel: str) -> Forgetting:
    if streams := _eraser(app).streams_in(checked_channel(channel)):
        return forgetting_runs(app, streams)
    raise TamagoError(f"The log holds nothing of the channel {channel}. `tamago runs` lists runs.")


def _eraser(app: App) -> SqliteEraser:
    return SqliteEraser(app.log.path, app.database.rebuild)
