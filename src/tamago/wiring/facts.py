"""The commands and the tool that keep, list and drop lasting facts."""

from functools import partial

from tamago.app import App
from tamago.application.chat.commands import ChatCommand
from tamago.application.engine.run import Run
from tamago.application.tools.tool import Parameters, TypedTool
from tamago.domain.errors import UsageError
from tamago.domain.memory.facts import Fact, FactDropped, keep, named
from tamago.domain.memory.records import MemoriesQuoted
from tamago.projections.memory.facts import FACTS
from tamago.projections.memory.reading import Memories


class _Fact(Parameters):
    fact: str
    drop: bool = False


def install(app: App) -> None:
    app.database.projections.append(FACTS)
    tool = TypedTool(
        "remember",
        "Keep a lasting fact about the user, or drop one.",
        _Fact,
        lambda asked, run: (_drop if asked.drop else _keep)(app, asked.fact, run),
    )
    app.toolbox.add(tool.name, tool)
    app.commands.add(
        ChatCommand("remember", "Keep a lasting fact", partial(_keep, app), "FACT"),
        ChatCommand("facts", "List the facts, or drop one", partial(_list, app), "[drop N]"),
    )


async def _facts(app: App, run: Run) -> list[Fact]:
    return await app.store.do(lambda: Memories(app.database).facts(run.channel))


async def _keep(app: App, text: str, run: Run) -> str:
    kept = keep(await _facts(app, run), text)
    if kept is None:
        return "I already remember that."
    run.record(kept)
    return "I will remember that. `,facts` lists what I keep."


async def _drop(app: App, name: str, run: Run) -> str:
    fact = named(await _facts(app, run), name)
    run.record(FactDropped(run=fact.run, version=fact.version))
    run.record(MemoriesQuoted(ids=(fact.run,)))
    return f"Dropped: {fact.text}"


async def _list(app: App, argument: str, run: Run) -> str:
    verb, _, name = argument.strip().partition(" ")
    if verb.lower() == "drop":
        return await _drop(app, name, run)
    if verb.lower() not in ("", "list"):
        raise UsageError("Use `,facts` to list the facts, and `,facts drop N` to drop one.")
    facts = await _facts(app, run)
    if not facts:
        return "This chat has no facts. `,remember FACT` keeps one."
    run.record(MemoriesQuoted(ids=tuple(fact.run for fact in facts)))
    lines = [f"{number}. {fact.text}" for number, fact in enumerate(facts, 1)]
    return "\n".join([*lines, "", "`,facts drop N` drops one."])
