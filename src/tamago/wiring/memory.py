"""Wires the memory DAG, with its search, import and undo."""

import asyncio
from collections.abc import Iterable
from functools import partial

from tamago.app import App
from tamago.application.chat.commands import ChatCommand
from tamago.application.engine.run import Run
from tamago.application.memory.importer import import_lines
from tamago.application.memory.recall import glimpse, recall
from tamago.application.memory.undo import Undoing
from tamago.application.tools.tool import Parameters, TypedTool, to_everyone
from tamago.domain.errors import UsageError
from tamago.domain.memory.importing import read_lines
from tamago.domain.memory.records import MemoriesQuoted, MemoryRecord, Recall
from tamago.projections.memory.fold import MEMORY
from tamago.projections.memory.reading import Memories
from tamago.wiring import facts, workspace

MOST_RESULTS = 1000


class _Query(Parameters):
    query: str


def install(app: App) -> None:
    app.database.projections.append(MEMORY)
    memories = Memories(app.database)
    app.runner.performers[Recall] = partial(recall, app.store, memories, app.zone)
    tool = TypedTool(
        "search_memory",
        "Search this chat's past by keywords and dates.",
        _Query,
        lambda asked, run: _search(app, 10, asked.query, run),
        repeatable=True,
    )
    app.toolbox.add(tool.name, tool, to_everyone)
    undoing = Undoing(app.store, memories.last, partial(workspace.files, app))
    app.commands.add(
        ChatCommand("search", "Search this chat's past", partial(_search, app, 5), "WORDS", True),
        ChatCommand("undo", "Take back the last turn", undoing.undo, guests=True),
        ChatCommand("retry", "Undo the last turn and redo it", undoing.retry, guests=True),
    )
    facts.install(app)


async def search_memory(
    app: App, query: str, channel: str | None = None, limit: int = 10
) -> list[MemoryRecord]:
    """The best records first, from one channel or from all."""
    if not 0 <= limit <= MOST_RESULTS:
        raise UsageError(f"The limit must lie between 0 and {MOST_RESULTS:,}.")
    now, clean = app.clock.now().astimezone(app.zone), app.redactor.value
    search = Memories(app.database).search
    return await app.store.do(lambda: search(clean(query), clean(channel), limit, now))


async def import_memory(app: App, text: Iterable[str]) -> tuple[int, int]:
    """Imports nothing unless every line is right. Gives how many were new, and how many known."""
    lines = await asyncio.to_thread(read_lines, text, app.zone, app.redactor)
    new = await import_lines(app.store, app.locks, Memories(app.database).resembling, lines)
    return new, len(lines) - new


async def _search(app: App, limit: int, query: str, run: Run) -> str:
    if not query.strip():
        raise UsageError("Say what to look for, as in `,search dentist`.")
    records = await search_memory(app, query, run.channel, limit)
    if not records:
        return "Nothing in this chat's memory matches."
    run.record(MemoriesQuoted(ids=tuple(record.id for record in records)))
    found = (glimpse(record, query, app.zone) for record in records)
    return "\n\n".join(f"[{memory.day}] {memory.input}\n→ {memory.output}" for memory in found)
