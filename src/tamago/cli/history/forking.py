"""Finds the run to fork, and follows a fork or a retry in the terminal."""

from collections.abc import Sequence
from pathlib import Path

from tamago.adapters.fronts.terminal.agent_tree import TreeAudience
from tamago.adapters.fronts.terminal.audience import TerminalAudience, follow
from tamago.adapters.recordings.reader import Recording
from tamago.app import App
from tamago.application.history.forking import Start
from tamago.cli.common import tell
from tamago.cli.sources import entries_of, file_named
from tamago.domain.chat.summarizing import SummaryStarted
from tamago.domain.engine.events import Entry
from tamago.domain.errors import UsageError
from tamago.domain.patterns.events import TaskStarted
from tamago.domain.workspace_copies import is_copy


def origin_of(tamago: App, name: str, source: Path | None) -> tuple[list[Entry], bool]:
    """Gives the run that RUN or FILE names, and whether it comes from a recording."""
    if source is None and (file := file_named(name)):
        name, source = "last", file
    if source is None:
        return entries_of(tamago, name), False
    runs, start = Recording(source), name.strip().lower()
    if start == "last":
        found = [run for run in runs if not isinstance(run[0].event, SummaryStarted)][-1:]
    else:
        found = [run for run in runs if run[0].stream.startswith(start)]
    if len(found) != 1:
        raise UsageError(
            f"{len(found)} runs in {source} go by {name!r}. `tamago runs --from FILE` lists them."
        )
    return found[0], True


async def follow_anew(
    tamago: App, start: Start, origin: Sequence[Entry], *, foreign: bool = False
) -> int:
    for notice in start.notices:
        tell(notice)
    tree = TreeAudience(tamago.clock.now) if isinstance(origin[0].event, TaskStarted) else None
    running = start(tree or TerminalAudience())
    status = await (tree.follow(running) if tree else follow(running))
    new, workspace = running.run.id, running.run.started.workspace
    if is_copy(workspace):
        tell(f"It works on a copy of the workspace: {workspace}")
    if foreign:
        tell(f"New run {new}, from {origin[0].stream}. To read it: tamago runs show {new}")
    else:
        tell(f"New run {new}. To compare: tamago runs diff {origin[0].stream} {new}")
    return status
