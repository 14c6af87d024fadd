"""Finds records by their words and dates. However long the history, it reads a bounded part."""

import json
from collections.abc import Collection, Sequence
from datetime import datetime

from sqlalchemy import Connection

from tamago.domain.assistant.periods import periods
from tamago.domain.assistant.ranking import Clue, Fit, ranked, relevant, slot_of
from tamago.domain.assistant.words import Term, telling, terms, words
from tamago.domain.memory import MemoryRecord
from tamago.projections.database import driver
from tamago.projections.records import CHANNEL_BITS, Place, milliseconds

MOST_TERMS = 16
MOST_POSTINGS = 10_000
"""What one search reads, shared among its terms. Of a common word it reads the newest uses."""
SEEDS = 30

TURN_TERMS, TURN_POSTINGS = 6, 16
"""The search that every turn makes reads this many words, and this many uses of each."""

FIELDS = ", ".join(MemoryRecord.model_fields)

_POSTINGS = """
    SELECT (SELECT json_group_array(rowid) FROM (
        SELECT rowid FROM memory_index WHERE memory_index MATCH asked.value
        AND rowid BETWEEN ?2 AND ?3 ORDER BY rowid DESC LIMIT ?4
    )) FROM json_each(?1) AS asked
"""
_AT_SLOTS = f"""
    SELECT {FIELDS}, slot FROM memory_records
    WHERE slot IN (SELECT value FROM json_each(?)) AND NOT hidden
"""


def record_of(row: Sequence[str]) -> MemoryRecord:
    lists = ("parents", "children", "compacted_actions")
    fields = zip(MemoryRecord.model_fields, row, strict=False)
    return MemoryRecord.model_validate({k: json.loads(v) if k in lists else v for k, v in fields})


class Search:
    """Within one channel's `place`, or else everywhere."""

    def __init__(self, connection: Connection, place: Place | None) -> None:
        self._run = driver(connection).execute
        self._channel = place.channel if place else None
        if place:
            self._range = place.slot >> CHANNEL_BITS << CHANNEL_BITS, place.slot + 1
            count, self._last_at = place.count, place.last_at
        else:
            self._range = 0, (1 << 63) - 1
            count, self._last_at = self._run(
                "SELECT sum(count), max(last_at) FROM channels"
            ).fetchone()
        self._utterances = 2 * (count or 0)

    def best(self, query: str, limit: int, now: datetime) -> list[MemoryRecord]:
        asked = terms(telling(query) or words(query))[:MOST_TERMS]
        if not asked or not self._utterances:
            return []
        clues = self._word_clues(asked) + self._date_clues(query, now)
        scores = ranked(clues, SEEDS + limit)
        likeliest = list(dict.fromkeys(map(slot_of, scores)))[: SEEDS + limit]
        fit = Fit(query)

        def worth(found: tuple[int, MemoryRecord]) -> tuple[float, str, int]:
            slot, record = found
            said = scores.get(slot, 0) * fit(record.input)
            return max(said, scores.get(slot + 1, 0) * fit(record.output)), record.timestamp, slot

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
        lists = self._run(_POSTINGS, (json.dumps(expressions), *self._range, most))
        return [Clue.of(json.loads(each), self._utterances, most) for (each,) in lists]

    def _date_clues(self, query: str, now: datetime) -> list[Clue]:
        most = MOST_POSTINGS // 16
        within = (
            "SELECT slot FROM memory_records WHERE at >= ?2 AND at < ?3 AND in_channel IN"
            " (SELECT channel FROM channels WHERE channel = coalesce(?1, channel)) LIMIT ?4"
        )
        latest = datetime.fromtimestamp(max(self._last_at, 0) / 1000, now.tzinfo)
        clues = []
        for period in periods(query, now, latest):
            slots = self._run(within, (self._channel, *map(milliseconds, period), most))
            holders = [slot + side for (slot,) in slots for side in (0, 1)]
            clues.append(Clue.of(holders, self._utterances, 2 * most))
        return clues

    def _records(self, slots: list[int]) -> dict[int, MemoryRecord]:
        return {row[-1]: record_of(row) for row in self._run(_AT_SLOTS, (json.dumps(slots),))}


def _any_of(term: Term) -> str:
    # A word holds no ASCII punctuation, so it cannot leave its quotes.
    return "(" + " OR ".join(f'"{form}"' for form in term) + ")"
