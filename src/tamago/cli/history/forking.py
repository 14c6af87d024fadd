"""Follows a fork or a retry in the terminal."""

from collections.abc import Sequence

import typer

from tamago.adapters.fronts.terminal.agent_tree import Progress
from tamago.adapters.fronts.terminal.audience import TerminalAudience, follow
from tamago.app import App
from tamago.application.history.forking import Start
from tamago.domain.engine.events import Entry
from tamago.domain.patterns.events import TaskStarted


async def follow_anew(tamago: App, start: Start, origin: Sequence[Entry]) -> int:
    tree = Progress(tamago.clock.now) if isinstance(origin[0].event, TaskStarted) else None
    running = start(tree or TerminalAudience())
    status = await (tree.follow(running) if tree else follow(running))
    new = running.run.id
    typer.echo(f"New run {new}. To compare: tamago runs diff {origin[0].stream} {new}", err=True)
    return status
