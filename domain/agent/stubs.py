"""Stubs: short stand-ins for old results, images and arguments, and the originals behind them."""

import json
from collections.abc import Iterable, Iterator
from hashlib import blake2b

from tamago.domain.agent.setup import Setup
from tamago.domain.agent.tool_use import describe, parse_arguments
from tamago.domain.engine.events import Event, Note
from tamago.domain.messages import (
    AssistantMessage,
    Image,
    Message,
    ToolCall,
    ToolMessage,
    ToolSpec,
    UserMessage,
)
from tamago.domain.text import OUTPUT_LIMIT, brief, clip
from tamago.domain.values import Value

SHORT_RESULT, SHORT_ARGUMENTS = 300, 1000
"""Characters. Anything shorter stays as it is, since its stub would save little."""

PART, LONGEST_KEPT = OUTPUT_LIMIT - 200, 1 << 20
"""Bytes of a long result: in each part, which leaves room for a last line, and in all."""

REOPEN = ToolSpec(
    name="reopen",
    description="Show a cleared result or image again, by its id; nothing is rerun."
    " Other words list the earlier calls that hold them.",
    parameters='{"type":"object","properties":{"id":{"type":"string"}},"required":["id"]}',
    repeatable=True,
)


class Original(Value):
    """What a stub stands for. `label` says where it came from, such as `read_file: lease.pdf`."""

    label: str
    text: str = ""
    images: tuple[Image, ...] = ()

    @property
    def id(self) -> str:
        """A digest of the content, so that a stub means the same in later turns and in forks."""
        hashed = blake2b(self.text.encode(), digest_size=5)
        for image in self.images:
            hashed.update(image.data)
        return hashed.hexdigest()


class ContextCleared(Note):
    """The run has put stubs in the place of these of its own results, which `reopen` finds here."""

    topic = "context.cleared/1"
    step = "clear"

    originals: tuple[Original, ...] = ()
    guest: bool = False


class ResultKept(Event):
    """The whole of a result that was too long to show, in parts that `reopen` finds here."""

    topic = "result.kept/1"

    originals: tuple[Original, ...]
    guest: bool = False


def in_parts(label: str, text: str) -> tuple[Original, ...]:
    """Splits a long result into parts that can each be shown. Each names the id of the next."""
    rest, texts = clip(text, LONGEST_KEPT).encode(), []
    while rest:
        part = rest[:PART].decode(errors="ignore")
        if len(rest) > PART and (end := part.rfind("\n", len(part) // 2)) >= 0:
            part = part[: end + 1]
        texts.append(part)
        rest = rest[len(part.encode()) :]
    parts: list[Original] = []
    for number in range(len(texts), 0, -1):
        place = f"Part {number} of {len(texts)}"
        onward = f" Read on with reopen, id={parts[0].id}." if parts else ""
        ended = f"{texts[number - 1]}\n[{place}.{onward}]"
        parts.insert(0, Original(label=f"{label} ({place.lower()})", text=ended))
    return tuple(parts)


def is_bulky(message: Message) -> bool:
    """Tells whether a stub would make the message much smaller."""
    if isinstance(message, AssistantMessage):
        return any(len(call.arguments) > SHORT_ARGUMENTS for call in message.calls)
    return bool(message.images) or len(_output(message)) > SHORT_RESULT


def is_stub(message: Message, setup: Setup) -> bool:
    """Tells whether a message is a result that an earlier batch has cleared."""
    return isinstance(message, ToolMessage) and message.text.startswith(setup.say("cleared")[:8])


def holds_stub(message: Message, setup: Setup) -> bool:
    """Tells whether anything in a message was cleared: a result, an image or long arguments."""
    start = setup.say("cleared")[:8]
    if isinstance(message, AssistantMessage):
        return any(start in call.arguments for call in message.calls)
    return start in message.note if isinstance(message, UserMessage) else is_stub(message, setup)


def stubbed(message: Message, setup: Setup) -> Message:
    """Gives the message with stubs for its bulk. What a user or the model said is left."""
    if isinstance(message, AssistantMessage):
        calls = tuple(_short_call(call, setup) for call in message.calls)
        # A provider's own copy of the answer holds the long arguments, and often long reasoning.
        return message.but(calls=calls, native=None) if calls else message
    if not is_bulky(message):
        return message
    stub = _stub(Original(label="", text=_output(message), images=message.images), setup)
    if isinstance(message, ToolMessage):
        return message.but(text=stub, images=())
    note = stub if _output(message) else f"{message.note}\n{stub}".strip()
    return message.but(note=note, images=())


def originals_in(messages: Iterable[Message], *, short_too: bool = False) -> Iterator[Original]:
    """Yields what stubs for these messages stand for, and with `short_too` every other result."""
    calls: dict[str, ToolCall] = {}
    for message in messages:
        if isinstance(message, AssistantMessage):
            calls = {call.id: call for call in message.calls}
            for call in message.calls:
                if len(call.arguments) > SHORT_ARGUMENTS:
                    yield Original(label=f"arguments of {_label(call)}", text=call.arguments)
        elif isinstance(message, ToolMessage) and (short_too or is_bulky(message)):
            label = _label(calls[message.call_id]) if message.call_id in calls else "result"
            yield Original(label=label, text=message.text, images=message.images)
        elif is_bulky(message):
            label = brief(f"{'image' if message.images else 'output'} with: {message.text}")
            yield Original(label=label, text=_output(message), images=message.images)


def _output(message: UserMessage | ToolMessage) -> str:
    """Gives a tool's result, or a comma command's, which comes as a user message's note."""
    if isinstance(message, ToolMessage):
        return message.text
    return message.note if message.note.startswith("<command") else ""


def _label(call: ToolCall) -> str:
    return describe(call.name, call.arguments)


def _stub(original: Original, setup: Setup) -> str:
    if original.images:
        return setup.say("cleared-image", id=original.id)
    return setup.say("cleared", id=original.id, start=brief(original.text, 40))


def _short_call(call: ToolCall, setup: Setup) -> ToolCall:
    """Keeps the short arguments, such as a path, beside the stub for the rest."""
    if len(call.arguments) <= SHORT_ARGUMENTS:
        return call
    arguments = (parse_arguments(call.arguments) or {}).items()
    short = [(name, value) for name, value in arguments if len(json.dumps({name: value})) < 150]
    stub = _stub(Original(label="", text=call.arguments), setup)
    return call.but(arguments=json.dumps({**dict(short[:3]), "cleared": stub}, ensure_ascii=False))
