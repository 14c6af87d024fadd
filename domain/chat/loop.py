"""What the model loop does differently in a chat."""

import json
from functools import cached_property

from tamago.domain.agent.loop import Loop
from tamago.domain.agent.messages import AssistantMessage, UserMessage
from tamago.domain.agent.questions import CheckInbox
from tamago.domain.chat.commands import model_commands
from tamago.domain.engine.flow import Flow
from tamago.domain.text import block
from tamago.domain.tools import ToolReturned


def command_block(name: str, result: ToolReturned) -> str:
    return block("command", result.text, name=name, status="ok" if result.ok else "error")


class ChatLoop(Loop):
    """Hears messages sent meanwhile, and runs the `,bash` lines in the model's text."""

    @cached_property
    def heard(self) -> list[str]:
        return []

    async def between_steps(self, flow: Flow) -> None:
        inbox = await flow.perform(CheckInbox())
        self.messages += inbox.messages
        self.heard.extend(message.content for message in inbox.messages)

    async def on_text(self, flow: Flow, text: str) -> None:
        commands = [command for command in model_commands(text) if not self._echoed(command)]
        if not commands or not self.tool_use.offers("bash"):
            self.result = text
            return
        blocks = []
        for number, command in enumerate(commands, 1):
            arguments = json.dumps({"command": command}, ensure_ascii=False)
            result = await self.tool_use.use(flow.within(f"call[{number}]"), "bash", arguments)
            blocks.append(command_block("bash", result))
        self.tell(self.setup.say("command-results"), note="\n".join(blocks))

    def _echoed(self, command: str) -> bool:
        """Whether the model only repeats a line from a file, an output or a forwarded text."""
        skills = tuple(skill.body for skill in self.setup.skills if skill.body)
        foreign = (
            m.note if isinstance(m, UserMessage) else m.text
            for m in self.messages
            if not isinstance(m, AssistantMessage) and not m.text.startswith(skills)
        )
        lines = (line.strip() for text in foreign for line in text.split("\n"))
        return any(model_commands(line) == [command] for line in lines if ",bash" in line)
