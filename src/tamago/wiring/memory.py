"""Wires the memory DAG, with its search, facts and import."""

from collections.abc import Iterable
from functools import partial

from tamago.adapters.providers.presets import cache_lifetime
from tamago.app import App
from tamago.application.chat.commands import ChatCommand
from tamago.application.memory.access import MemoryAccess
from tamago.application.memory.facts import Facts, RememberCall
from tamago.application.memory.importer import import_text
from tamago.application.memory.recall import recall
from tamago.application.memory.reopening import Reopen
from tamago.application.memory.search import MemorySearch, Query
from tamago.application.tools.tool import TypedTool, to_everyone
from tamago.domain.agent.stubs import REOPEN
from tamago.domain.memory.importing import read_lines
from tamago.domain.memory.records import FoundRecord, Recall
from tamago.projections.memory import scratch
from tamago.projections.memory.reading import Memories
from tamago.projections.memory.transcripts import TRANSCRIPTS, Transcripts


def install(app: App) -> None:
    app.database.projections += [*scratch.PROJECTIONS, TRANSCRIPTS]
    access = memory_access(app)
    search = MemorySearch(access, app.zone, app.redactor, app.embeddings)
    facts = Facts(access, app.chats.persons.is_private)
    transcripts = Transcripts(app.database, app.log)
    app.runner.performers[Recall] = partial(
        recall, access, transcripts, app.setups.base, app.zone, cache_lifetime
    )
    app.toolbox.add(REOPEN.name, Reopen(app.store, transcripts), to_everyone)
    about = "Search past chats by keywords and dates."
    searcher = TypedTool("search_memory", about, Query, search.use, repeatable=True)
    app.toolbox.add(searcher.name, searcher, to_everyone)
    about = "Keep a lasting fact about the user, replace one or drop one."
    keeper = TypedTool("remember", about, RememberCall, facts.use, facts.risk)
    app.toolbox.add(keeper.name, keeper, facts.open_to)
    app.commands.add(
        ChatCommand("search", "Search this chat's past", search.command, "WORDS", True, "always"),
        ChatCommand("remember", "Keep a lasting fact", facts.keep, "FACT", guests=True),
        ChatCommand(
            "facts",
            "List, drop or correct facts",
            facts.command,
            "[drop N|edit N TEXT]",
            guests=True,
            at_once="bare",
        ),
    )


def memory_access(app: App) -> MemoryAccess:
    persons = app.chats.persons
    live = Memories(app.database, persons.scope)
    return MemoryAccess(app.store, persons, live, scratch.memories_from, scratch.KINDS)


async def search_memory(
    app: App, query: str, channel: str | None = None, limit: int = 10
) -> list[FoundRecord]:
    search = MemorySearch(memory_access(app), app.zone, app.redactor, app.embeddings)
    return await search.records(query, channel, limit)


async def import_memory(app: App, text: Iterable[str]) -> tuple[int, int]:
    parse = partial(read_lines, text, app.zone, app.redactor)
    return await import_text(app.store, app.locks, Memories(app.database).resembling, parse)
