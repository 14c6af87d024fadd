"""Reads a channel's memory: its window, its facts, and the records that a search finds."""

import json
from collections.abc import Callable, Collection, Sequence, Set
from contextlib import AbstractContextManager
from datetime import datetime, timedelta
from functools import lru_cache
from typing import Any, Protocol

from pydantic_core import from_json
from sqlalchemy import Connection, bindparam, select, tuple_, union

from tamago.application.memory.access import Match, Recollection, Similar
from tamago.application.memory.recall import MOST_RELATED
from tamago.domain.memory.facts import Fact
from tamago.domain.memory.records import (
    ANCESTOR_LEVELS,
    BUSY_GAP,
    LATEST_JOBS,
    OWN_FIRINGS,
    Memory,
    MemoryRecord,
    Recall,
    latest_count,
    turns_since_cut,
)
from tamago.domain.memory.summaries import Thread
from tamago.projections.memory.facts import FACTS, facts_of, facts_table
from tamago.projections.memory.fold import MEMORY
from tamago.projections.memory.search import Search
from tamago.projections.memory.shown import SHOWN
from tamago.projections.memory.summaries import SUMMARIES, thread_of
from tamago.projections.memory.tables import (
    JOBS_THAT_SPOKE,
    WHOLE,
    ChannelState,
    channels,
    record_of,
    records,
)
from tamago.projections.prepared import Prepared
from tamago.projections.projection import Projection, among

_c = records.c
_RECORDS = select(
    _c.id, _c.at, _c.position, _c.parents, _c.input, _c.output, _c.compacted_actions, _c.slot
).where(_c.in_channel == bindparam("channel"))
_NEWEST = _RECORDS.order_by(_c.at.desc(), _c.position.desc()).limit(bindparam("most"))
_PRESENT = tuple_(_c.at, _c.position) > tuple_(bindparam("floor_at"), bindparam("floor"))
_LATEST = Prepared(_NEWEST.where(_PRESENT, _c.schedule == "", ~_c.hidden))
_LATEST_JOBS = Prepared(_NEWEST.where(_PRESENT, JOBS_THAT_SPOKE))
_FIRINGS = _NEWEST.where(_c.schedule == bindparam("schedule"), ~_c.hidden | _c.silent)
_BY_ID = Prepared(_RECORDS.where(_c.id == bindparam("id"), ~_c.hidden))
_BELOW = Prepared(
    union(
        *(
            select(column).where(column.between(bindparam("first"), bindparam("last")))
            for column in (channels.c.channel, facts_table.c.channel)
        )
    )
)


class Tables(Protocol):
    """Where the memory tables are: in the database, or in a scratch copy."""

    def reading(self, *needed: Projection) -> AbstractContextManager[Connection]: ...


