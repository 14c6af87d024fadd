"""What was said during a run, for the conversation page and for the search."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tamago.adapters.inspector.library import Run
from tamago.adapters.store.log import SqliteLog
from tamago.domain.agent.questions import AskPerson, InboxChecked, PersonAnswered
from tamago.domain.agent.tool_use import describe
from tamago.domain.chat.loop import Remarked
from tamago.domain.engine.events import Entry, Event, RunEnded, RunStarted
from tamago.domain.tools import CallTool, ToolReturned

AROUND = 70
"""The characters that an excerpt shows on either side of a match."""

_MIDWAY = (InboxChecked, AskPerson, PersonAnswered, Remarked)
_SEARCHED = (RunStarted, RunEnded, CallTool, ToolReturned, *_MIDWAY)


@dataclass(frozen=True)
class Line:
    """Something said. `at` is its event's position, then the path to the text within it."""

    source: str
    text: str
    at: str
    version: int


@dataclass(frozen=True)
class Excerpt:
    line: Line
    before: str
    match: str
    after: str


def said_midway(log: SqliteLog, run: Run) -> list[Line]:
    """Gives the messages, questions, answers and remarks between a run's input and its result."""
    return _lines(log, run, _MIDWAY)


def excerpts(log: SqliteLog, runs: Sequence[Run], text: str) -> dict[str, Excerpt]:
    """Finds the first place in each run that holds the text, in any letter case and spacing."""
    sought = re.compile(r"\s+".join(map(re.escape, text.split())), re.IGNORECASE)
    found = {}
    for run in runs:
        for line in _lines(log, run, _SEARCHED):
            if match := sought.search(line.text):
                start, end = match.span()
                before = ("…" if start > AROUND else "") + line.text[max(start - AROUND, 0) : start]
                after = line.text[end : end + AROUND] + ("…" if line.text[end + AROUND :] else "")
                found[run.id] = Excerpt(line, before, match[0], after)
                break
    return found


def _lines(log: SqliteLog, run: Run, kinds: tuple[type[Event], ...]) -> list[Line]:
    positions = [stub.position for stub in log.skim(run.id) if issubclass(stub.kind, kinds)]
    return [
        Line(source, text, f"{entry.position}/{path}", entry.version)
        for entry in log.at(positions)
        for source, text, path in _texts(entry)
    ]


def _texts(entry: Entry) -> Iterator[tuple[str, str, str]]:
    match event := entry.event:
        case RunStarted():
            yield "message", event.title, "input"
        case InboxChecked():
            for index, message in enumerate(event.messages):
                yield "message", message.text or message.note, f"messages/{index}/text"
        case AskPerson():
            yield "question", event.question, "question"
        case PersonAnswered(text=str(text)):
            yield "answer", text, "text"
        case Remarked():
            yield "remark", event.text, "text"
        case CallTool():
            yield "call", describe(event.name, event.arguments), "arguments"
            yield "call", event.arguments, "arguments"
        case ToolReturned():
            yield "tool result", event.text, "text"
        case RunEnded():
            yield "reply", event.output, "output"
