"""What the model loop does differently for an agent: `start()`, `finish()` and the debugger."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from tamago.domain.agent.loop import Loop
from tamago.domain.agent.prompting import skills_section
from tamago.domain.agent.tool_use import READ_SKILL, parse_arguments
from tamago.domain.engine.flow import Flow
from tamago.domain.errors import Failed
from tamago.domain.messages import (
    AssistantMessage,
    Message,
    ToolCall,
    ToolMessage,
    ToolSpec,
    UserMessage,
)
from tamago.domain.patterns.debugging import InspectCall, is_debugged
from tamago.domain.patterns.lists import as_text
from tamago.domain.patterns.project import same_key
from tamago.domain.patterns.toolkit import AgentToolUse
from tamago.domain.tools import ToolReturned

DONE = "done"

START = ToolSpec(name="start", description="Get your input.", repeatable=True)


class Outcome(NamedTuple):
    key: str
    value: str


class Keys(NamedTuple):
    """The keys that `finish` is offered. Unless they are `closed`, any other will do too."""

    words: tuple[str, ...] = ()
    closed: bool = False

    def allow(self, key: str) -> bool:
        return not self.closed or any(same_key(key, word) for word in self.words)

    def plus(self, words: Iterable[str]) -> "Keys":
        return Keys(tuple(dict.fromkeys((*words, *self.words))), self.closed)

    def __str__(self) -> str:
        return ", ".join(self.words)


class AgentLoop(Loop):
    tool_use: AgentToolUse

    def __init__(
        self, tool_use: AgentToolUse, system: str, messages: list[Message], key: str
    ) -> None:
        super().__init__(tool_use, system=system, messages=messages)
        self.key = key

    async def outcome(self, flow: Flow) -> Outcome:
        await self.between_steps(flow)
        value = await self.run(flow)
        if value is None and self.stalls.stalled:
            raise Failed(f"{flow.path} kept repeating the same call, so it was stopped.")
        if value is None:
            raise Failed(
                f"{flow.path} did not finish within {self.setup.max_iterations} model calls. "
                "Raise its max_iter."
            )
        return Outcome(self.key, value)

    async def between_steps(self, flow: Flow) -> None:
        if self.tool_use.agent and is_debugged(self.tool_use.started, self.tool_use.agent.name):
            inspected = await flow.perform(InspectCall(request=self.request))
            self.system = inspected.system or self.system


class OneshotLoop(AgentLoop):
    def __init__(self, tool_use: AgentToolUse, prompt: str, text: str, keys: Keys) -> None:
        message = UserMessage(text=text if text.strip() else tool_use.setup.say("agent-no-input"))
        super().__init__(tool_use, prompt, [message], "result")

    async def on_call(self, flow: Flow, call: ToolCall) -> ToolReturned:
        # Many published prompts say to call finish even here, and some servers pass that on.
        if call.name == "finish" and (outcome := _finished(call)):
            self.result = outcome.value
            return ToolReturned(text="")
        return await super().on_call(flow, call)


class ReactLoop(AgentLoop):
    def __init__(self, tool_use: AgentToolUse, prompt: str, text: str, keys: Keys) -> None:
        say = tool_use.setup.say
        self._keys = keys
        self._input = text if text.strip() else say("agent-no-input")
        hint = say("agent-keys", keys=keys) if keys.words else ""
        tool_use.tools = (START, _finish_spec(keys, hint), READ_SKILL)
        parts = (prompt, skills_section(tool_use.setup), say("agent-protocol"))
        # The first request already holds start() and its result, which saves a model call.
        start = ToolCall(id="call_start", name=START.name)
        messages: list[Message] = [
            UserMessage(text=say("agent-begin")),
            AssistantMessage(calls=(start,)),
            ToolMessage(call_id=start.id, text=self._input),
        ]
        super().__init__(tool_use, "\n\n".join(filter(None, parts)), messages, DONE)

    async def on_call(self, flow: Flow, call: ToolCall) -> ToolReturned:
        if call.name == START.name:
            return ToolReturned(text=self._input)
        if call.name == "finish":
            return ToolReturned(text=self._finish(call))
        return await super().on_call(flow, call)

    def _finish(self, call: ToolCall) -> str:
        """Ends the loop, or gives the error that the model should mend."""
        outcome = _finished(call)
        if outcome is None:
            return self.setup.say("agent-bad-finish")
        if not self._keys.allow(outcome.key):
            return self.setup.say("agent-wrong-key", key=json.dumps(outcome.key), keys=self._keys)
        self.key, self.result = outcome
        return ""

    async def on_text(self, flow: Flow, text: str) -> None:
        if not self._keys.allow(DONE):
            self.tell(self.setup.say("agent-must-choose", keys=self._keys))
        elif not text.strip():
            self.tell(self.setup.say("agent-said-nothing"))
        else:
            self.result = text


def _finished(call: ToolCall) -> Outcome | None:
    arguments = parse_arguments(call.arguments)
    if not arguments or not {"key", "value"} & arguments.keys():
        return None
    # A misnamed field would otherwise lose the agent's whole result.
    if "value" not in arguments and len(arguments) > 1:
        return None
    return Outcome(as_text(arguments.get("key")).strip() or DONE, as_text(arguments.get("value")))


def _finish_spec(keys: Keys, hint: str) -> ToolSpec:
    key = {"type": "string"} | ({"enum": list(keys.words)} if keys.closed else {})
    schema = {
        "type": "object",
        "properties": {"key": key, "value": {"type": "string"}},
        "required": ["key", "value"],
    }
    return ToolSpec(
        name="finish",
        description=f"End your work with a routing word and your result. {hint}".strip(),
        parameters=json.dumps(schema, separators=(",", ":"), ensure_ascii=False),
    )
