"""Any event as text: on one line, or in full."""

import hashlib
from collections.abc import Iterator

from tamago.domain.agent.model import AskModel, ModelAnswered, ModelFailed, ReplyCutShort
from tamago.domain.agent.questions import AskPerson, InboxChecked, PersonAnswered
from tamago.domain.agent.setup import SetupRead
from tamago.domain.agent.tool_use import describe
from tamago.domain.chat.commands import CommandAnswered, RunCommand
from tamago.domain.engine.events import (
    Damaged,
    Event,
    Forgotten,
    RunEnded,
    RunStarted,
    StepInterrupted,
)
from tamago.domain.memory.records import Recalled, TurnRemembered
from tamago.domain.messages import (
    AssistantMessage,
    Message,
    Request,
    ToolMessage,
    UserMessage,
)
from tamago.domain.patterns.events import AgentFinished, AgentStarted, StateChanged
from tamago.domain.patterns.project import ProjectRead
from tamago.domain.text import brief, counted
from tamago.domain.tools import CallTool, RiskAssessed, ToolReturned
from tamago.domain.values import Value


def name_of(event: Event) -> str:
    """Gives an event's name, such as `model.answered`.

    A read with no fields has no topic, since it is never stored.
    """
    return getattr(event, "topic", type(event).__name__).partition("/")[0]


def summary(event: Event, limit: int = 100) -> str:
    """Describes an event in one line of at most `limit` characters."""
    return brief(event.title if isinstance(event, RunStarted) else _gist(event), limit)


def said(event: Event) -> str:
    """Gives all that an event adds to a conversation."""
    match event:
        case ModelAnswered():
            return event.answer.message.text
        case CallTool():
            return f"{event.name} {event.arguments}"
        case _:
            return _gist(event)


def event_text(event: Event) -> str:
    """Shows every field of an event that is not at its default."""
    if isinstance(event, AskModel):
        return request_text(event.request)
    return "\n".join([f"[{name_of(event)}]", *_outline(event)])


def request_text(request: Request) -> str:
    """Gives all that a model is sent, in the order that it reads it."""
    lines = ["[model]", *_outline(request.model)]
    for tool in request.tools:
        lines += [f"[tool {tool.name}]", tool.description, tool.parameters]
    if request.system:
        lines += ["[system]", request.system]
    for message in request.conversation:
        lines += _message(message)
    return "\n".join(lines)


def _message(message: Message) -> Iterator[str]:
    match message:
        case UserMessage():
            yield from ("[user]", message.content)
            yield from (f"[{image.mime}, {_bytes(image.data)}]" for image in message.images)
        case AssistantMessage():
            yield from filter(None, ("[assistant]", message.text))
            for call in message.calls:
                yield from (f"[call {call.id}: {call.name}]", call.arguments)
            if message.native:
                yield from (f"[kept for {message.native.model}]", message.native.data)
        case ToolMessage():
            yield from (f"[result of {message.call_id}]", message.text)
            yield from (f"[{image.mime}, {_bytes(image.data)}]" for image in message.images)


def _gist(event: Event) -> str:
    match event:
        case Damaged():
            return "(damaged)"
        case Forgotten():
            return "(forgotten)"
        case RunStarted():
            return event.input
        case RunEnded():
            return event.output
        case AskModel(request=request):
            return f"{request.model.name}, {counted(len(request.conversation), 'message')}"
        case ModelAnswered(answer=answer):
            made = [describe(call.name, call.arguments) for call in answer.message.calls]
            return f"calls {'; '.join(made)}" if made else answer.message.text or "(no text)"
        case ModelFailed():
            return f"{event.fault}: {event.message}"
        case CallTool():
            return describe(event.name, event.arguments)
        case ToolReturned():
            return (event.text or "(no output)") if event.ok else f"failed: {event.text}"
        case RunCommand():
            return f",{event.name} {event.argument}"
        case CommandAnswered() | ReplyCutShort():
            return event.text
        case AskPerson():
            return event.question
        case PersonAnswered():
            return "(nobody to ask)" if event.text is None else event.text
        case InboxChecked():
            return "\n\n".join(message.content for message in event.messages) or "no new message"
        case StepInterrupted():
            cause = "outcome unknown" if event.cause == "unknown" else event.cause
            return f"{cause}: {event.detail}" if event.detail else cause
        case _:
            return _gist_of_bookkeeping(event)


def _gist_of_bookkeeping(event: Event) -> str:
    match event:
        case SetupRead(setup=setup):
            sizes = (counted(len(setup.skills), "skill"), counted(len(setup.tools), "tool"))
            return ", ".join([setup.model.name, *sizes])
        case Recalled():
            recalled = len(event.window) + len(event.related) + len(event.facts)
            return f"{event.now}, {counted(recalled, 'record')}"
        case AgentStarted():
            return f"{event.name} starts: {event.input}"
        case AgentFinished():
            return f"{event.key or event.status}: {event.value}"
        case StateChanged():
            move = f"{event.source or 'start'} → {event.target or 'stop'}"
            return f"{move}, on {event.key}" if event.key else move
        case ProjectRead(project=project):
            return f"{project.entry} in {project.root}, {counted(len(project.agents), 'agent')}"
        case RiskAssessed(risk=risk):
            return f"needs a yes to {risk.action}" if risk else "needs no approval"
        case TurnRemembered():
            return "remembered"
        case _:
            return ", ".join(_field_gist(*field) for field in fields_of(event)) or name_of(event)


def _field_gist(name: str, item: object) -> str:
    if isinstance(item, Value):
        return ", ".join(_field_gist(*field) for field in fields_of(item))
    if isinstance(item, tuple):
        return f"{len(item)} {name}"
    return f"{name}: {_bytes(item) if isinstance(item, bytes) else brief(str(item), 60)}"


def _outline(value: Value, indent: str = "") -> Iterator[str]:
    for name, field in fields_of(value):
        for item in field if isinstance(field, tuple) else (field,):
            if isinstance(item, Value):
                yield f"{indent}{name}:"
                yield from _outline(item, indent + "  ")
            elif isinstance(item, str) and "\n" in item:
                yield f"{indent}{name}:"
                yield from (f"{indent}  {line}" for line in item.split("\n"))
            else:
                yield f"{indent}{name}: {_bytes(item) if isinstance(item, bytes) else item}"


def fields_of(value: Value) -> list[tuple[str, object]]:
    declared = type(value).model_fields
    return [(name, item) for name, item in vars(value).items() if item != declared[name].default]


def _bytes(data: bytes) -> str:
    return f"{counted(len(data), 'byte')}, sha256 {hashlib.sha256(data).hexdigest()[:12]}"
