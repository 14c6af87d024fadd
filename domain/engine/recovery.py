"""Ending a run that cannot go on from its record."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from tamago.domain.engine.events import Entry, Forgotten, RunEnded
from tamago.domain.engine.run_state import RunState
from tamago.domain.engine.workflows import VERSION
from tamago.domain.text import brief

MAX_RESUMES = 3

UNLOADABLE = f"loading it failed {MAX_RESUMES} times, perhaps for lack of memory"


def outline(ends: Sequence[Entry]) -> list[Entry]:
    """Gives a run's first and last events with blanks between, which is enough to end it."""
    if len(ends) < 2:
        return list(ends)
    first, last = ends
    blank = replace(first, event=Forgotten())
    return [first, *(replace(blank, version=n) for n in range(2, last.version)), last]


def obstacle(state: RunState, functions: Collection[str]) -> str | None:
    """Says why a run must not go on in a process with these functions as tools, if so."""
    started = state.started
    assert started is not None
    if state.forgotten:
        return "part of it was forgotten or damaged"
    if state.resumes > MAX_RESUMES:
        return f"it was interrupted again after {MAX_RESUMES} resumes"
    if started.version > VERSION:
        return "it began under a newer release"
    if missing := [name for name in started.functions if name not in functions]:
        return f"only its own program has the tools {', '.join(missing)}"
    return None


def abandoned(state: RunState, reason: str) -> RunEnded:
    assert state.started is not None
    output = (
        f"I could not finish “{brief(state.started.input)}”: {reason}. "
        "Nothing was run twice; the outcome of any step then under way is unknown."
    )
    return RunEnded(status="failed", output=output, abandoned=True)
