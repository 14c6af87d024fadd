"""The stored events of memory."""

from tamago.domain.engine.events import Event
from tamago.domain.memory import facts, records

EVENTS: tuple[type[Event], ...] = (
    records.Recall,
    records.Recalled,
    records.TurnRemembered,
    records.ConversationStarted,
    records.ModelChosen,
    records.RecordImported,
    records.TurnUndone,
    records.MemoriesQuoted,
    facts.FactKept,
    facts.FactDropped,
)
