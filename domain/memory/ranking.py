"""Ranks records by the clues that they and their neighbours hold.

A channel's utterances are numbered in order: a record's input has an even number, its *slot*,
and its output the next. A pause in the conversation skips to the next multiple of `SITTING`, so
that the distance between two numbers says how closely the two belong together.
"""

import heapq
import math
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from tamago.domain.memory.words import words

SITTING = 64
AFTER, BEFORE, FADING = 0.6, 0.4, 0.75
"""A clue counts for the utterances after it, which answer it, more than for those before it."""
SAME_SITTING = 0.15
PUSH, NUDGE = 1.3, 1.1
LONG_TEXT = 600

RELEVANT_SHARE = 0.5
LEAST_EVIDENCE = 4.0
UNHEARD = 0.2
"""How much a word that was never said before counts against every record."""

_FORWARD, _BACKWARD = (
    [1.0, *(SAME_SITTING + first * FADING**step for step in range(SITTING))]
    for first in (AFTER, BEFORE)
)
"""By distance: the share of a clue's weight that reaches an utterance after it, or before it."""

_SPEAKER = re.compile(r"(\w+)[\w ]{0,30}: ")
_PERSON = re.compile(r"\b(?:(i|me|my|we|our)|your?)\b", re.I)
_NAME = re.compile(r'[a-z] (?!I\b)[A-Z"]')
_ASKS_WHEN = re.compile(r"\s*(when|how long|since when|(what|which) (year|month|day|date))\b", re.I)
_SAYS_WHEN = re.compile(
    r"\b(ago|last|next|since|recently|tomorrow|weeks?|weekend|months?|years?|\w+day)\b", re.I
)


@dataclass(frozen=True)
class Clue:
    """The utterances, in order, that hold a word or lie in a period. Rare clues weigh more."""

    holders: Sequence[int]
    weight: float

    @classmethod
    def of(cls, holders: Sequence[int], total: int, most: int) -> "Clue":
        """Makes a clue and weighs it.

        Only `most` holders were read, so a full list may stand for any larger number.
        """
        count = len(holders) if len(holders) < most else math.sqrt(most * total)
        return cls(sorted(holders), math.log(1 + max(total - count + 0.5, 0.5) / (count + 0.5)))


def slot_of(utterance: int) -> int:
    return utterance & ~1


def ranked(clues: Sequence[Clue], wanted: int) -> dict[int, float]:
    """Scores for the likeliest utterances, best first. Each one's record holds a clue itself."""
    own = defaultdict[int, float](float)
    for clue in clues:
        for utterance in clue.holders:
            own[utterance] += clue.weight
    seeds = heapq.nlargest(wanted, reversed(own), key=own.__getitem__)
    near = {seed + step for seed in seeds for step in range(-2, 4)}
    scores = dict.fromkeys((each for each in near if each in own or each ^ 1 in own), 0.0)
    for clue in clues:
        holders, weight = [-SITTING, *clue.holders, 1 << 63], clue.weight
        for utterance in scores:
            index = bisect_right(holders, utterance)
            earlier, later = holders[index - 1], holders[index]
            place = utterance % SITTING
            after = _FORWARD[utterance - earlier] if utterance - earlier <= place else 0.0
            before = _BACKWARD[later - utterance] if later - utterance < SITTING - place else 0.0
            scores[utterance] += weight * (after if after > before else before)
    return dict(sorted(scores.items(), key=lambda item: (-item[1], -item[0])))


class Fit:
    """How well an utterance's own text suits a query, as a factor for its score."""

    def __init__(self, query: str) -> None:
        self._words = set(words(query))
        self._when = bool(_ASKS_WHEN.match(query))

    def __call__(self, text: str) -> float:
        # A long text holds many words by chance.
        factor: float = (LONG_TEXT / max(len(text), LONG_TEXT)) ** 0.2
        if (speaker := _SPEAKER.match(text)) and speaker[1].lower() in self._words:
            factor *= PUSH
        if _SAYS_WHEN.search(text, 0, LONG_TEXT):
            factor *= PUSH if self._when else NUDGE
        # What is looked for usually names something, and is told of oneself rather than asked.
        if _NAME.search(text, 0, LONG_TEXT):
            factor *= NUDGE
        persons = [1 if first else -1 for first in _PERSON.findall(text, 0, LONG_TEXT)]
        factor *= NUDGE ** max(-1, min(sum(persons), 1))
        return factor / NUDGE if text.endswith("?") else factor


def relevant(clues: Sequence[Clue], said: int) -> list[int]:
    """Gives the slots of records that hold the better part of a message's rare words, best first.

    The message has `said` words in all. The more of them have no clue, the more a record must hold.
    """
    evidence = defaultdict[int, float](float)
    whole = 0.0
    for clue in clues:
        # Squared, so that one rare word outweighs the common ones around it.
        weight = clue.weight**2 * (1 if clue.holders else UNHEARD)
        whole += weight
        for slot in {slot_of(utterance) for utterance in clue.holders}:
            evidence[slot] += weight
    share = min(RELEVANT_SHARE * math.sqrt(said / len(clues)), 0.9)
    needed = max(share * whole, LEAST_EVIDENCE)
    enough = ((held, slot) for slot, held in evidence.items() if held > needed)
    return [slot for _, slot in sorted(enough, reverse=True)]
