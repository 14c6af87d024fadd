"""Shows an agent run on standard error: a live tree on a terminal, and plain lines elsewhere."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import TYPE_CHECKING

from tamago.adapters.fronts.terminal.audience import TerminalAudience, follow
from tamago.adapters.fronts.terminal.keyboard import Keyboard
from tamago.adapters.fronts.terminal.screen import Screen
from tamago.adapters.fronts.terminal.text import printable
from tamago.application.engine.run import Run
from tamago.application.engine.runner import Running
from tamago.domain.agent.questions import AskPerson
from tamago.domain.agent.tool_use import describe
from tamago.domain.engine.events import Entry, RunEnded
from tamago.domain.patterns.events import AgentFinished, AgentStarted
from tamago.domain.patterns.project import ProjectRead
from tamago.domain.patterns.tree import AgentTree, Node, final_value
from tamago.domain.text import brief
from tamago.domain.tools import CallTool

if TYPE_CHECKING:
    from rich.live import Live
    from rich.text import Text

_MARKS = {
    "running": ("…", "cyan"),
    "finished": ("✓", "green"),
    "failed": ("✗", "red"),
    "stopped": ("■", "yellow"),
}


class TreeAudience(TerminalAudience):
    def __init__(
        self, now: Callable[[], datetime], keyboard: Keyboard | None = None, *, live: bool = True
    ) -> None:
        super().__init__(Screen(), keyboard)
        self._tree = AgentTree()
        self._now = now
        self._doing: dict[str, str] = {}
        self._pauses = 0
        self._live = self._open() if live and sys.stderr.isatty() else None

    async def follow(self, running: Running) -> int:
        """Follows a run, and gives the exit status. A resumed run's tree shows its past."""
        self._tree = AgentTree(running.run.entries)
        return await follow(running)

    def saw(self, entry: Entry) -> None:
        self._tree.apply(entry)
        node = self._tree.owner(entry.address)
        if node and self._live and not self._pauses:
            self._live.start()
        match entry.event:
            case ProjectRead(project=project):
                for problem in project.setup.problems:
                    self.screen.note(problem, "question")
            case CallTool(name=name, arguments=arguments) if self._live and node:
                self._doing[node.place] = describe(name, arguments)
            case AgentStarted() if node and not self._live:
                self.screen.note(f"→ {node.place} ({node.pattern})")
            case AgentFinished() if node and not self._live:
                self.screen.note(f"{_MARKS[node.status][0]} {node.place}  {self._facts(node)}")
            case _ if not self._live:
                super().saw(entry)

    async def ask(self, run: str, address: str, question: AskPerson) -> str | None:
        with self._paused():
            return await super().ask(run, address, question)

    def conclude(self, run: Run, ended: RunEnded) -> None:
        if self._live:
            self._live.stop()
            self._live.console.print(self._drawn(height=200))
        self.screen.note(f"Run {run.id}: {ended.status}.")
        if ended.status != "finished":
            super().conclude(run, ended)
            return
        value = final_value(run.entries)
        if notices := ended.output.removeprefix(value).strip():
            self.screen.note(notices, "question")
        self.screen.verbatim(value)

    @contextmanager
    def _paused(self) -> Iterator[None]:
        self._pauses += 1
        if self._live:
            self._live.stop()
        try:
            yield
        finally:
            self._pauses -= 1
            if self._live and not self._pauses:
                self._live.start()

    def _open(self) -> "Live":
        from rich.console import Console
        from rich.live import Live

        console = Console(stderr=True)
        return Live(
            console=console,
            get_renderable=lambda: self._drawn(console.height - 2),
            transient=True,
            redirect_stdout=False,
        )

    def _drawn(self, height: int) -> "Text":
        from rich.text import Text

        rows = [row for root in self._tree.roots for row in root.walk()]
        # When it does not fit, what is finished and deepest goes first.
        ranked = sorted(rows, key=lambda row: (row[1].status == "finished", row[0]))
        kept = {id(node) for _, node in ranked[:height]}
        lines = []
        for depth, node in (row for row in rows if id(row[1]) in kept):
            mark, colour = _MARKS[node.status]
            facts = printable(f"  {node.pattern}  {self._facts(node)}")
            label = printable(f" {node.label}")
            lines.append(Text.assemble("  " * depth, (mark, colour), label, (facts, "dim")))
        if len(rows) > len(lines):
            lines.append(Text(f"and {len(rows) - len(lines)} more", "dim"))
        return Text("\n", no_wrap=True, overflow="ellipsis").join(lines)

    def _facts(self, node: Node) -> str:
        seconds = ((node.ended_at or self._now()) - node.started_at).total_seconds()
        facts = f"{seconds:.1f} s, {node.input_tokens:,} tokens in, {node.output_tokens:,} out"
        match node.status:
            case "running":
                return f"{facts}  {self._doing.get(node.place, '')}"
            case "finished":
                return f"{facts}  → {brief(node.key, 40)}"
        return f"{facts}  {brief(node.value)}"
