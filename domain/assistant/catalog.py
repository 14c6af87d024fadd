"""This area's rows of the catalog."""

from tamago.domain import memory
from tamago.domain.assistant import facts
from tamago.domain.events import Event, RunStarted
from tamago.domain.workflows import Workflow

WORKFLOWS: tuple[Workflow[RunStarted], ...] = ()
EVENTS: tuple[type[Event], ...] = (
    memory.RecordImported,
    memory.TurnUndone,
    memory.MemoriesQuoted,
    facts.FactKept,
    facts.FactDropped,
)
