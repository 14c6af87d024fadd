"""Prepares a copy of a backup, so that nothing is done twice once it is the database."""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache

from tamago.application.engine.scanning import oldest_first
from tamago.application.ports import EventLog
from tamago.application.upkeep.backlog import Backlog, Work
from tamago.domain.background.events import BackgroundJobStarted, end_stream
from tamago.domain.catalog import EVENTS
from tamago.domain.engine.events import Effect, Entry, Forgotten, Lost, RunForgotten
from tamago.domain.errors import StoreError
from tamago.domain.history.carrying import LaterEvents, carried
from tamago.domain.schedules.jobs import moved
from tamago.domain.tools import GrantRevoked, PermissionGranted

# An intent decides nothing, and a model's request is by far the slowest event to read.
_KINDS = tuple(kind for kind in EVENTS if not issubclass(kind, Effect))


@dataclass
class Report:
    """What the owner is told of a restore."""

    doubt: str = ""
    """Why the replaced database cannot tell what has happened since the backup, if it cannot."""
    overtaken: list[Work] = field(default_factory=list)
    """What waits in the backup, but has been done or ended since."""
    held: list[Work] = field(default_factory=list)
    skipped: list[Work] = field(default_factory=list)
    """The recurring schedules that were due, and now wait for their next time."""
    forgotten: list[str] = field(default_factory=list)
    """The runs that were forgotten after the backup was made, and so are erased from it too."""


class Restoring:
    """Prepares a copy that no other process has open. `forget` erases streams from it."""

    def __init__(self, backlog: Backlog, forget: Callable[[Sequence[str]], object]) -> None:
        self._forget, self._erased = forget, list[str]()
        self._backlog, self._store, self._log = backlog, backlog.store, backlog.store.log
        self._report = Report()

    async def prepare(self, replaced: EventLog | None, doubt: str = "") -> Report:
        """Carries over what the `replaced` log still tells. `doubt` says what is wrong with it."""
        report, waiting = self._report, await self._backlog.pending()
        report.doubt = doubt
        if replaced is not None:
            try:
                await self._learn_from(replaced, waiting)
            except StoreError:
                report.doubt = report.doubt or "is damaged"
        if self._erased:
            self._forget(self._erased)
        left = {(work.kind, work.id) for work in await self._backlog.pending()}
        report.overtaken = [work for work in waiting if (work.kind, work.id) not in left]
        if report.doubt:
            await self._skip_recurring()
            await self._backlog.hold(await self._backlog.pending())
        report.held = await self._backlog.held()
        return report

    async def _learn_from(self, replaced: EventLog, waiting: list[Work]) -> None:
        shared = _shared_length(self._log, replaced)
        later = LaterEvents(_after(replaced, shared))
        if shared < self._log.head():
            self._report.doubt = self._report.doubt or "lacks part of what the backup holds"
        elif not later.whole:
            self._report.doubt = self._report.doubt or "has lost events to damage"
        runs = {work.id for work in waiting if work.kind == "run"}
        went_on = {run for run in runs if _marks(replaced, run) - _marks(self._log, run)}
        entries = carried(
            later,
            LaterEvents(_after(self._log, shared)),
            in_backup=cache(lambda name: bool(self._log.stream(name))),
            resumable=runs - went_on,
            restore_id=self._store.clock.new_id(),
        )
        if additions := list(entries):
            self._log.append(additions)
        for work in await self._backlog.pending():
            if work.id in went_on and work.kind == "run":
                await self._backlog.end(work, "it went on after the restored backup was made")
            elif work.id in later.taken:
                await self._backlog.end(work, "it has had its turn")
        await self._end_forgotten(replaced, shared)

    async def _end_forgotten(self, replaced: EventLog, shared: int) -> None:
        """Ends the work and the grants of what was forgotten, and notes which streams must go."""
        before = {entry.position for entry in _erased(self._log, shared)}
        erased = [entry for entry in _erased(replaced, shared) if entry.position not in before]
        runs = [entry.stream for entry in erased if isinstance(entry.event, RunForgotten)]
        streams = {entry.stream for entry in erased}
        positions = {entry.position for entry in erased}
        for entry in self._log.between(0, shared, [BackgroundJobStarted, PermissionGranted]):
            if entry.position not in positions:
                continue
            if isinstance(entry.event, BackgroundJobStarted):
                streams.add(end_stream(entry.event.job))
            else:
                revoked = GrantRevoked(run=entry.stream, version=entry.version)
                await self._store.publish(entry.channel, revoked)
        for work in await self._backlog.pending():
            if work.id in streams:
                await self._backlog.end(work, "it was forgotten")
        for schedule in await self._backlog.timetable.listed(None):
            if schedule.source in runs:
                await self._backlog.timetable.cancel(schedule)
        self._report.forgotten = runs
        # A run that only quoted has kept its first event. Forgetting finds its quotes again.
        self._erased = [entry.stream for entry in erased if entry.version == 1]

    async def _skip_recurring(self) -> None:
        """Moves each due schedule that has a next time on to it: it may have fired meanwhile."""
        timetable, now = self._backlog.timetable, self._store.clock.now()
        due = {work.id: work for work in await self._backlog.pending() if work.kind == "schedule"}
        for schedule in await timetable.listed(None):
            made = schedule.made
            if made.id in due and (following := timetable.timing(made).next(made.first_due, now)):
                await self._store.publish(schedule.channel, moved(made.id, following))
                self._report.skipped.append(due[made.id])


def _shared_length(one: EventLog, other: EventLog) -> int:
    """Counts the events that two logs share. Once they have parted they never meet again."""

    def differ(position: int) -> bool:
        ours, theirs = ([_mark(entry) for entry in log.at([position])] for log in (one, other))
        return ours != theirs

    return bisect_left(range(1, min(one.head(), other.head()) + 1), True, key=differ)


def _mark(entry: Entry) -> tuple[object, ...]:
    """Tells an event from any other, even after `forget` has erased it."""
    return entry.stream, entry.version, entry.at


def _marks(log: EventLog, stream: str) -> set[tuple[object, ...]]:
    return set(map(_mark, log.stream(stream)))


def _after(log: EventLog, position: int) -> Iterator[Entry]:
    return oldest_first(log, _KINDS, after=position, upto=log.head())


def _erased(log: EventLog, upto: int) -> list[Entry]:
    """Gives the tombstones that `forget` has left, among the first events of a log."""
    return [e for e in log.between(0, upto, [Forgotten]) if not isinstance(e.event, Lost)]
