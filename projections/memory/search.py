"""Finds records by their words and dates. However long the history, it reads a bounded part."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime

from sqlalchemy import Connection, bindparam, func, select, text

from tamago.application.memory.access import Match, ResultPlace, Similar
from tamago.domain.memory import ranking
from tamago.domain.memory.blending import EXAMPLES, blended
from tamago.domain.memory.ranking import Clue, Utterance, brevity, highest, slot_of, totals
from tamago.domain.memory.records import MemoryRecord
from tamago.domain.memory.relevance import relevant, subjects
from tamago.domain.memory.words import sought, terms, words
from tamago.projections.memory.clues import Clues
from tamago.projections.memory.shown import results
from tamago.projections.memory.tables import WHOLE, ChannelState, record_of, records
from tamago.projections.prepared import Prepared

MOST_TERMS = 24
CANDIDATES = 100
"""The inputs, the outputs and the results that are weighed by their length, of each kind."""
SEEDS, AROUND = 30, 4
"""The best utterances are scored along with this many records on either side."""
AROUND_PASTED = 1
"""The same for a query with more words than are used. It is a pasted text, and no question that
the records nearby could answer."""

USUAL_RESULT, RESULT_SHARE = 4000, 0.5
"""A tool's result is long by nature, and tells less than what was said."""

_c = records.c
_LISTED = select(func.json_each(bindparam("keys")).table_valued("value"))
_AT_SLOTS = Prepared(WHOLE.add_columns(_c.slot).where(_c.slot.in_(_LISTED), ~_c.hidden))
_SLOTS_OF = select(_c.position, _c.slot, _c.in_channel).where(_c.position.in_(_LISTED), ~_c.hidden)
_RESULTS = (
    select(results, _c.slot, _c.position.label("record"))
    .join(records, _c.id == results.c.run)
    .where(results.c.number.in_(_LISTED), ~_c.hidden)
)
_SIZES = select(_c.slot, func.length(_c.input), func.length(_c.output)).where(
    _c.slot.in_(_LISTED), ~_c.hidden
)
_UTTERANCES = text("""
    SELECT slot, position, length(input), substr(input, 1, 48), substr(input, -1),
        length(output), substr(output, 1, 48), substr(output, -1)
    FROM memory_records WHERE slot IN (SELECT value FROM json_each(:keys)) AND NOT hidden
    ORDER BY slot
""")


class Search:
    """One search, within the channels whose `states` are given, or else everywhere."""

    def __init__(self, connection: Connection, states: Sequence[ChannelState] | None) -> None:
        self._connection = connection
        self._clues = Clues(connection, states)
        self._positions: dict[int, int] = {}
        """The log position of each record that was looked at, by its slot."""

    def best(
        self, query: str, limit: int, now: datetime, *, guest: bool, similar: Similar | None
    ) -> list[Match]:
        """Gives the best records first. A `guest` finds only what guests' tools showed."""
        every = terms(sought(query))
        asked, around = every[:MOST_TERMS], AROUND if len(every) <= MOST_TERMS else AROUND_PASTED
        if not asked or not self._clues.utterances:
            return []
        said, shown = self._clues.of_words(asked, guest=guest)
        dates = self._clues.of_dates(query, now)
        parts = self._spoken(said, dates, set(words(query)), limit, around)
        places = {}
        for slot, (score, place) in self._shown(shown, limit).items():
            parts[slot].append(score)
            places[slot] = place
        scores = {slot: ranking.combined(each) for slot, each in parts.items()}
        if similar:
            scores = blended(scores, self._by_meaning(similar, highest(scores, EXAMPLES)))
        slots = highest(scores, limit)
        found = self._records(slots)
        return [Match(found[slot], places.get(slot)) for slot in slots]

    def related(self, message: str, shown: Collection[int], limit: int) -> list[MemoryRecord]:
        """Gives only records that surely bear on the message, apart from the slots `shown`."""
        said = terms(subjects(message))
        if not said:
            return []
        clues = self._clues.of_message(said)
        slots = [slot for slot in relevant(clues, len(said)) if slot not in shown][: 2 * limit]
        found = self._records(slots) if slots else {}
        return [found[slot] for slot in slots if slot in found][:limit]

    def _spoken(
        self,
        said: Sequence[Clue],
        dates: Sequence[Clue],
        asked: Collection[str],
        limit: int,
        around: int,
    ) -> defaultdict[int, list[float]]:
        """Scores inputs and outputs, by slot. Each record that it gives holds a clue itself."""
        own = totals([*said, *dates])
        # Long outputs hold the most words, and would crowd out every input.
        sides = ({n: total for n, total in own.items() if n % 2 == side} for side in (0, 1))
        likely = {slot_of(n) for side in sides for n in highest(side, CANDIDATES + limit)}
        weighed = {}
        for slot, asked_size, answer_size in self._connection.execute(_SIZES, _keys(likely)).all():
            weighed[slot] = own.get(slot, 0) * brevity(asked_size)
            weighed[slot + 1] = own.get(slot + 1, 0) * brevity(answer_size)
        seeds = map(slot_of, highest(weighed, SEEDS + 2 * limit))
        near = self._read({seed + 2 * n for seed in seeds for n in range(-around, around + 1)})
        parts = defaultdict[int, list[float]](list)
        for each, score in zip(near, ranking.scored(near, said, dates, asked), strict=True):
            if each.number in own or each.number ^ 1 in own:
                parts[slot_of(each.number)].append(score)
        return parts

    def _shown(self, clues: Sequence[Clue], limit: int) -> dict[int, tuple[float, ResultPlace]]:
        """Gives each record's best result and its score. Of equal texts it takes the newest."""
        own = totals(clues)
        rows = self._connection.execute(_RESULTS, _keys(highest(own, CANDIDATES + limit))).all()
        best: dict[int, tuple[float, ResultPlace]] = {}
        for row in {row.id: row for row in sorted(rows)}.values():
            score = RESULT_SHARE * own[row.number] * brevity(row.size, USUAL_RESULT)
            if row.slot not in best or score >= best[row.slot][0]:
                best[row.slot] = score, ResultPlace(row.run, row.position, row.id)
                self._positions[row.slot] = row.record
        return best

    def _by_meaning(self, similar: Similar, examples: Iterable[int]) -> dict[int, float]:
        channels = set(self._clues.channels)
        near = similar(channels, [self._positions[slot] for slot in examples])
        rows = self._connection.execute(_SLOTS_OF, _keys(near))
        return {slot: near[position] for position, slot, channel in rows if channel in channels}

    def _read(self, slots: Iterable[int]) -> list[Utterance]:
        utterances = []
        for row in self._connection.execute(_UTTERANCES, _keys(slots)).all():
            slot, position = row[:2]
            self._positions[slot] = position
            utterances += [Utterance(slot, *row[2:5]), Utterance(slot + 1, *row[5:])]
        return utterances

    def _records(self, slots: list[int]) -> dict[int, MemoryRecord]:
        rows = _AT_SLOTS.rows(self._connection, **_keys(slots))
        return {row[-1]: record_of(row) for row in rows}


def _keys(numbers: Iterable[int]) -> Mapping[str, str]:
    return {"keys": json.dumps(list(numbers))}