class Memories:
    """`scope` gives the channels whose facts and records a chat reads. By default it is alone."""

    def __init__(
        self, database: Tables, scope: Callable[[str], Set[str]] = lambda channel: {channel}
    ) -> None:
        self._database, self.scope = database, scope

    def threads(self, chat: str) -> list[str]:
        """Gives the channels below a chat that hold a record or a fact."""
        with self._database.reading(MEMORY, FACTS) as connection:
            return _BELOW.values(connection, first=f"{chat}/", last=f"{chat}/~")

    def state(self, channel: str) -> ChannelState:
        with self._database.reading(MEMORY) as connection:
            return ChannelState.of(connection, channel)

    def recollect(
        self,
        channel: str,
        asked: Recall,
        now: datetime,
        guest: bool = False,
        cache_lifetime: timedelta = BUSY_GAP,
    ) -> Recollection:
        scope = self.scope(channel)
        with self._database.reading(MEMORY, FACTS, SUMMARIES) as connection:
            state = ChannelState.of(connection, channel)
            stretch = state.stretch_at(now, cache_lifetime)
            expired, state.stretch = stretch < state.stretch, stretch
            thread = thread_of(connection, state, guest) if asked.summary else Thread()
            window, since_cut = _window(connection, state, asked, thread.held)
            related = []
            states = [state, *ChannelState.of_all(connection, scope - {channel})]
            if sum(each.count for each in states) > len(window):
                related = Search(connection, states).related(asked.query, window, MOST_RELATED)
            branches = asked.parent and any(each.id == asked.parent for each in window.values())
            head = asked.parent if branches else state.head
            facts = facts_of(connection, scope)
            shown = tuple(window.values())
            return Recollection(head, shown, related, facts, thread, expired, since_cut)

    def thread(self, channel: str, guest: bool) -> Thread:
        with self._database.reading(MEMORY, SUMMARIES) as connection:
            return thread_of(connection, ChannelState.of(connection, channel), guest)

    def turns(self, channel: str, ids: Sequence[str]) -> list[Memory]:
        """Gives the words of these records, oldest first."""
        query = _RECORDS.where(_c.id.in_(ids)).order_by(_c.at, _c.position)
        with self._database.reading(MEMORY) as connection:
            rows = connection.execute(query, {"channel": channel})
            return [_memory(r.id, r.input, r.output, r.compacted_actions) for r in rows]

    def facts(self, channel: str) -> list[Fact]:
        scope = self.scope(channel)
        with self._database.reading(FACTS) as connection:
            return facts_of(connection, scope)

    def search(
        self,
        query: str,
        scope: Set[str] | None,
        limit: int,
        now: datetime,
        *,
        guest: bool = False,
        similar: Similar | None = None,
    ) -> list[Match]:
        with self._database.reading(MEMORY, SHOWN) as connection:
            states = None if scope is None else ChannelState.of_all(connection, scope)
            return Search(connection, states).best(query, limit, now, guest=guest, similar=similar)

    def last(self, channel: str) -> MemoryRecord | None:
        """The present conversation's latest record that is neither undone nor a silent job's."""
        with self._database.reading(MEMORY) as connection:
            return ChannelState.of(connection, channel).latest(connection, ~_c.undone & ~_c.silent)

    def resembling(self, imported: Collection[MemoryRecord]) -> list[MemoryRecord]:
        """Every record that one of these could repeat."""
        asked = {
            "ids": json.dumps([each.id for each in imported]),
            "channels": json.dumps(list({each.in_channel for each in imported if not each.id})),
        }
        alike = WHOLE.where(among(_c.id, "ids") | among(_c.in_channel, "channels"))
        with self._database.reading(MEMORY) as connection:
            return [record_of(row) for row in connection.execute(alike, asked)]


def _window(
    connection: Connection, state: ChannelState, asked: Recall, least: int
) -> tuple[dict[int, Memory], set[str]]:
    """Gives the window by slot, oldest first, and the ids that have joined it since its last cut.

    It has at `least` so many of the latest records.
    """
    count = latest_count(state.stretch)
    # In a line of turns the ancestors are simply the next oldest, so one query has all.
    rows = _LATEST.rows(connection, **vars(state), most=max(count + ANCESTOR_LEVELS, least))
    loaded = {row[0]: row for row in rows}
    # Jobs that are older than all of people's turns in a full window have left it with them.
    oldest = list(loaded.values())[-1].at if len(loaded) > count else state.floor_at
    held, chosen = list(loaded)[:least], set[str]()
    since_cut = set(list(loaded)[: turns_since_cut(state.stretch)])
    level = {*list(loaded)[:count], asked.parent, state.head} - {""}
    for _ in range(ANCESTOR_LEVELS + 1):
        for missing in level - loaded.keys():
            rows = _BY_ID.rows(connection, id=missing, channel=state.channel)
            loaded.update((row[0], row) for row in rows)
        level &= loaded.keys()
        chosen |= level
        level = {up for id_ in level for up in from_json(loaded[id_][3])} - chosen
    jobs = _jobs(connection, state, asked.schedule, oldest)
    ordered = sorted(
        (jobs | {id_: loaded[id_] for id_ in (*chosen, *held)}).values(),
        key=lambda row: (row[1], row[2]),
    )
    window = {
        slot: _memory(id_, said, reply, actions)
        for id_, _, _, _, said, reply, actions, slot in ordered
    }
    return window, since_cut


def _jobs(
    connection: Connection, state: ChannelState, schedule: str, since: int
) -> dict[str, Sequence[Any]]:
    """Gives by id what jobs have said lately, and for a job what its schedule found before."""
    latest = _LATEST_JOBS.rows(connection, **vars(state), most=LATEST_JOBS)
    rows = [row for row in latest if row.at >= since]
    if schedule:
        own = {"channel": state.channel, "schedule": schedule}
        rows += connection.execute(_FIRINGS, own | {"most": OWN_FIRINGS})
        rows += connection.execute(_FIRINGS.where(~_c.silent), own | {"most": 1})
    return {row.id: row for row in rows}


@lru_cache(maxsize=256)
def _memory(id_: str, said: str, reply: str, actions: str) -> Memory:
    """The same object from turn to turn, which those who store and compare it know at a glance."""
    return Memory(id=id_, input=said, output=reply, actions=json.loads(actions))
