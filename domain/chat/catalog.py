"""The workflows and stored events of chats."""

from tamago.domain.chat import (
    commands,
    events,
    loop,
    message_turn,
    persons,
    received,
    summarizing,
    turn,
)
from tamago.domain.engine.events import Event, RunStarted
from tamago.domain.engine.workflows import Workflow, workflow

WORKFLOWS: tuple[Workflow[RunStarted], ...] = (
    workflow(turn.TurnStarted, turn.turn),
    workflow(message_turn.MessageTurnStarted, message_turn.message_turn),
    workflow(summarizing.SummaryStarted, summarizing.summarize),
)

EVENTS: tuple[type[Event], ...] = (
    loop.Remarked,
    loop.LoopEnded,
    summarizing.SummaryMade,
    commands.RunCommand,
    commands.CommandAnswered,
    message_turn.InputsGrouped,
    message_turn.ReadQuote,
    message_turn.QuoteRead,
    message_turn.OpenAttachment,
    message_turn.AttachmentOpened,
    message_turn.PictureSaveBegun,
    events.MessageReceived,
    events.AnswerGiven,
    events.UpdateIgnored,
    events.GroupMessageHeard,
    events.MessagesTaken,
    events.MessagesDropped,
    events.RoleChanged,
    persons.UsersLinked,
    persons.UserUnlinked,
    persons.CodeIssued,
    persons.CodeUsed,
    received.FileReceived,
    events.ChatMoved,
    events.SendBegun,
    events.SendRefused,
    events.MessageSent,
    events.SendAbandoned,
)
