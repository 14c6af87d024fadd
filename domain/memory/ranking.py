"""Ranks utterances by the query's words in them and near them.

The method is a positional one. A word weighs by its rarity (BM25's inverse document frequency),
less in a long text, and reaches the utterances around it with a strength that fades over the
characters between. So a short answer is found by the words of its question, while a long message
stands alone.

A channel's utterances are numbered in order: a record's input has an even number, its *slot*, and
its output the next. A pause in the conversation leaves a gap, which no word reaches across.
"""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

SHORT_TEXT = 200
"""Characters. Past this, a text's words weigh less by the square root of its length."""
TERSE = 0.1
"""Below it, a text scores by this power of its length, since a few words seldom tell much."""
REACH = 800
"""The characters over which a word's strength fades to about a third."""
AFTER, BEFORE = 0.7, 0.5
"""A word counts for the utterances after it, which answer it, more than for those before it."""
SECOND_PART = 0.5
"""A record scores as its best part, and this share of its second best."""
NAMED_SPEAKER, QUESTION = 1.3, 0.9
"""Factors for what a person named in the query said, and for a text that asks rather than tells."""

_SPEAKER = re.compile(r"(\w+)[\w ]{0,30}: ")


@dataclass(frozen=True)
class Clue:
    """The utterances that hold a word or lie in a period. Rare clues weigh more."""

    holders: Collection[int]
    weight: float


class Utterance(NamedTuple):
    """What ranking needs of an input or an output: its length, its opening and its last sign."""

    number: int
    size: int
    opening: str
    ending: str


def rarity(holders: int, total: int, most: int) -> float:
    """Weighs a clue. Only `most` holders were read, so that many may stand for any more."""
    count = holders if holders < most else max(math.sqrt(most * total), holders)
    return math.log(1 + max(total - count + 0.5, 0.5) / (count + 0.5))


def slot_of(utterance: int) -> int:
    return utterance & ~1


def brevity(size: int, usual: int = SHORT_TEXT) -> float:
    """Gives the share that a word keeps in a text, since a long one holds many words by chance."""
    return math.sqrt(usual / size) if size > usual else 1.0


def totals(clues: Iterable[Clue]) -> dict[int, float]:
    """Adds up the weights of the clues that each utterance holds itself."""
    total = defaultdict[int, float](float)
    for clue in clues:
        for holder in clue.holders:
            total[holder] += clue.weight
    return total


def highest(scores: dict[int, float], count: int) -> list[int]:
    """Gives the keys of the highest scores. Of equal ones, the newer comes first."""
    if not (scores and count):
        return []
    # Sorting bare numbers is far quicker than comparing pairs, so they settle who is in the race.
    least = sorted(scores.values())[-min(count, len(scores))]
    racing = [(score, key) for key, score in scores.items() if score >= least]
    return [key for _, key in sorted(racing, reverse=True)[:count]]


def scored(
    utterances: Sequence[Utterance],
    words: Sequence[Clue],
    dates: Sequence[Clue],
    asked: Collection[str],
) -> list[float]:
    """Scores utterances that are in order. `asked` has the query's words, in lower case."""
    shares = [brevity(each.size) for each in utterances]
    fading = [
        math.exp(-(a.size + b.size) / 2 / REACH) if b.number == a.number + 1 else 0.0
        for a, b in pairwise(utterances)
    ]
    index_of = {each.number: index for index, each in enumerate(utterances)}
    scores = [0.0] * len(utterances)
    for clue in dates:
        for number in index_of.keys() & clue.holders:
            scores[index_of[number]] += clue.weight
    for clue in words:
        own = {index_of[n]: shares[index_of[n]] for n in index_of.keys() & clue.holders}
        for index, strength in _spread(own, fading).items():
            scores[index] += clue.weight * strength
    return [score * _fit(each, asked) for score, each in zip(scores, utterances, strict=True)]


def combined(parts: Iterable[float]) -> float:
    """Gives a record's score from those of its input, its output and what its tools showed."""
    best, second, *_ = sorted([*parts, 0.0, 0.0], reverse=True)
    return best + SECOND_PART * second


def _spread(own: dict[int, float], fading: Sequence[float]) -> dict[int, float]:
    """Gives a word's strength at each place, which is that of the use that reaches it best."""
    strengths = dict(own)
    for start, share in own.items():
        for step, strength in ((1, share * AFTER), (-1, share * BEFORE)):
            at = start
            while 0 <= (between := at - (step < 0)) < len(fading):
                at, strength = at + step, strength * fading[between]
                if strength < 0.02 or strength <= own.get(at, 0):
                    break
                if strength > strengths.get(at, 0):
                    strengths[at] = strength
    return strengths


def _fit(utterance: Utterance, asked: Collection[str]) -> float:
    speaker = ": " in utterance.opening and _SPEAKER.match(utterance.opening)
    factor = math.pow(utterance.size / SHORT_TEXT, TERSE) if utterance.size < SHORT_TEXT else 1.0
    if speaker and speaker[1].lower() in asked:
        factor *= NAMED_SPEAKER
    return factor * QUESTION if utterance.ending in ("?", "\uff1f") else factor
