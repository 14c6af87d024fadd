"""Cuts from a long text the part that a query is about."""

import re
from collections import Counter

from tamago.domain.memory.words import folded, sought, terms

MOST_WORDS, MOST_USES = 16, 50

_INFLECTION = re.compile(r"(?<=[a-z]{3})(?:ings?|ies|ied|ed|es|s|e|y)$")


def excerpt(text: str, query: str, limit: int) -> str:
    """Gives about `limit` characters, where the most of the query's rarer words stand together."""
    if len(text) <= limit:
        return text
    uses = _uses(text, query)
    counts = Counter(word for _, word in uses)

    def worth(index: int) -> float:
        reach = uses[index][0] + limit * 2 // 3
        within = {word for at, word in uses[index : index + MOST_USES] if at < reach}
        return sum(1 + 1 / counts[word] for word in sorted(within))

    found = uses[max(range(len(uses)), key=worth)][0] if uses else 0
    start = max(min(found - limit // 4, len(text) - limit), 0)
    end = start + limit
    return "…" * (start > 0) + text[start:end] + "…" * (end < len(text))


def held_words(text: str, query: str) -> set[str]:
    """Gives the query's words that a text holds in some form."""
    return {word for _, word in _uses(text, query)}


def _uses(text: str, query: str) -> list[tuple[int, str]]:
    """Gives the place of each use of a query's word, in order."""
    # Letter by letter, so that the places stay those of the text.
    letters = {ord(each): (folded(each) or each)[0] for each in set(text)}
    plain, uses = text.translate(letters), []
    for term in terms(sought(query))[:MOST_WORDS]:
        stems = "|".join(re.escape(_INFLECTION.sub("", form)) for form in term)
        starts = (match.start() for match in re.finditer(stems, plain))
        whole = (at for at in starts if not (term[0].isascii() and _is_letter(plain[at - 1 : at])))
        uses += [(at, term[0]) for _, at in zip(range(MOST_USES), whole, strict=False)]
    return sorted(uses)


def _is_letter(character: str) -> bool:
    return character.isascii() and character.isalpha()
