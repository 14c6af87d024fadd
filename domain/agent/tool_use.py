"""The tools at one agent's disposal, and what it has done with them."""

import json
from collections.abc import Iterable, Mapping
from functools import partial

from pydantic import JsonValue, TypeAdapter, ValidationError

from tamago.domain.agent.approval import refusal
from tamago.domain.agent.setup import Setup, Skill
from tamago.domain.engine.events import RunEnded, RunStarted
from tamago.domain.engine.flow import Flow
from tamago.domain.errors import Failed, OutcomeUnknown, Stopped
from tamago.domain.messages import ToolCall, ToolSpec
from tamago.domain.text import brief
from tamago.domain.tools import CallTool, ToolReturned

READ_SKILL = ToolSpec(
    name="read_skill",
    description="Load a listed skill's instructions and unlock its tools.",
    parameters='{"type":"object","properties":{"name":{"type":"string"}},"required":["name"]}',
    repeatable=True,
)

Arguments = dict[str, JsonValue]
_ARGUMENTS = TypeAdapter(Arguments)
_Outcome = ToolReturned | Failed | Stopped

LISTED_ACTIONS = 30
_ONE_AT_A_TIME = (READ_SKILL.name, "start", "search_memory", "reopen")
"""Instant reads that unlock tools, or that announce whose text their next result quotes."""


def parse_arguments(text: str) -> Arguments | None:
    """Gives a call's arguments by name, or None unless the text is a JSON object."""
    try:
        return _ARGUMENTS.validate_json(text)
    except ValidationError:
        return None


def arguments_in(text: str) -> Arguments:
    """Gives a call's arguments by name, and none at all if they are not a JSON object."""
    return parse_arguments(text) or {}


def describe(name: str, arguments: str) -> str:
    """Puts a call on one short line, such as `bash: ls`."""
    parsed = arguments_in(arguments)
    subject = parsed.get("command") or parsed.get("path") or next(iter(parsed.values()), "")
    return brief(f"{name}: {subject}") if subject else name


