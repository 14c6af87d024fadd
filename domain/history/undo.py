"""What it takes to undo a turn or run it again, worked out from the turn's own events."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from tamago.domain.agent.files import FileChanged, digest
from tamago.domain.agent.model import AskModel
from tamago.domain.chat.commands import CommandAnswered
from tamago.domain.engine.events import Entry, RunStarted
from tamago.domain.errors import Failed, UsageError
from tamago.domain.history.changes import Change, PathState
from tamago.domain.history.restoring import CHANGED_SINCE
from tamago.domain.history.undo_events import LISTED, PathChanged, WorkspaceChanged
from tamago.domain.memory.records import MemoryRecord, TurnRedone, TurnUndone
from tamago.domain.messages import UserMessage
from tamago.domain.schedules.jobs import ScheduledJobStarted
from tamago.domain.tools import CallTool

REVERSED_TOOLS = frozenset({"learn", "remember", "schedule"})
"""An undo reverses what these do."""

FILELESS_TOOLS = REVERSED_TOOLS | {"job", "delegate", "send_file", "send_message", "tama_http_post"}
"""These act, but on no file, so they need no snapshot. Any other acting tool gets one."""


def touches_files(call: CallTool) -> bool:
    return not call.only_reads and call.name not in FILELESS_TOOLS


def workspace_of(entries: Sequence[Entry]) -> str:
    return next((e.event.workspace for e in entries[:1] if isinstance(e.event, RunStarted)), "")


def relative(path: str, workspace: str) -> str:
    return "." if path == workspace else path.removeprefix(f"{workspace}/")


def summary(
    changes: Sequence[Change], uncovered: Collection[str], workspace: str
) -> WorkspaceChanged | None:
    """Gives what the log keeps of an action's changes, if there is anything to say."""
    if not (changes or uncovered):
        return None
    paths = tuple(
        PathChanged(path=relative(path, workspace), before=_side(before), after=_side(after))
        for path, before, after, _ in changes[:LISTED]
    )
    folders = tuple(relative(folder, workspace) for folder in sorted(uncovered)[:LISTED])
    return WorkspaceChanged(paths=paths, more=len(changes) - len(paths), uncovered=folders)


def _side(state: PathState | None) -> str:
    return ((state.kind == "file" and state.content) or state.kind) if state else ""


def last_undo(latest_first: Iterable[Entry]) -> tuple[str, str] | None:
    """Finds the latest undo that is not reversed, and gives its run and the record that it undid.

    Any other event than an undo or a redo ends the search.
    """
    redone = set()
    for entry in latest_first:
        match entry.event:
            case TurnRedone(record=record):
                redone.add(record)
            case TurnUndone(record=record):
                if record not in redone:
                    return entry.stream, record
            case _:
                break
    return None


def by_guest(entries: Sequence[Entry]) -> bool:
    return any(isinstance(e.event, RunStarted) and e.event.guest for e in entries[:1])


def changes_by_path(entries: Sequence[Entry]) -> dict[str, list[FileChanged]]:
    changes = defaultdict(list)
    for entry in entries:
        if isinstance(entry.event, FileChanged):
            changes[entry.event.path].append(entry.event)
    return changes


def earlier_content(changes: Sequence[FileChanged], content: bytes | None) -> bytes | None:
    """Gives what a file held before the turn, or None if there was no file.

    Raises Failed, with the reason, if going back would lose anything but the turn's own changes.
    """
    if content == changes[0].before and not changes[0].lost:
        return content
    for change in reversed(changes):
        if content is None or digest(content) != change.digest:
            raise Failed(CHANGED_SINCE)
        if change.lost:
            raise Failed(change.lost)
        content = change.before
    return content


def resent(record: MemoryRecord, entries: Sequence[Entry], *, guest: bool) -> CommandAnswered:
    """Gives a turn's message, to be sent again. It is a command only if it was one before."""
    started = entries[0].event if entries else None
    if isinstance(started, ScheduledJobStarted) and started.job == "remind":
        raise UsageError("The last message was a reminder, so there is nothing to run again.")
    if by_guest(entries) and not guest:
        raise UsageError(
            "That was a guest's message, and a retry would give it your tools."
            " Use `,undo`, and ask in your own words."
        )
    for entry in entries:
        if isinstance(answer := entry.event, CommandAnswered) and answer.resend:
            return answer.but(text="")
    if isinstance(started, RunStarted) and any(e.address.startswith("command[") for e in entries):
        # The record's input may hold quoted text too, which was never part of the command.
        command = UserMessage(text=started.input)
        return CommandAnswered(text="", resend=(command,), resend_obeys=True)
    asked = next((e.event for e in entries if isinstance(e.event, AskModel)), None)
    last = asked.request.messages[-1] if asked else None
    message = last if isinstance(last, UserMessage) else UserMessage(text=record.input)
    if message.content != record.input:
        # More was said while the turn ran.
        message = message.but(text=record.input, note="")
    return CommandAnswered(text="", resend=(message,))
