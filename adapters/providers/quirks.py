"""What one model's refusals have taught this process about how to ask it."""

import re

from tamago.adapters.providers.faults import Refusal
from tamago.adapters.providers.wire import Json

OPTIONAL = (
    "temperature",
    "max_tokens",
    "max_completion_tokens",
    "max_output_tokens",
    "stream_options",
    "prompt_cache_key",
    "include",
    "store",
    "stream",
)

_PLAIN_WORDS = ("include", "store", "stream")
_STAND_INS = ("reasoning_content", "thought_signature")
_OTHER_LIMIT = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}


class Quirks:
    def __init__(self, wants: str) -> None:
        self.wants = {wants}
        # By value too: a limit that is too high says nothing about a lower one.
        self._swaps: dict[tuple[str, str], Json] = {}

    def applied(self, body: Json) -> Json:
        for (name, value), swap in self._swaps.items():
            if name in body and repr(body[name]) == value:
                body = {**swap, **{key: old for key, old in body.items() if key != name}}
        return body

    def learn(self, refusal: Refusal, body: Json, *, needs_limit: bool) -> None:
        """Notes what to change in the body, if the refusal says so."""
        if refusal.status not in (200, 400, 422) or refusal.overflow:
            return
        if refusal.says(r"missing|must be passed|required"):
            self.wants.update(name for name in _STAND_INS if refusal.says(name))
        if refusal.says("reasoning_effort") and "tools" in body:
            # OpenAI's later models take tools in Chat Completions only with reasoning off.
            self._swap(body, "model", {"model": body["model"], "reasoning_effort": "none"})
        named = [name for name in OPTIONAL if name in body and _names(refusal, name)]
        for name in named:
            other = _OTHER_LIMIT.get(name, "")
            ceiling = re.search(r"(?:> |at most |less than or equal to `?)(\d+)", refusal.text)
            if name.startswith("max_") and ceiling:
                self._swap(body, name, {name: int(ceiling[1])})
            elif other and refusal.says(other) and (other, repr(body[name])) not in self._swaps:
                self._swap(body, name, {other: body[name]})
            elif not (other and needs_limit):
                self._swap(body, name, {})

    def _swap(self, body: Json, name: str, swap: Json) -> None:
        self._swaps.setdefault((name, repr(body[name])), swap)


def _names(refusal: Refusal, name: str) -> bool:
    quoted = rf"""['"`]{name}['"`]|(parameter|argument|field)s?( supplied)?:? {name}\b"""
    return refusal.parameter == name or refusal.says(
        quoted if name in _PLAIN_WORDS else rf"\b{name}\b"
    )
