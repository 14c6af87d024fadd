"""Finds what runs were shown of credential files, which must not leave in a recording."""

from collections.abc import Iterator, Sequence

from tamago.domain.agent.setup import SetupRead
from tamago.domain.agent.tool_use import arguments_in
from tamago.domain.agent.transcripts import TranscriptKept
from tamago.domain.chat.incoming import Attachment
from tamago.domain.chat.message_turn import AttachmentOpened, OpenAttachment
from tamago.domain.confinement import PRIVATE_KEY, SECRET_FOLDERS, is_secret_name
from tamago.domain.engine.events import Entry
from tamago.domain.guards.command_text import names_a_secret
from tamago.domain.guards.exposure import COMMANDS, FILE_READERS
from tamago.domain.history.edges import FileRead
from tamago.domain.messages import AssistantMessage, ToolCall, ToolMessage
from tamago.domain.tools import CallTool, ToolReturned

_Source = CallTool | ToolCall | Attachment


def without_credentials(edge: FileRead) -> FileRead:
    secret = edge.body and _holds_credentials(edge.path, edge.text)
    return edge.without_content() if secret else edge


def _holds_credentials(path: str, text: str) -> bool:
    *folders, name = path.split("/")
    named = is_secret_name(name) or not SECRET_FOLDERS.isdisjoint(folders)
    return named or PRIVATE_KEY.decode() in text


def secrets_shown(entries: Sequence[Entry]) -> set[str]:
    """Gives each credential file that was read, and its lines, since a search may repeat one."""
    texts = shown_of_secret_files(entries)
    return {each for text in texts for each in (text, *map(str.strip, text.splitlines()))}


def shown_of_secret_files(entries: Sequence[Entry]) -> Iterator[str]:
    """Yields the text of each credential file that was read or attached."""
    setups = {entry.event.setup for entry in entries if isinstance(entry.event, SetupRead)}
    # A transcript does not say whether a result is the file, or a refusal to read it.
    refusals = ("Cannot read ", *(each.text.strip() for s in setups for each in s.prompts))
    for source, text, ok in _results(entries):
        path = source.name if isinstance(source, Attachment) else _path_read(source)
        secret = path and _holds_credentials(path, text if "-----BEGIN " in text else "")
        if ok and secret and not text.startswith(tuple(filter(None, refusals))):
            yield text


def printed_from_secret_files(entries: Sequence[Entry]) -> Iterator[str]:
    """Yields the output of each command that names a credential file."""
    for source, text, _ in _results(entries):
        if isinstance(source, Attachment) or source.name not in COMMANDS:
            continue
        if names_a_secret(str(arguments_in(source.arguments).get("command"))):
            yield text


def _results(entries: Sequence[Entry]) -> Iterator[tuple[_Source, str, bool]]:
    """Yields each call or attachment with the text that it gave, and whether it succeeded."""
    sources: dict[tuple[str, str], _Source] = {}
    for entry in entries:
        step = entry.stream, entry.address
        match entry.event:
            case CallTool() as call:
                sources[step] = call
            case OpenAttachment(attachment=attachment):
                sources[step] = attachment
            case ToolReturned(text=text) | AttachmentOpened(text=text) if step in sources:
                yield sources[step], text, getattr(entry.event, "ok", True)
            case TranscriptKept(messages=messages):
                calls: dict[str, ToolCall] = {}
                for message in messages:
                    if isinstance(message, AssistantMessage):
                        calls |= {each.id: each for each in message.calls}
                    elif isinstance(message, ToolMessage) and message.call_id in calls:
                        yield calls[message.call_id], message.text, True


def _path_read(call: CallTool | ToolCall) -> str:
    return str(arguments_in(call.arguments).get("path", "")) if call.name in FILE_READERS else ""
