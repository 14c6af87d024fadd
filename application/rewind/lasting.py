"""Takes back what a turn did to facts and schedules, or does it again, and names each."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tamago.application.engine.run import Run
from tamago.application.engine.scanning import latest_first
from tamago.application.learning.library import Library
from tamago.application.schedules.timetable import Schedule, Timetable
from tamago.domain.engine.events import Entry
from tamago.domain.history.undo_events import TurnSetAside
from tamago.domain.memory.facts import Fact, FactDropped, FactKept, FactRestored
from tamago.domain.memory.records import MemoriesQuoted
from tamago.domain.schedules.jobs import (
    ScheduleCreated,
    ScheduledJobStarted,
    ScheduleMoved,
    ScheduleRestored,
    moved,
)
from tamago.domain.text import brief


@dataclass(eq=False, repr=False)
class LastingChanges:
    """Reverses a turn's changes to facts, schedules and the library.

    `facts` gives a channel's facts. The projections drop a turn's own when it is undone.
    """

    facts: Callable[[str], list[Fact]]
    timetable: Timetable
    library: Library

    async def take_back(self, turn_id: str, turn: Sequence[Entry], run: Run) -> list[str]:
        store, channel = self.timetable.store, run.channel
        facts = await store.do(lambda: self.facts(channel))
        listed = await self.timetable.listed(channel)
        dropped = await store.do(lambda: self._dropped(turn))
        cancelled = await store.do(lambda: self._cancelled(turn))
        aside = TurnSetAside(
            facts=tuple(FactRestored(**fact._asdict()) for fact in facts if fact.run == turn_id),
            schedules=tuple(_restored(each) for each in listed if each.source == turn_id),
        )
        if aside.facts or aside.schedules:
            run.record(aside)
        unlearned = await self.library.take_back(turn, run)
        return _dropping(aside) + self._restore(dropped, cancelled, facts, run) + unlearned

    async def bring_back(self, undo: Sequence[Entry], run: Run) -> list[str]:
        """Reverses what the run with the entries `undo` did here."""
        facts = await self.timetable.store.do(lambda: self.facts(run.channel))
        events = [entry.event for entry in undo]
        again = TurnSetAside(
            facts=tuple(each for each in events if isinstance(each, FactRestored)),
            schedules=tuple(each for each in events if isinstance(each, ScheduleRestored)),
        )
        for fact in again.facts:
            run.record(FactDropped(run=fact.run, version=fact.version))
        for schedule in again.schedules:
            run.record(moved(schedule.made.id, None))
        sources = [each.run for each in again.facts] + [each.source for each in again.schedules]
        run.record(MemoriesQuoted(ids=tuple(sources)))
        aside = next((each for each in events if isinstance(each, TurnSetAside)), TurnSetAside())
        lines = _dropping(again) + self._restore(aside.facts, aside.schedules, facts, run)
        return lines + await self.library.bring_back(undo, run)

    def _restore(
        self,
        facts: Sequence[FactRestored],
        schedules: Sequence[ScheduleRestored],
        known: Sequence[Fact],
        run: Run,
    ) -> list[str]:
        lines, now = [], self.timetable.store.clock.now()
        for fact in facts:
            if all(fact.text != each.text for each in known):
                run.record(fact)
                lines.append(f"Brought back the fact “{brief(fact.text)}”.")
        for schedule in schedules:
            made, first = schedule.made, schedule.made.first_due
            due = first if first > now else self.timetable.timing(made).next(first, now)
            if due is None:
                run.record(MemoriesQuoted(ids=(schedule.source,)))
                lines.append(f"Did not bring back {_named(made)}: its time has passed.")
            else:
                run.record(schedule.but(due=schedule.due and due.isoformat()))
                lines.append(f"Brought back {_named(made)}.")
        return lines

    def _dropped(self, turn: Sequence[Entry]) -> list[FactRestored]:
        """Gives the earlier facts that a turn dropped, unless they are forgotten."""
        log = self.timetable.store.log
        return [
            FactRestored(run=gone.run, version=gone.version, text=kept.event.text)
            for entry in turn
            if isinstance(gone := entry.event, FactDropped) and gone.run != entry.stream
            for kept in log.stream(gone.run)[gone.version - 1 : gone.version]
            if isinstance(kept.event, FactKept)
        ]

    def _cancelled(self, turn: Sequence[Entry]) -> list[ScheduleRestored]:
        """Gives the earlier schedules that a turn cancelled. A job's last firing is no such."""
        events = [entry.event for entry in turn]
        ids = {each.schedule for each in events if isinstance(each, ScheduleMoved) and not each.due}
        ids -= {each.schedule for each in events if isinstance(each, ScheduledJobStarted)}
        ids -= {each.id for each in events if isinstance(each, ScheduleCreated)}
        if not ids:
            return []
        return [
            ScheduleRestored(source=entry.stream, made=made, due=made.first)
            for entry in latest_first(self.timetable.store.log, turn[0].channel, ScheduleCreated)
            if isinstance(made := entry.event, ScheduleCreated) and made.id in ids
        ]


def _restored(schedule: Schedule) -> ScheduleRestored:
    due = schedule.due.isoformat() if schedule.due else ""
    return ScheduleRestored(source=schedule.source, made=schedule.made, due=due)


def _dropping(aside: TurnSetAside) -> list[str]:
    return [
        *(f"Dropped the fact “{brief(fact.text)}”." for fact in aside.facts),
        *(f"Cancelled {_named(schedule.made)}." for schedule in aside.schedules),
    ]


def _named(made: ScheduleCreated) -> str:
    return f"the schedule `{made.id}`, “{brief(made.text)}” (`{made.when}`)"
