"""Every workflow and every stored event."""

from collections.abc import Callable, Mapping

from tamago.domain import (
    calls,
    commands,
    events,
    files,
    memory,
    model,
    people,
    setup,
    tools,
    turn,
    typed_lines,
)
from tamago.domain.assistant import catalog as assistant
from tamago.domain.patterns import catalog as patterns
from tamago.domain.telegram import catalog as telegram
from tamago.domain.workflows import workflow

WORKFLOWS = {
    row.started: row
    for row in (
        workflow(turn.TurnStarted, turn.turn),
        workflow(calls.CallStarted, calls.call),
        workflow(calls.TapeCallStarted, calls.tape_call),
        workflow(calls.ChoiceStarted, calls.choose),
        *assistant.WORKFLOWS,
        *patterns.WORKFLOWS,
        *telegram.WORKFLOWS,
    )
}

EVENTS: tuple[type[events.Event], ...] = (
    *WORKFLOWS,
    events.RunResumed,
    events.RunForked,
    events.RunEnded,
    events.StepInterrupted,
    events.Forgotten,
    events.RunForgotten,
    setup.SetupRead,
    model.AskModel,
    model.ModelAnswered,
    model.ModelFailed,
    model.Pause,
    model.PauseEnded,
    tools.CallTool,
    tools.ToolReturned,
    tools.RiskAssessed,
    tools.PermissionGranted,
    files.FileChanged,
    people.AskPerson,
    people.PersonAnswered,
    people.InboxChecked,
    typed_lines.LineTyped,
    typed_lines.LinesTaken,
    typed_lines.LinesDropped,
    commands.RunCommand,
    commands.CommandAnswered,
    memory.Recalled,
    memory.TurnRemembered,
    memory.ConversationStarted,
    memory.ModelChosen,
    *assistant.EVENTS,
    *patterns.EVENTS,
    *telegram.EVENTS,
)

Upcaster = Callable[[dict[str, object]], dict[str, object]]

UPCASTERS: Mapping[str, Upcaster] = {}
"""By old topic: turns the fields of `name/N` into those of `name/N+1`."""
