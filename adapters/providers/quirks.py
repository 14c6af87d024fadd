"""What one model's refusals have taught this process about how to ask it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from tamago.adapters.providers.faults import Refusal
from tamago.adapters.providers.ordering import ALTERNATION, SHORT_IDS, TEXT_RESULTS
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
_DEMANDS = {
    ALTERNATION: r"roles must alternate|role .user. after role .tool|expected last role",
    SHORT_IDS: r"tool.call.ids? .{0,120}(length (of )?9|9 char)",
    TEXT_RESULTS: r"output of tool call should be|images? .{0,60}(role .tool|tool (result|output))",
}
_OTHER_LIMIT = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}


@dataclass(frozen=True)
class Quirks:
    """`swaps` go by a parameter's value too: one limit too high says nothing of a lower one."""

    wants: frozenset[str]
    swaps: Mapping[tuple[str, str], Json] = field(default_factory=dict)

    def applied(self, body: Json) -> Json:
        for (name, value), swap in self.swaps.items():
            if name in body and repr(body[name]) == value:
                body = {**swap, **{key: old for key, old in body.items() if key != name}}
        return body

    def after(self, refusal: Refusal, body: Json, *, needs_limit: bool) -> "Quirks":
        """With whatever the refusal says to change in the body."""
        # A chat template that raises an error makes llama.cpp answer 500.
        demands = {want for want, pattern in _DEMANDS.items() if refusal.says(pattern)}
        if demands - self.wants:
            return Quirks(self.wants | demands, self.swaps)
        if refusal.status not in (200, 400, 422) or refusal.overflow:
            return self
        missing = refusal.says(r"missing|must be passed|required")
        wants = {name for name in _STAND_INS if missing and refusal.says(name)}
        swaps: dict[str, Json] = {}
        if refusal.says("reasoning_effort") and "tools" in body:
            # OpenAI's later models take tools in Chat Completions only with reasoning off.
            swaps["model"] = {"model": body["model"], "reasoning_effort": "none"}
        ceiling = re.search(r"(?:> |at most |less than or equal to `?)(\d{1,9})", refusal.text)
        for name in (name for name in OPTIONAL if name in body and _names(refusal, name)):
            other = _OTHER_LIMIT.get(name, "")
            if name.startswith("max_") and ceiling:
                swaps[name] = {name: int(ceiling[1])}
            elif other and refusal.says(other) and (other, repr(body[name])) not in self.swaps:
                swaps[name] = {other: body[name]}
            elif not (other and needs_limit):
                swaps[name] = {}
        learnt = {(name, repr(body[name])): swap for name, swap in swaps.items()}
        return Quirks(self.wants | wants, {**self.swaps, **learnt})


def _names(refusal: Refusal, name: str) -> bool:
    quoted = rf"""['"`]{name}['"`]|(parameter|argument|field)s?( supplied)?:? {name}\b"""
    return refusal.parameter == name or refusal.says(
        quoted if name in _PLAIN_WORDS else rf"\b{name}\b"
    )
