"""Lookups: what a step learns from the machine, the settings or the rest of the log.

A record holds none of these. So a live step notes each answer, and a rerun gives that answer back
in place of looking. All the code around a lookup can then run again.
"""

from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from typing import Any, TypeVar

from pydantic import TypeAdapter, ValidationError

from tamago.application.context_variables import holding
from tamago.domain.errors import Failed, UsageError

T = TypeVar("T")

_ERRORS = {"failed": Failed, "refused": UsageError}
_NO_ANSWER = "The record does not hold all that this looks up."


@dataclass
class Lookups:
    """One step's answers by question, as JSON values. `recorded` ones are given, and not sought."""

    answers: dict[str, Any] = field(default_factory=dict)
    recorded: bool = False


_lookups: ContextVar[Lookups | None] = ContextVar("lookups", default=None)


@contextmanager
def noting() -> Iterator[dict[str, Any]]:
    """Gives the table that takes the answers of the lookups inside, or the record's own."""
    outer = _lookups.get()
    with holding(_lookups, lookups := outer if outer and outer.recorded else Lookups()):
        yield lookups.answers


@contextmanager
def answering(answers: Mapping[str, Any]) -> Iterator[None]:
    """Has the lookups inside give these answers, and look at nothing."""
    with holding(_lookups, Lookups(dict(answers), recorded=True)):
        yield


def is_answered_by_record() -> bool:
    return bool((lookups := _lookups.get()) and lookups.recorded)


def note(name: str, value: object) -> None:
    """Notes a JSON value that a rerun works out anew, and compares with the recorded one."""
    if value and (lookups := _lookups.get()):
        lookups.answers[name] = value


def look_up(question: str, find: Callable[[], T], usual: T) -> T:
    """Gives a JSON scalar. The `usual` answer is not noted, so most steps note none."""
    if (lookups := _lookups.get()) is None:
        return find()
    if lookups.recorded:
        answer: T = lookups.answers.get(question, usual)
        return answer if type(answer) is type(usual) else usual
    if (found := find()) != usual:
        lookups.answers.setdefault(question, found)
    return found


async def looked_up(
    question: str,
    kind: type[T],
    find: Callable[[], Awaitable[T]],
    keeps: Callable[[T], bool] = lambda found: True,
) -> T:
    """Gives a value of any `kind`, or raises the Failed or UsageError that `find` did.

    A value that it does not `keep` is not noted, and a rerun has to do without the step.
    """
    if (lookups := _lookups.get()) is None:
        return await find()
    if lookups.recorded:
        return _recorded(lookups.answers.get(question), kind)
    try:
        # What it looks up on the way is no part of the answer.
        with holding(_lookups, None):
            found = await find()
    except (Failed, UsageError) as error:
        outcome = "refused" if isinstance(error, UsageError) else "failed"
        lookups.answers.setdefault(question, {outcome: str(error)})
        raise
    if keeps(found):
        value = _adapter(kind).dump_python(found, mode="json", exclude_defaults=True)
        lookups.answers.setdefault(question, {"found": value})
    return found


def _recorded(answer: object, kind: type[T]) -> T:
    outcomes = answer if isinstance(answer, dict) else {}
    for outcome, error in _ERRORS.items():
        if outcome in outcomes:
            raise error(str(outcomes[outcome]))
    try:
        found: T = _adapter(kind).validate_python(outcomes["found"])
    except (KeyError, ValidationError):
        raise Failed(_NO_ANSWER) from None
    return found


_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)
