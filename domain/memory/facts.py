"""Lasting facts, which every turn of their person or their group sees."""

from collections.abc import Sequence
from typing import NamedTuple

from tamago.domain.engine.events import Event
from tamago.domain.errors import UsageError
from tamago.domain.text import brief

MOST_FACTS = 100
LONGEST_FACT = 1000


class FactKept(Event):
    topic = "fact.kept/1"
    text: str


class FactDropped(Event):
    """A fact is dropped. It is named by its event, so no copy of its text is left to erase."""

    topic = "fact.dropped/1"
    kept = True
    run: str
    version: int


class FactRestored(Event):
    """An undo or a redo brings back a fact, which is still that of the event that kept it."""

    topic = "fact.restored/1"
    run: str
    version: int
    text: str


class Fact(NamedTuple):
    """A lasting fact, with the `run` that kept it and the `version` of its event there."""

    run: str
    version: int
    text: str


def alike(facts: Sequence[Fact], text: str) -> list[Fact]:
    """Gives the facts that say just this. Several do if they were kept in chats linked later."""
    said = " ".join(text.split()).casefold()
    return [fact for fact in facts if fact.text.casefold() == said]


def distinct(facts: Sequence[Fact]) -> list[Fact]:
    """Gives the facts without those that repeat an earlier one."""
    firsts: dict[str, Fact] = {}
    for fact in facts:
        firsts.setdefault(fact.text.casefold(), fact)
    return list(firsts.values())


def keep(facts: Sequence[Fact], text: str) -> FactKept | None:
    """Gives the event that keeps a fact, or None if the fact is known already."""
    text = " ".join(text.split())
    if not text:
        raise UsageError("Say what to remember, as in `,remember I am allergic to nuts`.")
    if len(text) > LONGEST_FACT:
        raise UsageError(f"Not kept: a fact has at most {LONGEST_FACT:,} characters.")
    if alike(facts, text):
        return None
    if len(facts) >= MOST_FACTS:
        raise UsageError(f"Not kept: there are {MOST_FACTS} facts. Drop one with `,facts`.")
    return FactKept(text=text)


def named(facts: Sequence[Fact], name: str) -> Fact:
    """Finds the fact with this number in the list, or the only one that holds this text."""
    name = " ".join(name.split()).casefold()
    numbered = {str(number): fact for number, fact in enumerate(facts, 1)}
    if name in numbered:
        return numbered[name]
    exact = [fact for fact in facts if fact.text.casefold() == name]
    found = exact or [fact for fact in facts if name in fact.text.casefold()]
    if len(found) != 1 or not name or name.isdigit():
        count = "Several facts match" if len(found) > 1 else "No fact matches"
        raise UsageError(f"{count} “{brief(name)}”. `,facts` lists them with their numbers.")
    return found[0]
