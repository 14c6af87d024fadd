"""When a schedule is due: once, at an interval, or by a cron expression."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, tzinfo

from tamago.domain.errors import UsageError
from tamago.domain.text import brief

Cron = Callable[[str, datetime], Iterator[datetime]]
"""An expression's times from about a local time on. Raises ValueError for a wrong expression."""

SHORTEST_INTERVAL = timedelta(minutes=1)
FARTHEST = timedelta(days=36500)
MOST_COUNTED = 100

CLOCK_SLACK = timedelta(hours=3)
"""A clock that goes back by less is waited out, so that a small correction repeats no job."""

_DAY = timedelta(days=1)
UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_DURATION = re.compile(
    r"(\d+(?:\.\d+)?)? ?((?:sec|second|min|minute|hr|hour|day|week)s?|[smhdw])(?![a-z]),? ?"
)
_EVERY = re.compile(r"every (.+?)(?: from (.+))?")
_FILLER = re.compile(r"\b(?:an?|and|cron|local)\b:?|\b(?:at|on) (?=\d+[:-])|`")
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d[ t]\d\d?:[\d:. +z-]+")
_ONE_DIGIT_HOUR = re.compile(r"(?<=[ t])(?=\d:)")
_FORMS = (
    "Use `2030-01-31 09:00`, `in 20m`, `every 2h`, or a cron expression like `30 8 * * 1-5`. "
    "A time zone goes last, by its IANA name, such as America/New_York."
)


@dataclass(frozen=True)
class Timing:
    """A schedule's times. `when` is read in `zone`. Every time that comes out is in UTC."""

    when: str
    zone: tzinfo
    cron: Cron

    def first(self, now: datetime) -> datetime:
        """Gives the first due time. Raises UsageError unless the schedule has one ahead."""
        try:
            due = self._first(now)
        except (ValueError, OverflowError, StopIteration) as error:
            fault = str(error).rstrip(".") or "it never comes"
            advice = f"{_FORMS} It is {self.local(now)} now."
            raise UsageError(f"Cannot use “{brief(self.when)}”: {fault}. {advice}") from None
        if not now < due < now + FARTHEST:
            fault = "has passed" if due <= now else "is over a hundred years away"
            raise UsageError(f"“{self.when}” {fault}. It is {self.local(now)} now.")
        return due

    def next(self, first: datetime, after: datetime) -> datetime | None:
        """Gives the earliest due time later than `after`, for a schedule that began at `first`."""
        if every := _EVERY.fullmatch(self._words):
            return self._next_beat(every, first, after)
        return next(self._cron_times(after), None) if self._is_cron else None

    def overshot(self, first: datetime, due: datetime, now: datetime) -> bool:
        """Tells whether `due` skips times that are still to come, as after a clock ran ahead."""
        if due <= now + CLOCK_SLACK:
            return False
        expected = self.next(first, now + CLOCK_SLACK)
        return expected is not None and expected < due

    def missed(self, first: datetime, due: datetime, now: datetime) -> int:
        """Counts how many more times came between `due` and `now`, up to MOST_COUNTED."""
        for count in range(MOST_COUNTED):
            later = self.next(first, due)
            if later is None or later > now:
                return count
            due = later
        return MOST_COUNTED

    def local(self, time: datetime) -> str:
        return f"{time.astimezone(self.zone):%a %Y-%m-%d %H:%M}"

    @property
    def _words(self) -> str:
        """Gives `when` without what a model may add, such as the name of its time zone."""
        when = self.when.lower().rstrip("`").removesuffix(f" {self.zone}".lower())
        return " ".join(_FILLER.sub(" ", when).split())

    @property
    def _is_cron(self) -> bool:
        return len(self._words.split()) >= 5 and not re.match(r"[a-z]|\d{4}", self._words)

    def _first(self, now: datetime) -> datetime:
        if self._is_cron:
            if len(self._words.split()) > 5:
                raise ValueError("a cron expression has five fields")
            return next(self._cron_times(now))
        if every := _EVERY.fullmatch(self._words):
            if not SHORTEST_INTERVAL <= _duration(every[1]) < FARTHEST:
                raise ValueError("an interval is at least a minute, and under a hundred years")
            return self._next_beat(every, now, now)
        if self._words.startswith("in "):
            delay = _duration(self._words[3:])
            return self._later(now, delay, delay)
        return self._moment(self._words).astimezone(UTC)

    def _moment(self, text: str) -> datetime:
        if not _MOMENT.fullmatch(text):
            raise ValueError("write the date in figures, and the time on the 24-hour clock")
        time = datetime.fromisoformat(_ONE_DIGIT_HOUR.sub("0", text).upper())
        return time.replace(tzinfo=time.tzinfo or self.zone)

    def _next_beat(self, every: re.Match[str], began: datetime, after: datetime) -> datetime:
        # Counted from the time as written, since spring may have moved the first beat.
        start, interval = self._moment(every[2]) if every[2] else began, _duration(every[1])
        # The estimate may be one too many, where the clocks have changed since.
        count = (after - start) // interval - 1
        # Only a start that was written down bars earlier beats, should the clock be set back.
        count = max(count, 0) if every[2] else count
        while (due := self._later(start, count * interval, interval)) <= after:
            count += 1
        return due

    def _later(self, start: datetime, by: timedelta, unit: timedelta) -> datetime:
        """Adds a duration.

        Whole days keep the local time of day when the clocks change; hours do not.
        """
        return (start.astimezone(UTC if unit % _DAY else self.zone) + by).astimezone(UTC)

    def _cron_times(self, after: datetime) -> Iterator[datetime]:
        times = (t.astimezone(UTC) for t in self.cron(self._words, after.astimezone(self.zone)))
        # In the hour that autumn repeats, a later time on the wall can be an earlier moment.
        return (time for time in times if time > after)


def _duration(text: str) -> timedelta:
    if _DURATION.sub("", text):
        raise ValueError("a duration is in s, m, h, d or w; for weekdays or months, use cron")
    parts = _DURATION.findall(text)
    return sum((timedelta(**{UNITS[u[0]]: float(n or 1)}) for n, u in parts), timedelta())
