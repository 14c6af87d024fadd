"""Has today's code carry out a recorded comma command, where that reaches nothing real.

The record answers any command that is not listed here.
"""

from collections.abc import Collection, Mapping, Sequence

from tamago.application.history.recorded_steps import RecordedStep
from tamago.application.lookups import answering
from tamago.domain.chat.commands import RunCommand
from tamago.domain.engine.events import Entry, Event
from tamago.domain.history.edges import FileRead
from tamago.domain.learning import LibraryChanged
from tamago.domain.memory.records import MemoriesQuoted
from tamago.domain.schedules.jobs import ScheduleCreated, ScheduleMoved
from tamago.world.outputs import cut_anew
from tamago.world.script import Attempt, Perform, Script

SEARCHES = ("search_memory", "search")
ON_MEMORY = ("remember", "new", "facts", "summary", *SEARCHES)
"""The tools and commands that depend on nothing but the channel's memory."""

ON_LOOKUPS = (
    *("status", "model", "usage", "grants", "schedules"),
    *("users", "allow", "remove", "start", "quit", "exit"),
)
"""The commands that learn all they need by lookups."""

ON_A_TURN = ("undo", "redo", "retry")
"""The commands that need memory, a turn's own events, and a lookup for what became of its files."""


class Commands:
    """Reruns commands. `runs` are the rerun's, by id, and `known` names the world's commands."""

    def __init__(self, runs: Mapping[str, Sequence[Entry]], known: Collection[str]) -> None:
        self._runs, self._known = runs, known

    async def carry_out(
        self, script: Script, step: RecordedStep | None, command: RunCommand, perform: Perform
    ) -> Event | None:
        """Gives today's answer, or None if the record has to give it."""
        name = command.name
        if name == "help" or name not in self._known:
            # Which commands there are depends on whether a chat service is switched on.
            return await perform() if script.has_updates else None
        if name in ON_MEMORY:
            return await perform() if has_memory_for(script, step, name) else None
        if step and (name in ON_LOOKUPS or (name in ON_A_TURN and self._has_turn(script, step))):
            return await with_lookups(script, step, perform)
        return None

    def can_reopen(self, script: Script, step: RecordedStep | None) -> bool:
        """Tells whether the runs that hold the results which `reopen` found are all rerun."""
        if quoted := _quoted(step):
            return not script.is_fork and quoted.issubset(self._runs)
        return script.memories is not None and script.has_results

    def _has_turn(self, script: Script, step: RecordedStep) -> bool:
        """Whether the world has the turn that was taken back, and all that it had left behind."""
        turns = [self._runs.get(id_) for id_ in _quoted(step)]
        return has_memory_for(script, step, "") and all(
            turn and not any(isinstance(entry.event, _OUTSIDE_MEMORY) for entry in turn)
            for turn in turns
        )


_OUTSIDE_MEMORY = (ScheduleCreated, ScheduleMoved, LibraryChanged)


async def with_lookups(
    script: Script,
    step: RecordedStep,
    perform: Attempt,
    needed: str = "",
    printed: FileRead | None = None,
) -> Event | None:
    """Takes a step anew with the answers that it had looked up, if the record has them.

    Without the `needed` answer the step had gone another way, such as into the background.
    `printed` is the whole output of its command.
    """
    edge = script.lookups_at(step.address)
    if (answers := edge.answers if edge else None) is None:
        script.gaps.add("lookups")
        return None
    if needed and needed not in answers:
        return None
    with answering(cut_anew(answers, printed) if printed else answers):
        return await perform()


def has_memory_for(script: Script, step: RecordedStep | None, name: str) -> bool:
    """Tells whether the scratch log holds all that a tool or command of memory had drawn on."""
    facts = step.facts if step else ()
    if any(isinstance(fact, MemoriesQuoted) and fact.by_meaning for fact in facts):
        script.gaps.add("meaning")
        return False
    known = script.memories is not None and _quoted(step).issubset(script.memories)
    return known and (script.has_results or name not in SEARCHES)


def _quoted(step: RecordedStep | None) -> set[str]:
    return {id_ for fact in (step.facts if step else ()) for id_ in getattr(fact, "ids", ())}
