"""Decides how much of a model's unfinished text may be shown."""

import re
from collections.abc import Sequence

from tamago.domain.agent.reasoning import split_reasoning
from tamago.domain.agent.written_calls import before_any_call, is_written_call
from tamago.domain.messages import ToolSpec

_COULD_BEGIN_TAG = re.compile(r"[<\[◁]|assistantfinal")

GROWTH = 32
"""The text is read again once it has grown by this fraction, which keeps the work linear."""


class Preview:
    """Passes a reply on as it arrives, less its reasoning and any call written as text."""

    def __init__(self, tools: Sequence[ToolSpec]) -> None:
        self._tools = tools
        self._pieces: list[str] = []
        self._shown: list[str] = []
        self._length = self._read = 0
        self._flowing = False
        """Whether the reply has begun and nothing of it is held back."""

    def add(self, piece: str) -> str:
        """Returns what may be shown now that this piece has come."""
        self._pieces.append(piece)
        self._length += len(piece)
        if self._flowing and not _COULD_BEGIN_TAG.search(piece):
            self._shown.append(piece)
            return piece
        self._flowing = False
        if self._length - self._read < self._read // GROWTH:
            return ""
        text, self._read = "".join(self._pieces), self._length
        reply = split_reasoning(text, whole=False).reply
        safe = before_any_call(reply) if self._tools else reply
        more = self._beyond_shown(safe)
        self._flowing = bool(more and safe == reply and self._ends_with(text, safe))
        return more or ""

    def finish(self, reply: str) -> str:
        """Returns what is left to show, given the whole reply."""
        if not self._pieces or is_written_call(reply, self._tools):
            return ""
        more = self._beyond_shown(reply)
        if more is None and "".join(self._shown).strip() != reply.strip():
            return f"\n\n{reply}"  # What was shown has turned out to be reasoning.
        return more or ""

    def _beyond_shown(self, reply: str) -> str | None:
        shown = "".join(self._shown)
        if not reply.startswith(shown):
            return None
        self._shown = [reply]
        return reply[len(shown) :]

    @staticmethod
    def _ends_with(text: str, reply: str) -> bool:
        # Reasoning that is under way may end in the same words as the reply before it.
        return text.endswith(reply) and split_reasoning(f"{text}x", whole=False).reply != reply
