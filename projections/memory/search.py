"""Finds records by their words and dates. However long the history, it reads a bounded part."""

import json
from collections.abc import Collection, Sequence
from datetime import datetime

from pydantic_core import from_json
from sqlalchemy import Connection, bindparam, func, select, text

from tamago.domain.engine.events import milliseconds
from tamago.domain.memory.periods import periods
from tamago.domain.memory.ranking import Clue, Fit, ranked, relevant, slot_of
from tamago.domain.memory.records import MemoryRecord
from tamago.domain.memory.words import Term, sought, telling, terms
from tamago.projections.memory.tables import (
    CHANNEL_BITS,
    WHOLE,
    ChannelState,
    channels,
    record_of,
    records,
)

MOST_TERMS = 16
MOST_POSTINGS = 10_000
"""What one search reads, shared among its terms. Of a common word it reads the newest uses."""
SEEDS = 30

TURN_TERMS, TURN_POSTINGS = 6, 16
"""The search that every turn makes reads this many words, and this many uses of each."""

_c = records.c
_AT_SLOTS = WHOLE.add_columns(_c.slot).where(_c.slot.in_(bindparam("slots")), ~_c.hidden)
_POSTINGS = text("""
    SELECT (SELECT json_group_array(rowid) FROM (
        SELECT rowid FROM memory_index WHERE memory_index MATCH asked.value
        AND rowid BETWEEN :first AND :last ORDER BY rowid DESC LIMIT :most
    )) FROM json_each(:terms) AS asked
""")


class Search:
    """Within the channels whose `states` are given, or else everywhere."""

    def __init__(self, connection: Connection, states: Sequence[ChannelState] | None) -> None:
        self._connection = connection
        if states is None:
            self._ranges = [(0, (1 << 63) - 1)]
            states = [ChannelState(*row) for row in connection.execute(channels.select())]
        else:
            self._ranges = [(s.slot >> CHANNEL_BITS << CHANNEL_BITS, s.slot + 1) for s in states]
        self._channels = [state.channel for state in states]
        self._last_at = max((state.last_at for state in states), default=0)
        self._utterances = 2 * sum(state.count for state in states)

    def best(self, query: str, limit: int, now: datetime) -> list[MemoryRecord]:
        asked = terms(sought(query))[:MOST_TERMS]
        if not asked or not self._utterances:
            return []
        clues = self._word_clues(asked) + self._date_clues(query, now)
        scores = ranked(clues, SEEDS + limit)
        likeliest = list(dict.fromkeys(map(slot_of, scores)))[: SEEDS + limit]
        fit = Fit(query)

        def worth(found: tuple[int, MemoryRecord]) -> tuple[float, str, int]:
            slot, record = found
            said = scores.get(slot, 0) * fit(record.input)
            replied = scores.get(slot + 1, 0) * fit(record.output)
            return max(said, replied), record.timestamp, slot

        found = sorted(self._records(likeliest).items(), key=worth, reverse=True)
        return [record for _, record in found[:limit]]

    def related(self, message: str, shown: Collection[int], limit: int) -> list[MemoryRecord]:
        """Only records that surely bear on the message, apart from the slots already `shown`."""
        said = terms(telling(message))
        if not said:
            return []
        clues = self._clues([_any_of(term) for term in said[:TURN_TERMS]], TURN_POSTINGS)
        slots = [slot for slot in relevant(clues, len(said)) if slot not in shown][: 2 * limit]
        found = self._records(slots) if slots else {}
        return [found[slot] for slot in slots if slot in found][:limit]

    def _word_clues(self, asked: Sequence[Term]) -> list[Clue]:
        most = MOST_POSTINGS // max(len(asked), 4)
        expressions = [_any_of(term) for term in asked]
        clues = self._clues(expressions, most)
        cut = [clue for clue in clues if len(clue.holders) == most]
        if 1 < len(asked) <= 4 and cut and all(clue.holders for clue in clues):
            # Common words may meet only in an old record, past the part that was read of each.
            [together] = self._clues([" AND ".join(expressions)], SEEDS)
            for index, clue in enumerate(clues):
                clues[index] = Clue(sorted({*clue.holders, *together.holders}), clue.weight)
        return clues

    def _clues(self, expressions: list[str], most: int) -> list[Clue]:
        holders: list[list[int]] = [[] for _ in expressions]
        for first, last in self._ranges:
            asked = {"terms": json.dumps(expressions), "first": first, "last": last, "most": most}
            for held, (more,) in zip(holders, self._connection.execute(_POSTINGS, asked)):  # noqa: B905
                held += from_json(more)
        return [Clue.of(held, self._utterances, most) for held in holders]

    def _date_clues(self, query: str, now: datetime) -> list[Clue]:
        most = MOST_POSTINGS // 16
        latest = datetime.fromtimestamp(max(self._last_at, 0) / 1000, now.tzinfo)
        ahead, latest = latest > now, min(latest, now)
        clues = []
        for start, end in periods(query, now, latest):
            within = _c.at >= milliseconds(start), _c.at < milliseconds(end)
            if ahead:
                # A clock once ran ahead, and `at` has waited there since. The timestamps have not.
                made = func.julianday(_c.timestamp)
                first, last = func.julianday(start.isoformat()), func.julianday(end.isoformat())
                within = made >= first, made < last
            slots = select(_c.slot).where(_c.in_channel.in_(self._channels), *within).limit(most)
            holders = [slot + side for slot in self._connection.scalars(slots) for side in (0, 1)]
            clues.append(Clue.of(holders, self._utterances, 2 * most))
        return clues

    def _records(self, slots: list[int]) -> dict[int, MemoryRecord]:
        rows = self._connection.execute(_AT_SLOTS, {"slots": slots})
        return {row[-1]: record_of(row) for row in rows}


def _any_of(term: Term) -> str:
    # A word holds no ASCII punctuation, so it cannot leave its quotes.
    return "(" + " OR ".join(f'"{form}"' for form in term) + ")"
