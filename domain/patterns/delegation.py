"""Starting an agent from a chat."""

from tamago.domain.agent.tool_use import Arguments
from tamago.domain.engine.flow import Flow
from tamago.domain.errors import Failed
from tamago.domain.messages import ToolSpec
from tamago.domain.patterns.lists import as_text
from tamago.domain.patterns.task import delegate
from tamago.domain.patterns.toolkit import AgentToolUse
from tamago.domain.text import brief, clip
from tamago.domain.tools import CallTool, ToolReturned

RUN_AGENT = ToolSpec(
    name="run_agent",
    description="Give a task to an agent and get its result. It sees only the task. The agents:",
    parameters='{"type":"object","properties":{"name":{"type":"string"},"task":{"type":"string"}},'
    '"required":["name","task"]}',
)
"""A turn's setup adds a line for each agent to the description."""


class ChatToolUse(AgentToolUse):
    async def run_agent(self, flow: Flow, argument: str) -> ToolReturned:
        """Carries out the user's `,run NAME TASK`."""
        if self.started.guest:
            return ToolReturned(text="Only an owner can use ,run.")
        words = argument.split(maxsplit=1)
        if len(words) < 2:
            return ToolReturned(text=f"Usage: `,run NAME TASK`\n\n{self._listing()}")
        action = brief(f"{RUN_AGENT.name}: {words[0]}")
        try:
            outcome = await delegate(flow, self.started, words[0], words[1], self.notices)
        except Failed as error:
            self.actions.append(f"{action} (failed)")
            return ToolReturned(text=str(error), ok=False)
        self.actions.append(action)
        return ToolReturned(text=outcome.value or f"{words[0]} finished with {outcome.key}.")

    async def perform(self, flow: Flow, call: CallTool, arguments: Arguments) -> ToolReturned:
        if call.name != RUN_AGENT.name:
            return await super().perform(flow, call, arguments)
        name, text = as_text(arguments.get("name")), as_text(arguments.get("task"))
        if not name or not text:
            raise Failed(self.setup.say("tool-arguments", name=call.name, fields="name and task"))
        outcome = await delegate(flow, self.started, name, text, self.notices)
        return ToolReturned(text=clip(outcome.value or outcome.key))

    def _listing(self) -> str:
        spec = self.setup.tool(RUN_AGENT.name)
        if spec is None:
            return "No agents are defined. Put one in `agents/NAME/AGENT.md` in the config folder."
        return spec.description.removeprefix(RUN_AGENT.description).strip()
