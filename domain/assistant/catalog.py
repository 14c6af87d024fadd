"""This area's rows of the catalog."""

from tamago.domain.events import Event, RunStarted
from tamago.domain.memory import MemoriesQuoted
from tamago.domain.workflows import Workflow

WORKFLOWS: tuple[Workflow[RunStarted], ...] = ()
EVENTS: tuple[type[Event], ...] = (MemoriesQuoted,)
