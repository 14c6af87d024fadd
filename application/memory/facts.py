"""Keeps, lists, corrects and drops lasting facts: `,remember`, `,facts` and `remember`."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tamago.application.engine.run import Origin, Run
from tamago.application.memory.access import MemoryAccess
from tamago.application.tools.tool import Parameters
from tamago.domain.errors import UsageError
from tamago.domain.memory.facts import Fact, FactDropped, alike, distinct, keep, named
from tamago.domain.memory.records import MemoriesQuoted
from tamago.domain.text import code
from tamago.domain.tools import Risk, ToolReturned

_KNOWN = "I already remember that."
_USAGE = "`,facts drop N` drops one, and `,facts edit N TEXT` corrects one."


class RememberCall(Parameters):
    fact: str
    drop: bool = False
    replaces: str = ""


@dataclass(eq=False, repr=False)
class Facts:
    """Keeps and drops facts. A person's private chats share theirs, and a group has its own."""

    access: MemoryAccess
    is_private: Callable[[str], bool]

    def open_to(self, origin: Origin) -> bool:
        """Tells whether a run may use facts. They enter the prompt, so no guest in a group may."""
        return not origin.started.guest or self.is_private(origin.channel)

    def risk(self, order: RememberCall, run: Run) -> Risk | None:
        if run.started.guest:
            # A guest can give no approval, and has no tool that a planted fact could misuse.
            return None
        action = "drop a fact" if order.drop else "keep a fact"
        instead = f"\nIn place of: {order.replaces}" if order.replaces and not order.drop else ""
        return Risk(action=action, subject=order.fact + instead, kind="plant")

    async def use(self, order: RememberCall, run: Run) -> str | ToolReturned:
        """Carries out a call of the tool."""
        if order.drop:
            text = await self._drop(order.fact, run)
            return ToolReturned(text=text, lasting=(f"Dropped the fact {code(order.fact)}.",))
        if order.replaces:
            text = await self._correct(order.replaces, order.fact, run)
            line = f"Kept the fact {code(order.fact)} in place of {code(order.replaces)}."
            return ToolReturned(text=text, lasting=(line,))
        if (text := await self.keep(order.fact, run)) == _KNOWN:
            return text
        return ToolReturned(text=text, lasting=(f"Kept the fact {code(order.fact)}.",))

    async def keep(self, text: str, run: Run) -> str:
        kept = keep(distinct(await self._known(run)), text)
        if kept is None:
            return _KNOWN
        run.record(kept)
        return "I will remember that. `,facts` lists what I keep."

    async def command(self, argument: str, run: Run) -> str:
        """Carries out `,facts`, which lists the facts, or drops or corrects one."""
        match argument.split():
            case []:
                return await self._list(run)
            case [verb] if verb.lower() == "list":
                return await self._list(run)
            case [verb, *name] if verb.lower() == "drop":
                return await self._drop(" ".join(name), run)
            case [verb, name, *text] if text and verb.lower() in ("edit", "correct", "replace"):
                return await self._correct(name, " ".join(text), run)
        raise UsageError(f"`,facts` lists the facts. {_USAGE}")

    async def _list(self, run: Run) -> str:
        if not (facts := distinct(await self._known(run))):
            return "This chat has no facts. `,remember FACT` keeps one."
        run.record(MemoriesQuoted(ids=tuple(fact.run for fact in facts)))
        lines = "\n".join(f"{number}. {fact.text}" for number, fact in enumerate(facts, 1))
        turns = ", ".join(f"{number} `{fact.run}`" for number, fact in enumerate(facts, 1))
        return f"{lines}\n\nThe turns that they came from: {turns}.\n\n{_USAGE}"

    async def _drop(self, name: str, run: Run) -> str:
        known = await self._known(run)
        old = named(distinct(known), name)
        _record_drop(alike(known, old.text), run)
        return f"Dropped: {old.text}"

    async def _correct(self, name: str, text: str, run: Run) -> str:
        known = await self._known(run)
        old = named(distinct(known), name)
        # The new text is checked first, so that a refusal loses nothing.
        replaced = alike(known, old.text)
        kept = keep([fact for fact in alike(known, text) if fact not in replaced], text)
        _record_drop(replaced, run)
        if kept:
            run.record(kept)
        return f"Corrected. It was: {old.text}"

    async def _known(self, run: Run) -> list[Fact]:
        if not self.open_to(run.origin):
            raise UsageError("Only an owner can see or change the facts of this chat.")
        return await self.access.read(run, lambda memories: memories.facts(run.channel))


def _record_drop(facts: Sequence[Fact], run: Run) -> None:
    for fact in facts:
        run.record(FactDropped(run=fact.run, version=fact.version))
    run.record(MemoriesQuoted(ids=tuple(fact.run for fact in facts)))
