"""What of a run may leave the log in a recording."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from tamago.domain.agent.context import size_of
from tamago.domain.agent.files import FileChanged
from tamago.domain.agent.model import AskModel
from tamago.domain.agent.questions import AskPerson
from tamago.domain.agent.tool_use import describe
from tamago.domain.agent.transcripts import TranscriptKept
from tamago.domain.chat.loop import Remarked
from tamago.domain.chat.received import FileReceived
from tamago.domain.engine.events import Entry, Event, RunEnded
from tamago.domain.history.damage import require_sound
from tamago.domain.history.edges import Delivered, Edge
from tamago.domain.learning import LibraryChanged
from tamago.domain.memory.records import Recalled
from tamago.domain.messages import ToolCall
from tamago.domain.redaction import Redactor
from tamago.domain.text import brief
from tamago.domain.tools import CallTool
from tamago.domain.values import Value

BRIEF_LENGTHS = (40, 60, 100, 200, 300)
"""The lengths to which replies and requests shorten a text that they quote."""


class SharingRedactor(Redactor):
    """Redacts after the fact, and so also mends the lines cut from a call or text with a secret.

    Such a line may end amid the secret. It becomes the one that a replay makes of the clean text.
    """

    def __init__(self, secrets: Iterable[str], entries: Sequence[Entry]) -> None:
        super().__init__(secrets)
        self._lines: dict[str, str] = {}
        calls = {(e.name, e.arguments) for entry in entries for e in _calls_in(entry.event)}
        lines = {
            describe(name, arguments): describe(name, clean)
            for name, arguments in calls
            if (clean := self.text(arguments)) != arguments
        }
        for text in set(texts_in(entries)):
            if (clean := self.text(text)) != text:
                quotes = ((brief(text, length), brief(clean, length)) for length in BRIEF_LENGTHS)
                lines |= {old: new for old, new in quotes if old.endswith("…") and old not in text}
        cut = {old: new for old, new in lines.items() if self.text(old) != new}
        self.learn(start for old in cut if (start := self._cut_secret(old)))
        self._lines = cut

    def text(self, text: str) -> str:
        for old, new in self._lines.items():
            text = text.replace(old, new)
        return super().text(text)

    def _cut_secret(self, line: str) -> str:
        """Gives the end of a line if a secret begins there."""
        start = self.split(line.removesuffix("…"))[1]
        return start and f"{start}…"


def texts_in(entries: Iterable[Entry]) -> Iterator[str]:
    """Yields every text in the events. Requests repeat their messages, which are walked once."""
    seen: set[int] = set()
    pending: list[object] = [entry.event for entry in entries]
    while pending:
        if isinstance(value := pending.pop(), str):
            yield value
        elif isinstance(value, tuple | Value) and id(value) not in seen:
            seen.add(id(value))
            pending += value if isinstance(value, tuple) else vars(value).values()


def shareable_edges(
    runs: Iterable[Sequence[Entry]], edges: Sequence[Edge], redactor: Redactor
) -> list[Edge]:
    """Redacts edges, and leaves out all that a chat was sent by a run that told it a secret.

    Formatting may have altered the secret or split it over two messages. And its marker has another
    length, so today's formatting and splitting would differ from the recorded ones.
    """
    said = (e for run in runs for e in run if isinstance(e.event, RunEnded | Remarked | AskPerson))
    told = {entry.stream for entry in said if redactor.value(entry.event) != entry.event}
    pairs = [(edge, edge.redacted(redactor)) for edge in edges]
    told |= {
        old.stream for old, new in pairs if isinstance(old, Delivered) and old.text != new.text
    }
    return [new for _, new in pairs if not (isinstance(new, Delivered) and new.stream in told)]


def _calls_in(event: Event) -> Sequence[CallTool | ToolCall]:
    if isinstance(event, TranscriptKept):
        return [call for each in event.messages for call in getattr(each, "calls", ())]
    return [event] if isinstance(event, CallTool) else []


def shows_memory(entries: Sequence[Entry]) -> bool:
    """Whether a request of the run holds its memory. An agent's, at a deeper address, does not."""
    return any(isinstance(e.event, AskModel) and "/" not in e.address for e in entries)


def shareable(entries: Sequence[Entry], redactor: Redactor) -> list[Entry]:
    """Prepares a run for export.

    It leaves out memory and files that no request held, and secrets that became known afterwards.
    """
    require_sound(entries)
    used = shows_memory(entries)

    def shared(event: Event) -> Event:
        if isinstance(event, Recalled) and not used:
            return event.but(window=(), related=(), facts=(), summary=None)
        if isinstance(event, LibraryChanged):
            return event.but(edits=())
        if isinstance(event, FileReceived):
            return event.but(data=b"")
        if isinstance(event, FileChanged) and event.before is not None:
            event = event.but(
                before=None, diff="", lost="a recording leaves its earlier content out"
            )
        return event

    events = redactor.values(shared(entry.event) for entry in entries)
    return [
        replace(entry, event=event if event is entry.event else _recounted(event))
        for entry, event in zip(entries, events, strict=True)
    ]


def _recounted(event: Event) -> Event:
    """A replay counts the tokens of a transcript anew, and finds it redacted."""
    return event.but(tokens=size_of(event.messages)) if isinstance(event, TranscriptKept) else event
