"""Makes, lists and changes schedules."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta, tzinfo
from functools import partial
from typing import Protocol
from zoneinfo import ZoneInfo, available_timezones

from tamago.application.engine.run import Run
from tamago.application.engine.store import Store
from tamago.application.lookups import looked_up
from tamago.domain.channels import FORKS
from tamago.domain.chat.message_turn import sent_by
from tamago.domain.errors import UsageError
from tamago.domain.memory.records import MemoriesQuoted
from tamago.domain.schedules.jobs import (
    LONGEST_TEXT,
    LONGEST_WHEN,
    MOST_SCHEDULES,
    Kind,
    ScheduleCreated,
    moved,
)
from tamago.domain.schedules.timing import Cron, Timing
from tamago.domain.text import brief
from tamago.domain.tools import ToolReturned

MOMENT = timedelta(minutes=1)
"""Two single times that are closer than this count as the same."""

_ZONE = re.compile(r" (UTC|[a-z]+/[a-z][\w/+-]*)`?$", re.IGNORECASE)


@dataclass(frozen=True)
class Schedule:
    """A schedule as it stands. `source` is the run that made it. A paused one is not `due`."""

    channel: str
    source: str
    due: datetime | None
    made: ScheduleCreated

    @property
    def purpose(self) -> tuple[object, ...]:
        """What it does and where, whenever that is."""
        made, words = self.made, self.made.text.casefold().split()
        return made.job, words, made.to or self.channel, made.workspace, made.guest


class Schedules(Protocol):
    """The queries on schedules. Lists are soonest first, and a `channel` of None stands for all."""

    def listed(self, channel: str | None) -> list[Schedule]: ...

    def due(self, now: datetime, channel: str | None) -> list[Schedule]: ...

    def get(self, id_: str) -> Schedule | None: ...


@dataclass(eq=False, repr=False)
class Timetable:
    store: Store
    schedules: Schedules
    zone: tzinfo
    cron: Cron

    def timing(self, made: ScheduleCreated) -> Timing:
        try:
            return Timing(made.when, ZoneInfo(made.zone), self.cron)
        except (KeyError, ValueError):
            # Some hosts have a zone without a name.
            return Timing(made.when, self.zone, self.cron)

    def described(self, schedule: Schedule) -> str:
        made, due = schedule.made, schedule.due
        state = f"next {self.timing(made).local(due)} {made.zone}" if due else "paused"
        to = f" to {made.to}" if made.to else ""
        return f"`{made.id}` {made.job}{to}: {brief(made.text, 200)} (`{made.when}`, {state})"

    async def listed(self, channel: str | None) -> list[Schedule]:
        return await self.store.do(lambda: self.schedules.listed(channel))

    async def find(self, prefix: str, channel: str | None) -> Schedule:
        return _named(prefix, await self.listed(channel))

    async def cancel(self, schedule: Schedule) -> None:
        """Cancels a schedule from outside any run."""
        await self.store.publish(schedule.channel, moved(schedule.made.id, None))

    async def cancel_those_of(self, user: str, private: str | None) -> None:
        """Cancels the schedules in a user's private chat, and those that they made elsewhere."""
        for schedule in await self.listed(None):
            source = await self.store.do(partial(self.store.log.stream, schedule.source))
            theirs = private in (schedule.channel, schedule.made.to)
            if theirs or any(sent_by(entry.event, user) for entry in source):
                await self.cancel(schedule)

    async def create(self, job: Kind, text: str, when: str, run: Run, to: str = "") -> ToolReturned:
        text, when, clock = text.strip(), " ".join(when.split()), self.store.clock
        if not 0 < len(text) <= LONGEST_TEXT or len(when) > LONGEST_WHEN:
            raise UsageError(
                f"Give a text of 1 to {LONGEST_TEXT:,} characters, and a short `when`."
            )
        if run.channel.startswith(FORKS):
            raise UsageError("Nothing was scheduled, since this run is a fork.")
        zone = _zone_named_in(when) or self.zone
        first = Timing(when, zone, self.cron).first(clock.now().replace(microsecond=0))
        made = ScheduleCreated(
            id=clock.new_id()[-6:],
            job=job,
            text=text,
            when=when,
            zone=str(zone),
            first=first.isoformat(),
            workspace=run.started.workspace,
            approval=run.started.approval,
            guest=run.started.guest,
            to=to,
        )
        new, others = Schedule(run.channel, run.id, first, made), await self.listed(run.channel)
        if twin := next((each for each in others if self._repeats(new, each)), None):
            run.record(MemoriesQuoted(ids=(twin.source,)))
            return ToolReturned(
                text=f"Already scheduled, so not made again: {self.described(twin)}"
            )
        if len(others) >= MOST_SCHEDULES:
            raise UsageError(f"This chat has {MOST_SCHEDULES} schedules. Cancel one first.")
        run.record(made)
        line = f"Scheduled {self.described(new)}"
        return ToolReturned(text=line, lasting=(line,))

    def _repeats(self, new: Schedule, old: Schedule) -> bool:
        """Tells whether two schedules do the same at the same times."""
        if old.due is None or new.purpose != old.purpose:
            return False
        made, first = new.made, new.made.first_due
        recurs = [
            self.timing(each).next(each.first_due, first + MOMENT) for each in (made, old.made)
        ]
        if made.when.lower() == old.made.when.lower() and (any(recurs) or new.source == old.source):
            return True
        return not any(recurs) and abs(first - old.due) < MOMENT

    async def command(self, argument: str, run: Run) -> str:
        """Carries out `,schedules`, which lists, cancels or resumes those of the run's channel."""
        verb, _, name = argument.strip().lower().partition(" ")
        listing = verb in ("", "list")
        shown = partial(self._shown, run.channel, with_text=listing)
        schedules = await looked_up("schedules", list[Schedule], shown)
        if listing:
            run.record(MemoriesQuoted(ids=tuple(each.source for each in schedules)))
            lines = [f"- {self.described(each)}" for each in schedules]
            return "\n".join(lines) or "This chat has no schedules."
        if verb not in ("cancel", "resume"):
            raise UsageError("Use `,schedules`, `,schedules cancel ID` or `,schedules resume ID`.")
        schedule = _named(name, schedules)
        made = schedule.made
        if run.started.guest and not made.guest:
            raise UsageError("Only an owner can change an owner's schedule.")
        if verb == "cancel":
            run.record(moved(made.id, None))
            return f"Cancelled `{made.id}`."
        if schedule.due:
            return f"`{made.id}` is not paused."
        run.record(moved(made.id, self.timing(made).next(made.first_due, self.store.clock.now())))
        return f"Resumed `{made.id}`."

    async def _shown(self, channel: str, *, with_text: bool) -> list[Schedule]:
        """Gives a chat's schedules with no more of their text than it sees, for an edge to keep."""
        return [
            replace(each, made=each.made.but(text=brief(each.made.text, 200) * with_text))
            for each in await self.listed(channel)
        ]


def _zone_named_in(when: str) -> ZoneInfo | None:
    """Gives the time zone with which `when` ends, in any case, if it names one."""
    if not (named := _ZONE.search(when)):
        return None
    with suppress(KeyError, ValueError, OSError):
        return ZoneInfo(named[1])
    for name in available_timezones():
        if name.lower() == named[1].lower():
            return ZoneInfo(name)
    raise UsageError(
        f"There is no time zone {named[1]}. Use an IANA name, such as America/New_York."
    )


def _named(prefix: str, among: list[Schedule]) -> Schedule:
    start = prefix.strip(" `").lower()
    found = [each for each in among if each.made.id.startswith(start)]
    if len(found) != 1 or not start:
        count = "Several schedules have" if len(found) > 1 else "No schedule has"
        raise UsageError(f"{count} an id like “{brief(prefix)}”. List them to see their ids.")
    return found[0]
