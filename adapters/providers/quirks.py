"""What one model's refusals have taught this process about how to ask it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from tamago.adapters.providers.faults import Refusal
from tamago.adapters.providers.ordering import ALTERNATION, SHORT_IDS, TEXT_RESULTS
from tamago.adapters.providers.presets import CLAUDE_MARKS, OPENAI_MARKS
from tamago.adapters.providers.wire import Json
from tamago.domain.messages import Request, ToolSpec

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
_EFFORTS = ("reasoning", "reasoning_effort", "output_config")
_NO_THINKING = r"adaptive|thinking.type|(parameter|argument|field).{0,14}thinking\b|^thinking:"
_DEMANDS = {
    ALTERNATION: r"roles must alternate|role .user. after role .tool|expected last role",
    SHORT_IDS: r"tool.call.ids? .{0,120}(length (of )?9|9 char)",
    TEXT_RESULTS: r"output of tool call should be|images? .{0,60}(role .tool|tool (result|output))",
}
_OTHER_LIMIT = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}


@dataclass(frozen=True)
class Quirks:
    """How to word requests to one model.

    `swaps` replace a parameter, and go by its value too: one limit too high says nothing of a lower
    one. `refused` are the tools that the provider does not take, as they were defined then.
    """

    wants: frozenset[str]
    swaps: Mapping[tuple[str, str], Json] = field(default_factory=dict)
    refused: frozenset[ToolSpec] = frozenset()

    def applied(self, body: Json) -> Json:
        for (name, value), swap in self.swaps.items():
            if name in body and repr(body[name]) == value:
                body = {**swap, **{key: old for key, old in body.items() if key != name}}
        return body

    def with_offered_tools(self, request: Request) -> Request:
        """Leaves out the refused tools, and adds a line that tells the model so."""
        names = ", ".join(self.left_out(request))
        if not names:
            return request
        tools = tuple(tool for tool in request.tools if tool not in self.refused)
        told = f"These tools are unavailable, as the provider refuses their definitions: {names}."
        return request.but(tools=tools, system=f"{request.system}\n\n{told}".lstrip())

    def notices(self, request: Request) -> tuple[str, ...]:
        """Gives what the user should know was left out of the request."""
        model, said = request.model, []
        if names := ", ".join(self.left_out(request)):
            said.append(f"({model.name} refuses the definition of these tools, now off: {names}.)")
        if model.effort and any(name in _EFFORTS for name, _ in self.swaps):
            said.append(
                f"({model.name} refuses TAMAGO_LLM_EFFORT={model.effort}, and uses its own.)"
            )
        return tuple(said)

    def left_out(self, request: Request) -> tuple[str, ...]:
        """Gives the names of the request's tools that the provider refuses."""
        return tuple(t.name for t in request.tools if t in self.refused) if self.refused else ()

    def without(self, *tools: ToolSpec) -> "Quirks":
        return replace(self, refused=self.refused.union(tools))

    def after(self, refusal: Refusal, body: Json, *, needs_limit: bool) -> "Quirks":
        """Gives these quirks, and whatever the refusal says to change in the body."""
        # A chat template that raises an error makes llama.cpp answer 500.
        demands = {want for want, pattern in _DEMANDS.items() if refusal.says(pattern)}
        if demands - self.wants:
            return replace(self, wants=self.wants | demands)
        if marks := {m for m in self.wants & {CLAUDE_MARKS, OPENAI_MARKS} if refusal.says(m)}:
            return replace(self, wants=self.wants - marks)
        if refusal.status not in (200, 400, 422) or refusal.overflow:
            return self
        missing = refusal.says(r"missing|must be passed|required")
        wants = {name for name in _STAND_INS if missing and refusal.says(name)}
        swaps: dict[str, Json] = {}
        if refusal.says(r"effort|output_config|(parameter|argument|field).{0,14}reasoning\b"):
            swaps |= {name: {} for name in _EFFORTS if name in body}
        if "thinking" in body and refusal.says(_NO_THINKING):
            swaps["thinking"] = {}
        if refusal.says("reasoning_effort") and "tools" in body and not swaps:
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
        return replace(self, wants=self.wants | wants, swaps={**self.swaps, **learnt})


def _names(refusal: Refusal, name: str) -> bool:
    quoted = rf"""['"`]{name}['"`]|(parameter|argument|field)s?( supplied)?:? {name}\b"""
    return refusal.parameter == name or refusal.says(
        quoted if name in _PLAIN_WORDS else rf"\b{name}\b"
    )
