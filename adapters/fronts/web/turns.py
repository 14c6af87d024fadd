"""Folds a run's events into the turn that the page shows. Only a part's `html` is markup."""

from collections.abc import Sequence
from typing import Any

from tamago.adapters.fronts.terminal.text import printable
from tamago.adapters.fronts.web.markdown import code_block, rendered
from tamago.adapters.store.log import SqliteLog
from tamago.domain.agent.files import FileChanged
from tamago.domain.agent.model import ModelAnswered, ReplyCutShort
from tamago.domain.agent.outages import OutageAnnounced
from tamago.domain.agent.questions import AskPerson, InboxChecked, PersonAnswered
from tamago.domain.agent.tool_use import describe, parse_arguments
from tamago.domain.chat.commands import user_command
from tamago.domain.chat.conversations import FileSent
from tamago.domain.chat.incoming import Incoming
from tamago.domain.chat.loop import LoopEnded, Remarked
from tamago.domain.chat.message_turn import MessageTurnStarted
from tamago.domain.chat.silence import Repeats
from tamago.domain.engine.events import (
    Entry,
    RunEnded,
    RunStarted,
    StepInterrupted,
    milliseconds,
)
from tamago.domain.memory.records import TurnRemembered
from tamago.domain.redaction import Redactor
from tamago.domain.schedules.jobs import ScheduledJobStarted
from tamago.domain.text import brief, clip
from tamago.domain.tools import CallTool, ToolReturned

Json = dict[str, Any]

LONGEST_SHOWN = 50_000
"""Characters of a call's argument or result. The inspector has the rest."""

CUT_SHORT = "This was cut short, and the model will not remember it."

_SHOWN = (
    *(RunStarted, RunEnded, ModelAnswered, CallTool, ToolReturned, StepInterrupted),
    *(FileChanged, FileSent, AskPerson, PersonAnswered, InboxChecked),
    *(Remarked, ReplyCutShort, LoopEnded, OutageAnnounced),
)


class Turn:
    """Each part's `id` is the version of its event, so the page can tell which are new."""

    def __init__(self, redactor: Redactor, run: str) -> None:
        self._redactor = redactor
        self.run, self.version, self.ended = run, 0, False
        self.parts: list[Json] = []
        self.facts: Json = {"message": None, "cause": "", "status": "running", "keys": []}
        self._steps: dict[str, Json] = {}
        self._asked_model = self._ran_a_command = self._unprompted = False

    def catch_up(self, log: SqliteLog) -> None:
        """Reads what has been recorded since. It blocks."""
        stubs = log.skim(self.run, self.version)
        entries = log.at([stub.position for stub in stubs if issubclass(stub.kind, _SHOWN)])
        self.version += len(stubs)
        if any(stub.kind is TurnRemembered for stub in stubs):
            self.facts["remembered"] = True
        for entry in entries:
            self._see(entry)

    def _see(self, entry: Entry) -> None:
        def add(kind: str, **fields: object) -> Json:
            self.parts.append({"id": entry.version, "kind": kind, **fields})
            return self.parts[-1]

        facts, step = self.facts, self._steps.get(entry.address, {})
        match event := entry.event:
            case RunStarted():
                facts |= _opening(event) | {"at": milliseconds(entry.at)}
                self._ran_a_command = user_command(event.input) is not None
                self._unprompted = event.unprompted
            case ModelAnswered():
                self._asked_model = True
                facts |= {"model": event.model, "cost": facts.get("cost", 0) + (event.cost or 0)}
            case CallTool(name=name, arguments=arguments):
                subject = describe(name, arguments).removeprefix(name).removeprefix(": ")
                step = add("call", name=name, subject=printable(subject), state="running")
                self._steps[entry.address] = step
            case ToolReturned():
                step["state"] = "done" if event.ok else "failed"
            case StepInterrupted():
                step["state"] = event.cause
            case FileChanged(diff=diff) if diff:
                add("diff", **_diff(diff))
            case FileSent():
                file = {"id": f"{event.file}/1", "name": printable(event.name), "size": event.size}
                add("file", file=file, text=printable(event.caption))
            case AskPerson(question=question):
                self._steps[entry.address] = add("question", text=printable(brief(question, 200)))
            case PersonAnswered(text=text):
                step["answer"] = printable(text or "")
            case InboxChecked():
                facts["keys"] = [*facts["keys"], *event.sources]
                if said := "\n\n".join(filter(None, (each.text for each in event.messages))):
                    add("heard", text=said)
            case Remarked(text=text):
                add("text", text=text, html=rendered(text))
            case ReplyCutShort(text=text) if self._was_shown(text):
                add("text", text=text, html=rendered(text))
                add("notice", text=CUT_SHORT)
            case LoopEnded(text=text) | OutageAnnounced(text=text):
                add("notice", text=printable(text))
            case RunEnded():
                self.ended = True
                facts |= {"status": event.status, "ended": milliseconds(entry.at)}
                if (text := event.unsent) is not None:
                    text = self._redactor.revealed(self.run, text) or "(no output)"
                    add("text", text=text, html=self._reply(event, text))

    def _was_shown(self, draft: str) -> bool:
        """Tells whether the page had shown a draft, by the rules that `Draft` goes by."""
        repeats = Repeats()
        repeats.remarks = [part["text"] for part in self.parts if part["kind"] == "text"]
        return not self._unprompted and bool(repeats.news(draft))

    def _reply(self, ended: RunEnded, text: str) -> str:
        called = any(part["kind"] == "call" for part in self.parts)
        from_shell = self._ran_a_command and called and not self._asked_model
        return code_block(text) if from_shell and ended.status == "finished" else rendered(text)


