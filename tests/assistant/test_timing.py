from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tamago.adapters.cron import cron_times
from tamago.domain.errors import UsageError
from tamago.domain.schedules.timing import Timing

VANCOUVER = ZoneInfo("America/Vancouver")
FRIDAY = datetime(2025, 3, 7, 12, tzinfo=VANCOUVER).astimezone(UTC)


def times(when, start, count):
    timing = Timing(when, VANCOUVER, cron_times)
    found = [first := timing.first(start)]
    while len(found) < count and (due := timing.next(first, found[-1])):
        found.append(due)
    return [f"{time.astimezone(VANCOUVER):%d %H:%M}" for time in found]


@pytest.mark.parametrize(
    ("when", "expected"),
    [
        ("2025-03-14 09:00", ["14 09:00"]),
        ("2025-03-14T09:00:00Z", ["14 02:00"]),
        ("Local 2025-03-14 9:00 America/Vancouver", ["14 09:00"]),
        ("on 2025-03-14 at 09:00", ["14 09:00"]),
        ("in 20 minutes", ["07 12:20"]),
        ("in 1h 30m", ["07 13:30"]),
        ("in an hour and 30 minutes", ["07 13:30"]),
        ("cron: 30 8 * * 1-5", ["10 08:30", "11 08:30", "12 08:30"]),
        ("every day from 2025-03-07 8:30", ["08 08:30", "09 08:30", "10 08:30"]),
        ("In 2 Days", ["09 12:00"]),
        ("every hour", ["07 13:00", "07 14:00", "07 15:00"]),
        ("every 18h", ["08 06:00", "09 00:00", "09 19:00"]),
        ("every 1d from 2025-03-08 08:30", ["08 08:30", "09 08:30", "10 08:30"]),
        ("every 1d from 2025-03-09 02:30", ["09 03:30", "10 02:30", "11 02:30"]),
        ("30 8 * * mon-fri", ["10 08:30", "11 08:30", "12 08:30"]),
        ("30 2 * * *", ["08 02:30", "09 03:00", "10 02:30"]),
    ],
)
def test_due_times_around_the_spring_change(when, expected):
    assert times(when, FRIDAY, 3) == expected


def test_an_interval_that_first_comes_in_the_spring_gap_goes_back_to_its_time():
    saturday = FRIDAY + timedelta(days=1)
    assert times("every 1d from 2025-03-01 02:30", saturday, 2) == ["09 03:30", "10 02:30"]


def test_a_time_that_autumn_repeats_is_due_once():
    saturday = datetime(2025, 11, 1, 12, tzinfo=UTC)
    assert times("30 1 * * *", saturday, 2) == ["02 01:30", "03 01:30"]
    second_pass = datetime(2025, 11, 2, 1, 10, fold=1, tzinfo=VANCOUVER).astimezone(UTC)
    assert times("30 1 * * *", second_pass, 1) == ["03 01:30"]


@pytest.mark.parametrize(
    "when",
    [
        *("", "friday", "2025-03-14", "2024-01-01 09:00", "9999-12-31 23:59", "in 0m", "in -5m"),
        *("in 2 months", "in 99999999999999d", "every 5s", "every weekday", "61 * * * *"),
        *("0 0 30 2 *", "* * * * * *", "every day at 9h", "in half an hour"),
    ],
)
def test_a_time_that_cannot_be_used_is_refused(when):
    with pytest.raises(UsageError):
        Timing(when, VANCOUVER, cron_times).first(FRIDAY)


@pytest.mark.parametrize(
    ("when", "advice"),
    [
        ("Friday at 9", "date in figures.*It is Fri 2025-03-07 12:00 now"),
        ("2025-03-14 9:00 PM", "24-hour clock"),
        ("every weekday at 8:30", r"use cron.*30 8 \* \* 1-5"),
        ("2025-03-07 09:00", "has passed. It is Fri 2025-03-07 12:00 now"),
    ],
)
def test_a_refusal_says_how_to_write_the_time(when, advice):
    with pytest.raises(UsageError, match=advice):
        Timing(when, VANCOUVER, cron_times).first(FRIDAY)


@given(
    st.sampled_from(["every 7m", "every 1d", "every 2w", "30 1 * * *", "*/20 * * * *"]),
    st.integers(0, 400 * 24 * 60),
)
def test_the_next_time_is_ahead_and_skips_none(when, minutes):
    timing = Timing(when, VANCOUVER, cron_times)
    first = timing.first(FRIDAY)
    now = first + timedelta(minutes=minutes)
    due = timing.next(first, now)
    assert due > now
    assert timing.next(first, now + (due - now) / 2) == due
