"""What a run's model has been shown, as far as it bears on trusting the model's next call."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from tamago.domain.agent.approval import USERS_OWN_CALL
from tamago.domain.agent.questions import InboxChecked, PersonAnswered
from tamago.domain.agent.tool_use import parse_arguments
from tamago.domain.chat.incoming import Incoming
from tamago.domain.chat.message_turn import MessageTurnStarted, QuoteRead
from tamago.domain.engine.events import Entry, Lost, RunStarted
from tamago.domain.guards.links import links_given
from tamago.domain.memory.records import MemoriesQuoted, Memory, Recalled
from tamago.domain.patterns.tree import place_of
from tamago.domain.tools import CallTool, RiskAssessed, ToolReturned

QUIET = {
    *("write_file", "edit_file", "tama_files_write", "send_file", "read_skill", "remember"),
    *("schedule", "reopen", "search_memory"),
}
"""Tools whose results hold only Tamago's or the owner's words, or name the runs that they quote.

The result of a tool that is in none of these tables counts as outside text.
"""

COMMANDS = {"bash", "tama_bash"}
FILE_READERS = {"read_file", "tama_files_read"}
PAGE_READERS = {"fetch", "tama_http_get"}
SEARCH = "web_search"

DOCUMENTS = (
    *(".pdf", ".doc", ".docx", ".xls", ".xlsx", ".ods", ".odt", ".ppt", ".pptx", ".rtf"),
    *(".epub", ".eml", ".mbox", ".msg"),
)
"""Such files mostly come from other people, however they reached the disk."""

_OWN_PASSAGES = {"sender", "edited-message"}
_OPENING_TAG = re.compile(r"^<([\w-]+)", re.MULTILINE)


@dataclass
class Exposure:
    """What some texts add up to. `outside` names the first that came from outside, if one did."""

    outside: str = ""
    output: bool = False
    """Whether there is a file's or a command's output, which may be private."""
    words: list[str] = field(default_factory=list)
    """What the user wrote."""
    links: list[str] = field(default_factory=list)
    """The parts of pages, search results and forwarded messages that hold addresses."""

    @property
    def concern(self) -> str:
        """Why data should not go out unasked. It is empty if nothing speaks against that."""
        return self.outside or ("a file's or a command's output" if self.output else "")

    def add(self, other: "Exposure") -> None:
        self.outside = self.outside or other.outside
        self.output |= other.output
        self.words += other.words
        self.links += other.links

    def came_from(self, source: str) -> None:
        self.outside = self.outside or source


@dataclass
class Intake:
    """What one run took in, and the other runs whose text it was shown."""

    said: Exposure = field(default_factory=Exposure)
    """What reached it as a message. That stays in its memory record."""
    results: Exposure = field(default_factory=Exposure)
    """What its tools gave. Later turns see that only through its transcript."""
    guest: bool = False
    started_by: str = ""
    window: tuple[Memory, ...] = ()
    quoted: list[str] = field(default_factory=list)


def intake_of(entries: Sequence[Entry]) -> Intake:
    """Folds a run's stream."""
    intake = Intake()
    calls: dict[str, tuple[CallTool, RiskAssessed]] = {}
    assessed: dict[str, RiskAssessed] = {}
    for entry in entries:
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
                intake.quoted += [passage.run for passage in passages]
            case MemoriesQuoted(ids=ids):
                intake.quoted += ids
            case Recalled() as recalled:
                intake.window = recalled.window + recalled.related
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
    return intake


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
            intake.quoted.append(passage.run)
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
    arguments = parse_arguments(call.arguments) or {}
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
    arguments = parse_arguments(call.arguments) or {}
    url = str(arguments.get("url") or "") if call.name in PAGE_READERS else ""
    # The server has had this address already, so reading on in the page tells it nothing new.
    exposure.links.append(url)
    asked = " ".join(map(str, arguments.values()))
    exposure.links += links_given(result.text, asked, only_on=url if assessed.composed else "")
