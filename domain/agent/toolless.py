"""Rewords a request for a model that cannot use tools."""

import re

from tamago.domain.messages import (
    AssistantMessage,
    Message,
    Request,
    ToolMessage,
    UserMessage,
)
from tamago.domain.text import block

_REFUSES_TOOLS = re.compile(
    r"not support (tool|function)(s\b|.?(use|call))|no endpoints found that support tool"
    r"|(tools|(tool|function).?(use|calls|calling)) (is |are )?(not supported|unsupported)"
    r"|tools param requires|tool choice requires|unrecognized request argument.{0,12} tools\b",
    re.IGNORECASE,
)


def refuses_tools(error: str) -> bool:
    """Tells whether a provider's error says that the model takes no tools at all."""
    return bool(_REFUSES_TOOLS.search(error))


def without_tools(request: Request, note: str) -> Request:
    """Returns the request with no tools, and with its earlier calls and results as plain text."""
    return request.but(
        system=f"{request.system}\n\n{note}".strip(),
        tools=(),
        history=_as_text(request.history),
        messages=_as_text(request.messages),
    )


def _as_text(messages: tuple[Message, ...]) -> tuple[Message, ...]:
    plain: list[Message] = []
    names: dict[str, str] = {}
    for message in messages:
        if isinstance(message, ToolMessage):
            # As a note, the result can be cut to fit, which the user's own words cannot.
            result = block("result", message.text)
            label = f"{names.get(message.call_id, 'A tool')} gave:"
            plain.append(UserMessage(text=label, note=result, images=message.images))
        elif isinstance(message, AssistantMessage) and message.calls:
            names = {call.id: call.name for call in message.calls}
            plain += [AssistantMessage(text=message.text)] if message.text.strip() else []
        else:
            plain.append(message)
    return tuple(plain)
