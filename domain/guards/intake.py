"""Works out from a run's stream what it took in, and where that came from."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from tamago.domain.agent.approval import USERS_OWN_CALL
from tamago.domain.agent.questions import InboxChecked, PersonAnswered
from tamago.domain.agent.tool_use import arguments_in
from tamago.domain.chat.incoming import Incoming
from tamago.domain.chat.message_turn import MessageTurnStarted, QuoteRead
from tamago.domain.engine.events import Entry, Lost, RunStarted
from tamago.domain.guards.exposure import (
    COMMANDS,
    FILE_READERS,
    PAGE_READERS,
    QUIET,
    SEARCH,
    Exposure,
)
from tamago.domain.guards.links import links_given
from tamago.domain.memory.records import MemoriesQuoted, Recalled, TurnUndone
from tamago.domain.patterns.tree import place_of
from tamago.domain.tools import CallTool, RiskAssessed, ToolReturned

DOCUMENTS = (
    *(".pdf", ".doc", ".docx", ".xls", ".xlsx", ".ods", ".odt", ".ppt", ".pptx", ".rtf"),
    *(".epub", ".eml", ".mbox", ".msg"),
)
"""Such files mostly come from other people, however they reached the disk."""

_OWN_PASSAGES = {"sender", "edited-message"}
_OPENING_TAG = re.compile(r"^<([\w-]+)", re.MULTILINE)


@dataclass
class Intake:
    """What one run took in, and the other runs whose text it was shown."""

    said: Exposure = field(default_factory=Exposure)
    """What reached it as a message. That stays in its memory record."""
    results: Exposure = field(default_factory=Exposure)
    """What its tools gave. Later turns see that only through its transcript."""
    guest: bool = False
    started_by: str = ""
    window: list[tuple[str, bool]] = field(default_factory=list)
    """The turns that it recalled, each with whether their results were shown too."""
    heard: list[str] = field(default_factory=list)
    """The runs whose messages came with its own: those that it replies to, or tries again."""
    quoted: list[str] = field(default_factory=list)
    """The runs whose text its tools showed again."""


class IntakeFold:
    """Folds a run's stream as it grows, so that a long run reads each entry once."""

    def __init__(self) -> None:
        self._intake, self._taken = Intake(), 0
        self._calls: dict[str, tuple[CallTool, RiskAssessed]] = {}
        self._assessed: dict[str, RiskAssessed] = {}

    def of(self, entries: Sequence[Entry]) -> Intake:
        for entry in entries[self._taken :]:
            self._take(entry)
        self._taken = len(entries)
        return self._intake

    def _take(self, entry: Entry) -> None:
        intake, calls, assessed = self._intake, self._calls, self._assessed
        match entry.event:
            case RunStarted() as started:
                _hear_start(intake, started)
            case InboxChecked(messages=messages):
                intake.said.words += [message.text for message in messages]
                for message in messages:
                    _hear_note(intake.said, _OPENING_TAG.findall(message.note), message.note)
            case PersonAnswered(text=str(text)):
                intake.said.words.append(text)
            case QuoteRead(passages=passages):
                intake.heard += [passage.run for passage in passages]
            case TurnUndone(record=record, retried=True):
                intake.heard.append(record)
            case MemoriesQuoted(ids=ids):
                intake.quoted += ids
            case Recalled() as recalled:
                shown = recalled.window + recalled.related
                intake.window = [(each.id, bool(each.transcript)) for each in shown]
            case RiskAssessed() as assessment:
                assessed[place_of(entry.address)] = assessment
            case CallTool() as call:
                calls[entry.address] = call, assessed.get(place_of(entry.address), RiskAssessed())
                into = intake.said if entry.address == USERS_OWN_CALL else intake.results
                _note_call(into, *calls[entry.address])
            case ToolReturned() as result if entry.address in calls:
                _note_result(intake.results, *calls[entry.address], result)
            case Lost():
                intake.said.came_from("a damaged record")


def _hear_start(intake: Intake, started: RunStarted) -> None:
    intake.guest, intake.started_by = started.guest, started.started_by
    if not started.started_by:
        # Otherwise a model wrote the input.
        intake.said.words.append(started.input)
    for message in started.inputs if isinstance(started, MessageTurnStarted) else ():
        _hear_message(intake, message)


def _hear_message(intake: Intake, message: Incoming) -> None:
    intake.guest |= message.role == "guest"
    for passage in message.passages:
        if passage.run:
            intake.heard.append(passage.run)
        if not (passage.run and passage.tag == "quoted"):
            _hear_note(intake.said, [passage.tag], passage.text)
    if any(each.foreign or each.kind != "voice" for each in message.attachments):
        intake.said.came_from("a received file")


def _hear_note(said: Exposure, tags: Iterable[str], text: str) -> None:
    foreign = set(tags) - _OWN_PASSAGES
    if foreign:
        said.came_from("text that you did not write")
    # A job's report is a command's output, in which the model can put any address.
    if foreign <= {"forwarded", "quoted"}:
        said.links += links_given(text)


def _note_call(exposure: Exposure, call: CallTool, assessed: RiskAssessed) -> None:
    if call.name in QUIET:
        return
    arguments = arguments_in(call.arguments)
    if call.name in FILE_READERS:
        path = str(arguments.get("path"))
        exposure.output |= not path.startswith("skills:")
        if path.lower().endswith(DOCUMENTS):
            exposure.came_from("a document")
    elif call.name in COMMANDS:
        exposure.output = True
        if assessed.reach != "offline":
            exposure.came_from("the output of a command that had the network")
    elif call.name in PAGE_READERS or call.name == SEARCH:
        exposure.came_from("search results" if call.name == SEARCH else "a web page")
    else:
        exposure.came_from(f"a result of {call.name}")


def _note_result(
    exposure: Exposure, call: CallTool, assessed: RiskAssessed, result: ToolReturned
) -> None:
    if result.outside:
        exposure.came_from("a file that came from outside")
    if not result.ok or not (call.name in PAGE_READERS or call.name == SEARCH):
        return
    arguments = arguments_in(call.arguments)
    url = str(arguments.get("url") or "") if call.name in PAGE_READERS else ""
    # The server has had this address already, so reading on in the page tells it nothing new.
    exposure.links.append(url)
    asked = " ".join(map(str, arguments.values()))
    exposure.links += links_given(result.text, asked, only_on=url if assessed.composed else "")
