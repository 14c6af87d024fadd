"""The workflows and stored events of chats."""

from tamago.domain.chat import commands, loop, turn, typed_lines
from tamago.domain.engine.events import Event, RunStarted
from tamago.domain.engine.workflows import Workflow, workflow

WORKFLOWS: tuple[Workflow[RunStarted], ...] = (workflow(turn.TurnStarted, turn.turn),)

EVENTS: tuple[type[Event], ...] = (
    typed_lines.LineTyped,
    typed_lines.LinesTaken,
    typed_lines.LinesDropped,
    loop.Remarked,
    loop.LoopEnded,
    commands.RunCommand,
    commands.CommandAnswered,
)
