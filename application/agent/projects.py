"""Gives tama's agents their tools, and offers the agents to a chat."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from tamago.application.engine.run import Origin, Run
from tamago.application.tools.toolbox import Toolbox
from tamago.domain.agent.setup import Document, Setup
from tamago.domain.patterns.delegation import RUN_AGENT
from tamago.domain.patterns.shared_memory import MemoryShared, ShareMemory, share
from tamago.domain.patterns.toolkit import MEMORY_TOOLS


@dataclass(eq=False, repr=False)
class Projects:
    """Equips the setups of projects and of chats. `tama_tools` are the names of tama's tools.

    `described` gives a workspace's agents by name, and the problems of their files.
    """

    toolbox: Toolbox
    prompts: Callable[[], tuple[Document, ...]]
    described: Callable[[str], tuple[Mapping[str, str], Sequence[str]]]
    tama_tools: Collection[str]

    def equip(self, setup: Setup, tools: Iterable[str]) -> Setup:
        """Adds the patterns' prompts, and these tools for a skill to unlock."""
        specs = (MEMORY_TOOLS.get(n) or self.toolbox.spec(n) for n in dict.fromkeys(tools))
        return setup.but(prompts=setup.prompts + self.prompts(), locked=(*setup.locked, *specs))

    def offer_to_chat(self, setup: Setup, origin: Origin) -> Setup:
        """Lets an owner's turn start agents, and use the tama tools that its skills name."""
        if origin.started.guest:
            return setup
        tools = [name for skill in setup.skills for name in skill.tools if name in self.tama_tools]
        described, problems = self.described(origin.started.workspace)
        if described:
            lines = "".join(f"\n- {name}: {text}" for name, text in described.items())
            starter = RUN_AGENT.but(description=RUN_AGENT.description + lines)
            setup = setup.but(tools=(*setup.tools, starter), problems=(*setup.problems, *problems))
        return self.equip(setup, tools) if described or tools else setup


def project_channel(name: str) -> str:
    safe = "".join(letter if letter.isalnum() else "-" for letter in name[:60])
    return f"project/{safe or 'unnamed'}"


async def share_memory(effect: ShareMemory, run: Run, address: str) -> MemoryShared:
    # Nothing is awaited between the fold and its event, so parallel appends cannot interleave.
    return share(effect, run.entries)
