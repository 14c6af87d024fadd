"""Blends the scores that records have by their words with those that they have by meaning."""

import heapq
import math
from collections.abc import Mapping

from tamago.domain.memory.ranking import brevity

DEPTH = 100
"""Each ranking is measured by this many of its best scores."""
MEANING = 0.5
"""The share of a record's score that goes by meaning."""
EXAMPLES, FEEDBACK = 3, 0.5
"""A query's vector moves this far toward the best records that its words found (after Rocchio)."""


def nearness(cosine: float, size: int) -> float:
    """Scores a text by its vector. A long one counts for less, since only its opening has one."""
    return cosine * math.pow(brevity(size), 0.15)


def blended(by_words: Mapping[int, float], by_meaning: Mapping[int, float]) -> dict[int, float]:
    """Adds the two in standard deviations, so that the one with clearer winners counts for more."""
    words, meaning = _standardised(by_words, 0.0), _standardised(by_meaning, None)
    return {
        key: (1 - MEANING) * words.get(key, 0) + MEANING * meaning.get(key, 0)
        for key in words.keys() | meaning.keys()
    }


def _standardised(scores: Mapping[int, float], absent: float | None) -> dict[int, float]:
    """Gives the best scores, counted from the lowest. `absent` fills up a list that is short."""
    best = heapq.nlargest(DEPTH, scores.values())
    if absent is not None:
        best += [absent] * (DEPTH - len(best))
    if not scores:
        return {}
    mean = sum(best) / len(best)
    deviation = math.sqrt(sum((each - mean) ** 2 for each in best) / len(best)) or 1.0
    return {key: max(score - best[-1], 0) / deviation for key, score in scores.items()}
