"""Assembles a run's setup from the settings and from each feature's stage."""

from collections.abc import Callable, Sequence

from tamago.application.engine.run import Origin, Run
from tamago.application.engine.store import Store
from tamago.application.tools.toolbox import Toolbox
from tamago.domain.agent.options import with_options
from tamago.domain.agent.setup import ReadSetup, Setup, SetupRead, Skill
from tamago.domain.agent.tool_use import READ_SKILL

Stage = Callable[[Setup, Origin], Setup]
"""Adds to a chat turn's setup. It must not use the network, and may be begun again.

It calls `require_thread` before it scans a folder or loads anything.
"""


def with_servers(setup: Setup, servers: Sequence[Skill], problems: Sequence[str]) -> Setup:
    """Adds MCP servers as skills. One that has a skill's name is left out, and reported."""
    taken = {skill.name for skill in setup.skills} & {server.name for server in servers}
    clashes = (f"mcp.json: {name}: a skill has that name. Rename one." for name in sorted(taken))
    return setup.but(
        skills=(*setup.skills, *(server for server in servers if server.name not in taken)),
        problems=(*setup.problems, *problems, *clashes),
    )


class Setups:
    def __init__(self, store: Store, toolbox: Toolbox, base: Setup) -> None:
        self.base = base
        self.stages: list[Stage] = []
        self.after_skills: list[Stage] = []
        """The stages that look at the skills which the others have loaded."""
        self._store = store
        self._toolbox = toolbox
        self._latest: Setup | None = None

    def for_chat(self, origin: Origin) -> Setup:
        setup = self.base.but(tools=self._toolbox.offered(origin))
        for stage in (*self.stages, *self.after_skills):
            setup = stage(setup, origin)
        if any(skill.description for skill in setup.skills):
            setup = setup.but(tools=(*setup.tools, READ_SKILL))
        return with_options(setup, origin.started)

    async def perform(self, effect: ReadSetup, run: Run, address: str) -> SetupRead:
        if not effect.bare:
            # The first setup builds the tools' schemas. Most later ones find that nothing changed,
            # and in the thread each of their system calls would queue for the interpreter's lock.
            do = self._store.do_inline if self._latest else self._store.do
            setup = await do(lambda: self.for_chat(run.origin))
            # As the same object, an unchanged setup is not redacted or hashed again.
            self._latest = self._latest if setup == self._latest else setup
            return SetupRead(setup=self._latest)
        tools = [*(self._toolbox.tools[name] for name in effect.tools), *run.functions.values()]
        setup = self.base.but(tools=tuple(tool.spec for tool in tools))
        return SetupRead(setup=with_options(setup, run.started))
