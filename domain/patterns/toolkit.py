"""The tama tools that need the workflow's knowledge: shared memory, and the check on variables."""

import json

from tamago.domain.agent.setup import Setup
from tamago.domain.agent.tool_use import Arguments, ToolUse
from tamago.domain.engine.events import RunStarted
from tamago.domain.engine.flow import Flow
from tamago.domain.errors import Failed
from tamago.domain.messages import ToolSpec
from tamago.domain.patterns.lists import as_text
from tamago.domain.patterns.project import Agent
from tamago.domain.patterns.shared_memory import ShareMemory, Verb
from tamago.domain.patterns.variables import names_origin, names_variable, origin_of, variables_in
from tamago.domain.tools import CallTool, ToolReturned

HTTP_TOOLS = ("tama_http_get", "tama_http_post")

_MEMORY: dict[str, tuple[Verb, tuple[str, ...], str]] = {
    "tama_mem_get": ("get", ("key",), "Read a value that this run's agents share."),
    "tama_mem_set": ("set", ("key", "value"), "Store a value that this run's agents share."),
    "tama_mem_append": ("append", ("key", "item"), "Add an item to a shared JSON array."),
}

MEMORY_TOOLS = {
    name: ToolSpec(
        name=name,
        description=description,
        parameters=json.dumps(
            {
                "type": "object",
                "properties": {field: {"type": "string"} for field in fields},
                "required": fields,
            },
            separators=(",", ":"),
        ),
    )
    for name, (_, fields, description) in _MEMORY.items()
}


class AgentToolUse(ToolUse):
    """Tool use with tama's own tools.

    `agent` is None in a chat, whose skills may name these tools too.
    """

    def __init__(self, setup: Setup, started: RunStarted, agent: Agent | None = None) -> None:
        super().__init__(setup, started)
        self.agent = agent

    async def perform(self, flow: Flow, call: CallTool, arguments: Arguments) -> ToolReturned:
        if call.name in _MEMORY:
            return ToolReturned(text=await self._share(flow, call.name, arguments))
        if call.name in HTTP_TOOLS:
            call = self._checked(call, arguments)
        return await super().perform(flow, call, arguments)

    async def _share(self, flow: Flow, name: str, arguments: Arguments) -> str:
        verb, fields, _ = _MEMORY[name]
        if not all(field in arguments for field in fields):
            raise Failed(self.setup.say("tool-arguments", name=name, fields=" and ".join(fields)))
        key, *text = (as_text(arguments[field]) for field in fields)
        shared = await flow.perform(ShareMemory(verb=verb, key=key, text="".join(text)))
        if verb == "set":
            return self.setup.say("memory-stored")
        return self.setup.say("memory-missing", key=key) if shared.held is None else shared.held

    def _checked(self, call: CallTool, arguments: Arguments) -> CallTool:
        """Marks a call with whether the files name its host. The model cannot set the mark."""
        url = as_text(arguments.get("url"))
        origin = origin_of(url)
        own = [prompt.text for prompt in self.agent.prompts] if self.agent else []
        skills = [f"{skill.description}\n{skill.body}" for skill in self.setup.skills]
        for variable in variables_in(url) + variables_in(as_text(arguments.get("headers"))):
            declared = self.agent is not None and variable in self.agent.env
            naming = [text for text in skills if declared or names_variable(text, variable)]
            if not naming and not declared:
                raise Failed(self.setup.say("variable-unnamed", variable=variable))
            if not names_origin(own + naming, origin):
                raise Failed(
                    self.setup.say("variable-misdirected", variable=variable, origin=origin)
                )
        marked = {**arguments, "named": names_origin(own + skills, origin)}
        return call.but(arguments=json.dumps(marked, ensure_ascii=False))
