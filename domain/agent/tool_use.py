"""The tools at one agent's disposal, and what it has done with them."""

import json

from pydantic import JsonValue, TypeAdapter, ValidationError

from tamago.domain.agent.approval import refusal
from tamago.domain.agent.messages import ToolSpec
from tamago.domain.agent.setup import Setup, Skill
from tamago.domain.engine.events import RunEnded, RunStarted
from tamago.domain.engine.flow import Flow
from tamago.domain.errors import Failed, OutcomeUnknown, Stopped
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


def parse_arguments(text: str) -> Arguments | None:
    """None unless the text is a JSON object."""
    try:
        return _ARGUMENTS.validate_json(text)
    except ValidationError:
        return None


def describe(name: str, arguments: str) -> str:
    """A call on one short line, such as `bash: ls`."""
    parsed = parse_arguments(arguments) or {}
    subject = parsed.get("command") or parsed.get("path") or next(iter(parsed.values()), "")
    return brief(f"{name}: {subject}") if subject else name


class ToolUse:
    def __init__(self, setup: Setup, started: RunStarted) -> None:
        self.setup = setup
        self.tools = setup.tools
        self.actions: list[str] = []
        self.notices: list[str] = []
        """What the user must hear even if the model keeps quiet about it."""
        self._started = started
        self._unknown: list[tuple[str, Arguments]] = []

    @property
    def done(self) -> str:
        return "\n".join(f"- {action}" for action in self.actions) or "- nothing"

    def offers(self, name: str) -> bool:
        return any(spec.name == name for spec in self.tools)

    def with_notices(self, ended: RunEnded) -> RunEnded:
        return ended.but(output="\n\n".join([ended.output, *dict.fromkeys(self.notices)]))

    async def use(self, flow: Flow, name: str, text: str, *, asks: bool = True) -> ToolReturned:
        """The result of any call, however wrong. The user's own commands set `asks` false."""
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
        action = describe(name, text)
        try:
            result = await self._dispatch(flow, spec, arguments, text, asks=asks)
        except OutcomeUnknown:
            self._unknown.append((name, arguments))
            self.actions.append(f"{action} (outcome unknown)")
            self.notices.append(self.setup.say("outcome-unknown-notice", action=action))
            return self._error("outcome-unknown")
        except Failed as error:
            result = ToolReturned(text=str(error), ok=False)
        except Stopped:
            self.actions.append(f"{action} (stopped)")
            raise
        self.actions.append(action if result.ok else f"{action} (failed)")
        self.tools += tuple(new for new in result.unlocks if not self.offers(new.name))
        return result

    async def perform(self, flow: Flow, call: CallTool, arguments: Arguments) -> ToolReturned:
        """Runs a call that has been allowed. A subclass may answer some within the workflow."""
        if call.name == READ_SKILL.name:
            skill = self._skill(arguments)
            if not skill.remote:
                return self._read(skill)
        return await flow.perform(call)

    async def _dispatch(
        self, flow: Flow, spec: ToolSpec, arguments: Arguments, text: str, *, asks: bool
    ) -> ToolReturned:
        call = CallTool(name=spec.name, arguments=text, only_reads=spec.repeatable)
        if asks and self._started.approval == "ask":
            reason = await refusal(flow, self.setup, call, self._started.workspace)
            if reason is not None:
                if reason == self.setup.say("nobody-to-ask"):
                    action = describe(spec.name, text)
                    self.notices.append(self.setup.say("nobody-to-ask-notice", action=action))
                return ToolReturned(text=reason, ok=False)
        return await self.perform(flow, call, arguments)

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
