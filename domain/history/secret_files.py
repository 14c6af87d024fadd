"""Finds what runs were shown of credential files, which must not leave in a recording."""

from collections.abc import Iterator, Sequence

from tamago.domain.agent.setup import SetupRead
from tamago.domain.agent.tool_use import arguments_in
from tamago.domain.agent.transcripts import TranscriptKept
from tamago.domain.chat.message_turn import AttachmentOpened, OpenAttachment
from tamago.domain.confinement import PRIVATE_KEY, SECRET_FOLDERS, is_secret_name
from tamago.domain.engine.events import Entry
from tamago.domain.guards.exposure import FILE_READERS
from tamago.domain.history.edges import FileRead
from tamago.domain.messages import AssistantMessage, ToolCall, ToolMessage
from tamago.domain.tools import CallTool, ToolReturned


def without_credentials(edge: FileRead) -> FileRead:
    secret = edge.body and _holds_credentials(edge.path, edge.text)
    return edge.without_content() if secret else edge


def _holds_credentials(path: str, text: str) -> bool:
    *folders, name = path.split("/")
    named = is_secret_name(name) or not SECRET_FOLDERS.isdisjoint(folders)
    return named or PRIVATE_KEY.decode() in text


def secrets_shown(entries: Sequence[Entry]) -> set[str]:
    """Gives each such text, and its lines too, since a search or a command may repeat one."""
    setups = {entry.event.setup for entry in entries if isinstance(entry.event, SetupRead)}
    # A transcript does not say whether a result is the file, or a refusal to read it.
    refusals = ("Cannot read ", *(each.text.strip() for s in setups for each in s.prompts))
    return {
        each
        for path, text in _files_shown(entries)
        if path and _holds_credentials(path, text if "-----BEGIN " in text else "")
        if not text.startswith(tuple(filter(None, refusals)))
        for each in (text, *map(str.strip, text.splitlines()))
    }


def _files_shown(entries: Sequence[Entry]) -> Iterator[tuple[str, str]]:
    """Yields the path and the text of each file that was read or attached."""
    paths: dict[tuple[str, str], str] = {}
    for entry in entries:
        step = entry.stream, entry.address
        match entry.event:
            case CallTool() as call:
                paths[step] = _path_read(call)
            case OpenAttachment(attachment=attachment):
                paths[step] = attachment.name
            case ToolReturned(text=text, ok=True) | AttachmentOpened(text=text):
                yield paths.get(step, ""), text
            case TranscriptKept(messages=messages):
                by_call: dict[str, str] = {}
                for message in messages:
                    if isinstance(message, AssistantMessage):
                        by_call |= {each.id: _path_read(each) for each in message.calls}
                    elif isinstance(message, ToolMessage):
                        yield by_call.get(message.call_id, ""), message.text


def _path_read(call: CallTool | ToolCall) -> str:
    return str(arguments_in(call.arguments).get("path", "")) if call.name in FILE_READERS else ""