class ToolUse:
    """Checks, approves and makes the calls of one agent, and keeps a line about each."""

    def __init__(self, setup: Setup, started: RunStarted) -> None:
        self.setup = setup
        self.started = started
        self.tools = setup.tools
        self.actions: list[str] = []
        self.notices: list[str] = []
        """What the user must hear even if the model keeps quiet about it."""
        self._unknown: list[tuple[str, Arguments]] = []

    @property
    def done(self) -> str:
        """A Markdown list of the actions so far."""
        return "\n".join(f"- {action}" for action in self.latest_actions) or "- nothing"

    @property
    def latest_actions(self) -> tuple[str, ...]:
        """The actions so far. Of a long turn, the earlier ones are only counted."""
        earlier = len(self.actions) - LISTED_ACTIONS
        if earlier <= 1 or self.started.version < 2:
            return tuple(self.actions)
        return (f"({earlier} earlier calls)", *self.actions[earlier:])

    def offers(self, name: str) -> bool:
        return any(spec.name == name for spec in self.tools)

    def only_reads(self, name: str) -> bool:
        return any(spec.name == name and spec.repeatable for spec in self.tools)

    def overlaps(self, name: str) -> bool:
        """Tells whether calls of this tool may run beside other reads."""
        return self.only_reads(name) and name not in _ONE_AT_A_TIME

    def unlock(self, tools: Iterable[ToolSpec]) -> None:
        for spec in tools:
            if not self.offers(spec.name):
                self.tools += (spec,)

    def with_notices(self, ended: RunEnded) -> RunEnded:
        return ended.but(output="\n\n".join([ended.output, *dict.fromkeys(self.notices)]))

    async def use(self, flow: Flow, name: str, text: str, *, asks: bool = True) -> ToolReturned:
        """Gives the result of any call, however wrong. The user's own commands set `asks` false."""
        call = self._checked_call(name, text)
        if isinstance(call, ToolReturned):
            return call
        outcome = await self._refusal(flow, call) if asks else None
        return self._noted(call, outcome or await self._attempt(flow, call))

    async def use_at_once(self, flow: Flow, calls: Mapping[str, ToolCall]) -> list[ToolReturned]:
        """Runs reads side by side, each at its place, once any approvals were asked in turn."""
        checked = {at: self._checked_call(c.name, c.arguments) for at, c in calls.items()}
        valid = {at: call for at, call in checked.items() if isinstance(call, CallTool)}
        outcomes = {at: await self._refusal(flow.within(at), call) for at, call in valid.items()}

        async def attempt(at: str, branch: Flow) -> None:
            outcomes[at] = await self._attempt(branch, valid[at])

        await flow.parallel({at: partial(attempt, at) for at in valid if not outcomes[at]})
        # Noted in the order of the calls, since replay may finish them in another.
        return [
            call if isinstance(call, ToolReturned) else self._noted(call, outcomes[at] or Stopped())
            for at, call in checked.items()
        ]

    async def perform(self, flow: Flow, call: CallTool, arguments: Arguments) -> ToolReturned:
        """Runs a call that has been allowed. A subclass may answer some within the workflow."""
        if call.name == READ_SKILL.name:
            skill = self._skill(arguments)
            if not skill.remote:
                return self._read(skill)
        return await flow.perform(call)

    def _checked_call(self, name: str, text: str) -> CallTool | ToolReturned:
        """Gives the call to make, or the error that answers it."""
        spec = next((spec for spec in self.tools if spec.name == name), None)
        if spec is None:
            names = ", ".join(spec.name for spec in self.tools) or "none"
            prompt = "locked-tool" if self.setup.tool(name) else "unknown-tool"
            return self._error(prompt, name=name, tools=names)
        arguments = parse_arguments(text)
        if arguments is None:
            return self._error("invalid-json", name=name, arguments=brief(text, 300))
        if (name, arguments) in self._unknown:
            return self._error("outcome-unknown")
        return CallTool(name=name, arguments=text, only_reads=spec.repeatable)

    async def _refusal(self, flow: Flow, call: CallTool) -> _Outcome | None:
        """Asks for any approval that the call needs, and gives None if it may run."""
        always = any(spec.always_asks for spec in self.tools if spec.name == call.name)
        if self.started.approval == "off" and not always:
            return None
        try:
            reason = await refusal(flow, self.setup, call, self.started.workspace)
        except (Failed, Stopped) as error:
            return error
        if always and reason == self.setup.say("nobody-to-ask"):
            reason = self.setup.say("owner-must-accept")
            self.notices.append(reason)
        elif reason == self.setup.say("nobody-to-ask"):
            action = describe(call.name, call.arguments)
            self.notices.append(self.setup.say("nobody-to-ask-notice", action=action))
        return None if reason is None else ToolReturned(text=reason, ok=False)

    async def _attempt(self, flow: Flow, call: CallTool) -> _Outcome:
        try:
            return await self.perform(flow, call, arguments_in(call.arguments))
        except (Failed, Stopped) as error:
            return error

    def _noted(self, call: CallTool, outcome: _Outcome) -> ToolReturned:
        """Adds the call to the actions, and gives what the model reads. Raises Stopped."""
        action = describe(call.name, call.arguments)
        if isinstance(outcome, Stopped):
            self.actions.append(f"{action} (stopped)")
            raise outcome
        if isinstance(outcome, OutcomeUnknown):
            self._unknown.append((call.name, arguments_in(call.arguments)))
            self.actions.append(f"{action} (outcome unknown)")
            self.notices.append(self.setup.say("outcome-unknown-notice", action=action))
            return self._error("outcome-unknown")
        if isinstance(outcome, Failed):
            outcome = ToolReturned(text=str(outcome), ok=False)
        self.actions.append(action if outcome.ok else f"{action} (failed)")
        self.unlock(outcome.unlocks)
        if self.started.version >= 2:
            self.notices += outcome.lasting
        return outcome

    def _skill(self, arguments: Arguments) -> Skill:
        name = arguments.get("name")
        for skill in self.setup.skills:
            if name and name in (skill.name, skill.uri):
                return skill
        names = ", ".join(skill.name for skill in self.setup.skills) or "none"
        raise Failed(self.setup.say("unknown-skill", name=json.dumps(name), skills=names))

    def _read(self, skill: Skill) -> ToolReturned:
        where = self.setup.say("skill-folder", folder=skill.folder) if skill.folder else ""
        unlocks = tuple(spec for name in skill.tools if (spec := self.setup.tool(name)))
        return ToolReturned(text=f"{skill.body}\n\n{where}".strip(), unlocks=unlocks)

    def _error(self, prompt: str, /, **values: str) -> ToolReturned:
        return ToolReturned(text=self.setup.say(prompt, **values), ok=False)
