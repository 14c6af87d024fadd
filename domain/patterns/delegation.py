"""Starting an agent from a chat."""

from tamago.domain.flow import Flow
from tamago.domain.kit import Kit
from tamago.domain.tools import ToolReturned


class ChatKit(Kit):
    async def run_agent(self, flow: Flow, argument: str) -> ToolReturned:
        """The user's `,run NAME TASK`."""
        return ToolReturned(text="No agents are defined.", ok=False)
