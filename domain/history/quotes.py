"""What must be erased along with a run: the fold of later events into those that quote it.

An event that holds another stream's text also holds that stream's id, so no text is compared. A
run that merely says the same thing is left alone.
"""

import re
from collections.abc import Iterable, Sequence

from tamago.domain.agent.model import AskModel, ModelAnswered
from tamago.domain.agent.setup import SetupRead
from tamago.domain.agent.stubs import ContextCleared
from tamago.domain.agent.transcripts import TranscriptKept
from tamago.domain.chat.events import MessagesTaken
from tamago.domain.engine.events import (
    Damaged,
    Entry,
    Event,
    Forgotten,
    RunEnded,
    RunForgotten,
    RunForked,
    RunStarted,
)
from tamago.domain.history.damage import tombstone_of
from tamago.domain.memory.records import MemoriesQuoted, Memory, Recalled, TurnRemembered
from tamago.domain.messages import Answer, AssistantMessage
from tamago.domain.patterns.project import ProjectRead
from tamago.domain.tools import AssessRisk, CallTool, ToolReturned
from tamago.domain.values import Value

_RESULT_COPIES = (TranscriptKept, ContextCleared)

NEVER_FIRST = (
    *(AskModel, ModelAnswered, SetupRead, ProjectRead, TurnRemembered, RunEnded, Forgotten),
    *_RESULT_COPIES,
    MessagesTaken,
)
"""These hold a run's own words, or what an earlier event of the same run brought."""

_RUN_ID = re.compile(r"\b[0-9a-z]{14}\b")
_ID_FIELDS = {"id", "ids", "record", "sources"}
_NO_QUOTES = {"input", "query", "output", "actions", "parent", "parents", "children"}

# The user's own command: its result becomes the run's output and its memory record.
_COMMANDS = ("command[1]", "command[1]/tool[1]")

# What these bring goes no further than the requests. Anything else joins the user's message.
_FOR_THE_MODEL = (Recalled, AssessRisk, CallTool, ToolReturned)


class Quotes:
    def __init__(self, streams: Iterable[str], records: Iterable[str] = ()) -> None:
        """Starts from the `streams` to erase.

        `records` are the ids of the imported records in them.
        """
        self.whole = set(streams)
        """The streams to erase: those given, and those built on their text."""
        self.partly: dict[str, set[int]] = {}
        """The versions of the events that quote, in each run that also has words of its own."""
        self._records = set(records)
        self._transcripts: set[str] = set()
        """The runs whose own transcripts hold a quote, which later turns have seen in turn."""
        self._announced: set[str] = set()

    def see(self, entry: Entry) -> None:
        """Takes the log's events in order. Those of NEVER_FIRST may be left out."""
        stream, event = entry.stream, entry.event
        if isinstance(event, Damaged) and stream not in self.whole:
            # It may have been a quote, which the run's later requests would still hold.
            self.partly.setdefault(stream, set()).add(entry.version)
        if stream in self.whole or isinstance(event, NEVER_FIRST):
            return
        if stream not in self._announced and not self._quotes(event):
            return
        if entry.version == 1 or isinstance(event, RunForked) or entry.address in _COMMANDS:
            self.whole.add(stream)
            self.partly.pop(stream, None)
            return
        self.partly.setdefault(stream, set()).add(entry.version)
        if not entry.address:
            # A fact outside any step speaks of the result that follows it.
            self._announced.add(stream)
            return
        self._announced.discard(stream)
        if not isinstance(event, Recalled):
            self._transcripts.add(stream)
        if not isinstance(event, _FOR_THE_MODEL):
            self._records.add(stream)

    def touches(self, stream: str) -> bool:
        return stream in self.whole or stream in self.partly

    def tombstones(self, entries: Sequence[Entry]) -> dict[int, Event]:
        """Gives a tombstone, by position, for each event of one stream that must go."""
        if (stream := entries[0].stream) not in self.whole:
            quoting = self.partly[stream]
            copies: tuple[type[Event], ...] = (AskModel,)
            copies += _RESULT_COPIES if stream in self._transcripts else ()
            copies += (TurnRemembered,) if stream in self._records else ()
            entries = [
                entry
                for entry in entries[min(quoting) - 1 :]
                if entry.version in quoting or isinstance(entry.event, copies)
            ]
        stored = (entry for entry in entries if entry.position)
        return {e.position: left for e in stored if (left := remains(e.event)) != e.event}

    def _quotes(self, value: Value) -> bool:
        if isinstance(value, Memory) and value.transcript and value.id in self._transcripts:
            return True
        if isinstance(value, MemoriesQuoted) and not self._transcripts.isdisjoint(value.ids):
            return True
        return any(
            self._names(item, name)
            for name, field in vars(value).items()
            if name not in _NO_QUOTES
            for item in (field if isinstance(field, tuple) else (field,))
        )

    def _names(self, item: object, field: str) -> bool:
        if not isinstance(item, str):
            return isinstance(item, Value) and self._quotes(item)
        if field in _ID_FIELDS:
            return item in self.whole or item in self._records
        return not self.whole.isdisjoint(_RUN_ID.findall(item))


def remains(event: Event) -> Event:
    """Gives what `forget` leaves of an event."""
    match event:
        case Damaged():
            return tombstone_of(event)
        case _ if event.kept or isinstance(event, Forgotten):
            return event
        case RunStarted():
            return RunForgotten()
        case ModelAnswered():
            # The money was spent all the same, and the daily budget must go on counting it.
            return event.but(answer=Answer(message=AssistantMessage(), usage=event.answer.usage))
    return Forgotten()


def sources_of(entries: Sequence[Entry]) -> set[str]:
    """Gives the streams that a run took its messages from.

    Those that a fork names are its origin's.
    """
    if any(isinstance(entry.event, RunForked) for entry in entries):
        return set()
    return {name for entry in entries for name in vars(entry.event).get("sources", ())}
