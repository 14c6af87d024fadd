"""Reads a channel's memory: its window, its facts, and the records that a search finds."""

import json
from collections.abc import Collection
from datetime import datetime
from functools import lru_cache

from sqlalchemy import Connection

from tamago.application.recall import MOST_RELATED, Recollection
from tamago.domain.assistant.facts import Fact
from tamago.domain.memory import ANCESTOR_LEVELS, Memory, MemoryRecord, Recall, latest_count
from tamago.projections.database import Database, driver
from tamago.projections.facts import facts_of
from tamago.projections.records import CURRENT, NEWEST_FIRST, Place, records
from tamago.projections.search import FIELDS, Search, record_of

__all__ = ["Memories", "records"]

_VISIBLE = (
    "SELECT id, at, position, parents, input, output, compacted_actions, slot"
    " FROM memory_records WHERE NOT hidden"
)
_LATEST = f"{_VISIBLE} AND {CURRENT} {NEWEST_FIRST} LIMIT ?"
_BY_ID = f"{_VISIBLE} AND id = ? AND +in_channel = ?"


class Memories:
    def __init__(self, database: Database) -> None:
        self._database = database

    def place(self, channel: str) -> Place:
        with self._database.reading() as connection:
            return Place.of(connection, channel)

    def recollect(self, channel: str, asked: Recall, now: datetime) -> Recollection:
        with self._database.reading() as connection:
            place = Place.of(connection, channel)
            window = _window(connection, place, asked.parent, now)
            related = []
            if place.count > len(window):
                related = Search(connection, place).related(asked.query, window, MOST_RELATED)
            branches = asked.parent and any(each.id == asked.parent for each in window.values())
            head = asked.parent if branches else place.head
            facts = facts_of(connection, channel)
            return Recollection(head, tuple(window.values()), related, facts)

    def facts(self, channel: str) -> list[Fact]:
        with self._database.reading() as connection:
            return facts_of(connection, channel)

    def search(
        self, query: str, channel: str | None, limit: int, now: datetime
    ) -> list[MemoryRecord]:
        with self._database.reading() as connection:
            place = None if channel is None else Place.of(connection, channel)
            return Search(connection, place).best(query, limit, now)

    def last(self, channel: str) -> MemoryRecord | None:
        """The present conversation's latest record that is not undone. It may be hidden."""
        query = f"SELECT {FIELDS} FROM memory_records WHERE {CURRENT} AND NOT undone {NEWEST_FIRST}"
        with self._database.reading() as connection:
            current = Place.of(connection, channel).current
            row = connection.exec_driver_sql(f"{query} LIMIT 1", current).first()
            return record_of(row) if row else None

    def resembling(self, imported: Collection[MemoryRecord]) -> list[MemoryRecord]:
        """Every record that one of these could repeat."""
        query = (
            f"SELECT {FIELDS} FROM memory_records WHERE id IN (SELECT value FROM json_each(?))"
            " OR in_channel IN (SELECT value FROM json_each(?))"
        )
        ids = json.dumps([record.id for record in imported if record.id])
        channels = json.dumps(list({record.in_channel for record in imported if not record.id}))
        with self._database.reading() as connection:
            return [record_of(row) for row in connection.exec_driver_sql(query, (ids, channels))]


def _window(connection: Connection, place: Place, parent: str, now: datetime) -> dict[int, Memory]:
    """By slot, oldest first."""
    count = latest_count(place.stretch_at(now))
    # In a line of turns the ancestors are simply the next oldest, so one query has all.
    rows = driver(connection).execute(_LATEST, (*place.current, count + ANCESTOR_LEVELS))
    loaded = {row[0]: row for row in rows}
    chosen: set[str] = set()
    level = {*list(loaded)[:count], parent, place.head} - {""}
    for _ in range(ANCESTOR_LEVELS + 1):
        for missing in level - loaded.keys():
            found = connection.exec_driver_sql(_BY_ID, (missing, place.channel))
            loaded.update((row[0], row) for row in found)
        level &= loaded.keys()
        chosen |= level
        level = {up for id_ in level for up in _ids(loaded[id_][3])} - chosen
    ordered = sorted((loaded[id_] for id_ in chosen), key=lambda row: row[1:3])
    return {
        slot: _memory(id_, said, reply, actions)
        for id_, _, _, _, said, reply, actions, slot in ordered
    }


_ids = lru_cache(maxsize=256)(json.loads)


@lru_cache(maxsize=256)
def _memory(id_: str, said: str, reply: str, actions: str) -> Memory:
    """The same object from turn to turn, which those who store and compare it know at a glance."""
    return Memory(id=id_, input=said, output=reply, actions=json.loads(actions))
