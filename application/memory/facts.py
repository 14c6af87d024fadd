"""Keeps, lists and drops lasting facts: `,remember`, `,facts` and the `remember` tool."""

from dataclasses import dataclass

from tamago.application.engine.run import Run
from tamago.application.memory.access import MemoryAccess
from tamago.application.tools.tool import Parameters
from tamago.domain.errors import UsageError
from tamago.domain.memory.facts import Fact, FactDropped, keep, named
from tamago.domain.memory.records import MemoriesQuoted
from tamago.domain.text import code
from tamago.domain.tools import Risk, ToolReturned

_KNOWN = "I already remember that."


class FactOrder(Parameters):
    fact: str
    drop: bool = False


@dataclass(frozen=True)
class Facts:
    access: MemoryAccess

    def risk(self, order: FactOrder, run: Run) -> Risk:
        action = "drop a fact" if order.drop else "keep a fact"
        return Risk(action=action, subject=order.fact, kind="plant")

    async def use(self, order: FactOrder, run: Run) -> str | ToolReturned:
        """Carries out a call of the tool."""
        if order.drop:
            text = await self.drop(order.fact, run)
            return ToolReturned(text=text, lasting=(f"Dropped the fact {code(order.fact)}.",))
        if (text := await self.keep(order.fact, run)) == _KNOWN:
            return text
        return ToolReturned(text=text, lasting=(f"Kept the fact {code(order.fact)}.",))

    async def keep(self, text: str, run: Run) -> str:
        kept = keep(await self._known(run), text)
        if kept is None:
            return _KNOWN
        run.record(kept)
        return "I will remember that. `,facts` lists what I keep."

    async def drop(self, name: str, run: Run) -> str:
        fact = named(await self._known(run), name)
        run.record(FactDropped(run=fact.run, version=fact.version))
        run.record(MemoriesQuoted(ids=(fact.run,)))
        return f"Dropped: {fact.text}"

    async def command(self, argument: str, run: Run) -> str:
        """Carries out `,facts`, which lists the facts or drops one."""
        verb, _, name = argument.strip().partition(" ")
        if verb.lower() == "drop":
            return await self.drop(name, run)
        if verb.lower() not in ("", "list"):
            raise UsageError("Use `,facts` to list the facts, and `,facts drop N` to drop one.")
        facts = await self._known(run)
        if not facts:
            return "This chat has no facts. `,remember FACT` keeps one."
        run.record(MemoriesQuoted(ids=tuple(fact.run for fact in facts)))
        lines = [f"{number}. {fact.text}" for number, fact in enumerate(facts, 1)]
        return "\n".join([*lines, "", "`,facts drop N` drops one."])

    async def _known(self, run: Run) -> list[Fact]:
        return await self.access.read(run, lambda memories: memories.facts(run.channel))
