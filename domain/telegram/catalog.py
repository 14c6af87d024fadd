"""This area's rows of the catalog."""

from tamago.domain.engine.events import Event, RunStarted
from tamago.domain.engine.workflows import Workflow, workflow
from tamago.domain.telegram import events, turn

WORKFLOWS: tuple[Workflow[RunStarted], ...] = (
    workflow(turn.TelegramTurnStarted, turn.telegram_turn),
)
EVENTS: tuple[type[Event], ...] = (
    turn.InputsGrouped,
    turn.ReadQuote,
    turn.QuoteRead,
    turn.OpenAttachment,
    turn.AttachmentOpened,
    events.MessageReceived,
    events.AnswerGiven,
    events.UpdateIgnored,
    events.StopObeyed,
    events.MessageDropped,
    events.RoleChanged,
    events.ChatMoved,
    events.SendBegun,
    events.SendRefused,
    events.MessageSent,
    events.SendAbandoned,
)