def message_of(message: Incoming) -> Json:
    files = [
        {"id": each.file_id, "name": printable(each.name), "size": each.size}
        for each in message.attachments
    ]
    return {"key": message.key, "text": message.text, "files": files}


def call_details(entries: Sequence[Entry], version: int) -> Json | None:
    """Gives what a call unfolds into. `images` are their paths in the inspector."""
    asked = next((entry for entry in entries if entry.version == version), None)
    if asked is None or not isinstance(call := asked.event, CallTool):
        return None
    arguments = parse_arguments(call.arguments) or {}
    blocks = [
        {"title": name, "html": _clipped(str(value), "bash" if name == "command" else "")}
        for name, value in arguments.items()
    ]
    images = []
    for entry in (each for each in entries[version:] if each.address == asked.address):
        if isinstance(result := entry.event, ToolReturned):
            blocks.append({"title": "result", "html": _clipped(result.text)})
            images = [f"events/{entry.position}/images/{n}" for n in range(len(result.images))]
        elif isinstance(result, StepInterrupted) and result.detail:
            blocks.append({"title": result.cause, "html": _clipped(result.detail)})
    return {"blocks": blocks, "images": images}


def _clipped(text: str, language: str = "") -> str:
    return code_block(clip(text, LONGEST_SHOWN), language)


def _opening(started: RunStarted) -> Json:
    """Gives the message that began a run, or else the cause of one that nobody asked for."""
    if isinstance(started, ScheduledJobStarted):
        task = f"Scheduled: {printable(brief(started.input))}"
        return {"cause": "Reminder" if started.job == "remind" else task}
    if not isinstance(started, MessageTurnStarted):
        return {"message": {"key": "", "text": started.input, "files": []}}
    if started.unprompted:
        return {"cause": "A background job has ended"}
    return {"message": message_of(started.inputs[0]), "keys": list(started.sources)}


def _diff(diff: str) -> Json:
    _, name, *lines = diff.split("\n")
    return {
        "name": printable(name.removeprefix("+++ ")),
        "added": sum(line.startswith("+") for line in lines),
        "removed": sum(line.startswith("-") for line in lines),
        "cut": lines[-1:] == ["…"],
        "html": code_block("\n".join(lines), "diff"),
    }
