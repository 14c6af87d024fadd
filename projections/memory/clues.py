"""Reads from the indexes which utterances and results hold a query's words and dates."""

import json
from collections.abc import Sequence
from datetime import datetime

from pydantic_core import from_json
from sqlalchemy import Connection, func, select, text

from tamago.domain.engine.events import milliseconds
from tamago.domain.memory.periods import periods
from tamago.domain.memory.ranking import Clue, rarity
from tamago.domain.memory.words import Term
from tamago.projections.memory.shown import readable_in
from tamago.projections.memory.tables import CHANNEL_BITS, ChannelState, channels, records
from tamago.projections.prepared import Prepared

MOST_POSTINGS = 10_000
"""What one search reads, shared among its terms. Of a common word it reads the newest uses."""
MOST_TOGETHER = 30

TURN_TERMS, TURN_POSTINGS = 6, 16
"""The search that every turn makes reads this many words, and this many uses of each."""

READ_APART = 4
"""So many channels, those used last, each give their newest uses of a word. The rest are read as
one, since a person may have hundreds of conversations."""

_EVERYWHERE = 0, (1 << 63) - 1, None
_Range = tuple[int, int, str | None]
"""The first and the last slot, and as a JSON list the channels' numbers if not all are meant."""

_POSTINGS = {
    index: Prepared(
        text(f"""
        SELECT (SELECT json_group_array(rowid) FROM (
            SELECT rowid FROM {index} WHERE {index} MATCH asked.value
            AND rowid BETWEEN :first AND :last
            AND (:only IS NULL OR rowid >> {CHANNEL_BITS} IN (SELECT value FROM json_each(:only)))
            ORDER BY rowid DESC LIMIT :most
        )) FROM json_each(:terms) AS asked
    """)
    )
    for index in ("memory_index", "shown_index")
}


class Clues:
    """The clues within the channels whose `states` are given, or else everywhere."""

    def __init__(self, connection: Connection, states: Sequence[ChannelState] | None) -> None:
        self._connection = connection
        self._everywhere = states is None
        if states is None:
            states = [ChannelState(*row) for row in connection.execute(channels.select())]
        self._states = [state for state in states if state.count]
        self.channels = [state.channel for state in self._states]
        self.utterances = 2 * sum(state.count for state in self._states)

    def of_message(self, said: Sequence[Term]) -> list[Clue]:
        """Gives the few clues that a turn can afford, from what was said and not what was shown."""
        found = self._spoken([_any_of(term) for term in said[:TURN_TERMS]], TURN_POSTINGS)
        return [Clue(each, rarity(len(each), self.utterances, TURN_POSTINGS)) for each in found]

    def of_words(self, asked: Sequence[Term], *, guest: bool) -> tuple[list[Clue], list[Clue]]:
        """Gives each word's clue among the utterances, and among the results of tools."""
        most = MOST_POSTINGS // max(len(asked), 4)
        expressions = [_any_of(term) for term in asked]
        said, shown = self._spoken(expressions, most), self._shown(expressions, most // 4, guest)
        # A word that many documents repeat is no less telling where somebody said it.
        weights = [rarity(len(each), self.utterances, most) for each in said]
        lesser = [
            min(weight, rarity(len(each), self.utterances, most // 4))
            for weight, each in zip(weights, shown, strict=True)
        ]
        if 1 < len(asked) <= 4 and all(said) and any(len(each) >= most for each in said):
            # Common words may meet only in an old record, past the part that was read of each.
            [together] = self._spoken([" AND ".join(expressions)], MOST_TOGETHER)
            said = [each | together for each in said]
        return list(map(Clue, said, weights)), list(map(Clue, shown, lesser))

    def of_dates(self, query: str, now: datetime) -> list[Clue]:
        most, c = MOST_POSTINGS // 16, records.c
        last_at = max(0, *(state.last_at for state in self._states))
        latest = datetime.fromtimestamp(last_at / 1000, now.tzinfo)
        ahead, latest = latest > now, min(latest, now)
        scope = select(channels.c.channel) if self._everywhere else self.channels
        clues = []
        for start, end in periods(query, now, latest):
            within = c.at >= milliseconds(start), c.at < milliseconds(end)
            if ahead:
                # A clock once ran ahead, and `at` has waited there since. The timestamps have not.
                made = func.julianday(c.timestamp)
                first, last = func.julianday(start.isoformat()), func.julianday(end.isoformat())
                within = made >= first, made < last
            slots = select(c.slot).where(c.in_channel.in_(scope), *within).limit(most)
            holders = {slot + side for slot in self._connection.scalars(slots) for side in (0, 1)}
            clues.append(Clue(holders, rarity(len(holders), self.utterances, 2 * most)))
        return clues

    def _spoken(self, expressions: Sequence[str], most: int) -> list[set[int]]:
        ranges = [_EVERYWHERE] if self._everywhere else _ranges(self._states)
        return self._holders("memory_index", expressions, ranges, most)

    def _shown(self, expressions: Sequence[str], most: int, guest: bool) -> list[set[int]]:
        if guest or not self._everywhere:
            readable = readable_in(self.channels, guest=guest)
            expressions = [f"{each} AND {readable}" for each in expressions]
        return self._holders("shown_index", expressions, [_EVERYWHERE], most)

    def _holders(
        self, index: str, expressions: Sequence[str], ranges: Sequence[_Range], most: int
    ) -> list[set[int]]:
        holders = [set[int]() for _ in expressions]
        for first, last, only in ranges:
            asked = {"terms": json.dumps(expressions), "first": first, "last": last, "most": most}
            lists = _POSTINGS[index].rows(self._connection, **asked, only=only)
            for held, (more,) in zip(holders, lists, strict=True):
                held.update(from_json(more))
        return holders


def _ranges(states: Sequence[ChannelState]) -> list[_Range]:
    slots = [state.slot for state in sorted(states, key=lambda state: -state.last_at)]
    apart, rest = slots[:READ_APART], slots[READ_APART:]
    ranges: list[_Range] = [(_first_slot(slot), slot + 1, None) for slot in apart]
    if rest:
        numbers = json.dumps([slot >> CHANNEL_BITS for slot in rest])
        ranges.append((_first_slot(min(rest)), max(rest) + 1, numbers))
    return ranges


def _first_slot(slot: int) -> int:
    return slot >> CHANNEL_BITS << CHANNEL_BITS


def _any_of(term: Term) -> str:
    # A word holds no ASCII punctuation, so it cannot leave its quotes.
    return "(" + " OR ".join(f'"{form}"' for form in term) + ")"
