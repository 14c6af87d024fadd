"""Where to mark a request, for the providers that cache a prefix only up to a mark.

DeepSeek, Gemini, local servers and OpenAI before GPT-5.6 cache any repeated prefix unasked.
"""

from itertools import islice

from tamago.adapters.providers.ordering import BRIDGE
from tamago.adapters.providers.wire import Json
from tamago.domain.messages import Request

CLAUDE_MARK: Json = {"cache_control": {"type": "ephemeral"}}
OPENAI_MARK: Json = {"prompt_cache_breakpoint": {"mode": "explicit"}}

OPENING = "(The conversation begins.)"
"""OpenAI takes no mark on `instructions`. One on this constant text, which follows, caches them."""

SMALLEST_PREFIX = 3000
"""Characters. OpenAI caches nothing under 1,024 tokens, which is about 4,000."""


def claude_marks(request: Request) -> set[int]:
    """Picks the messages to mark, three at most: the system prompt takes the fourth.

    The last message is for the next step, and the end of the history for the next turn. The third
    is where the previous request wrote, since Claude looks back only 20 blocks from a mark.
    """
    conversation, history = request.conversation, len(request.history)
    answers = [n for n, m in enumerate(conversation) if m.role == "assistant" and m is not BRIDGE]
    if answers and answers[-1] >= history:
        written = answers[-1] - 1
    else:
        replies = (n for n in answers[:-1] if conversation[n + 1].role == "user")
        written = max(replies, default=-1)
    return {written, history - 1, len(conversation) - 1} - {-1}


def openai_marks(request: Request) -> set[int]:
    """Picks the messages to mark, two at most: the system prompt takes the third.

    OpenAI marks the last message itself, but the next turn may not repeat that one. So of the two
    user messages before it, the earlier reads what the previous turn wrote, and the later writes.
    """
    conversation = request.conversation
    users = (n for n in reversed(range(len(conversation) - 1)) if conversation[n].role == "user")
    return set(islice(users, 2))


def opening_size(request: Request) -> int:
    """Counts the characters of the system prompt and the tools."""
    tools = sum(len(tool.description) + len(tool.parameters) for tool in request.tools)
    return len(request.system) + tools


def marked(message: Json, mark: Json, text_type: str) -> Json:
    """Puts the mark on the last part of a message of either OpenAI format."""
    content = message["content"]
    if not content:
        return message
    *parts, last = [{"type": text_type, "text": content}] if isinstance(content, str) else content
    return message | {"content": [*parts, last | mark]}
