"""What of a run may leave the log in a recording."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from tamago.domain.agent.context import size_of
from tamago.domain.agent.files import FileChanged
from tamago.domain.agent.model import AskModel
from tamago.domain.agent.tool_use import describe
from tamago.domain.agent.transcripts import TranscriptKept
from tamago.domain.chat.received import FileReceived
from tamago.domain.engine.events import Entry, Event
from tamago.domain.history.damage import require_sound
from tamago.domain.learning import LibraryChanged
from tamago.domain.memory.records import Recalled
from tamago.domain.messages import ToolCall
from tamago.domain.redaction import Redactor
from tamago.domain.tools import CallTool


class SharingRedactor(Redactor):
    """Redacts after the fact, and so also mends the lines that had been cut from a secret's call.

    Such a line may end amid the secret. It becomes the one that a replay makes of the clean call.
    """

    def __init__(self, secrets: Iterable[str], entries: Iterable[Entry]) -> None:
        super().__init__(secrets)
        self._lines: dict[str, str] = {}
        calls = {(e.name, e.arguments) for entry in entries for e in _calls_in(entry.event)}
        lines = {
            describe(name, arguments): describe(name, clean)
            for name, arguments in calls
            if (clean := self.text(arguments)) != arguments
        }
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
