"""The days, months and years that a query names."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta

Period = tuple[datetime, datetime]

MOST_DATES = 2
DAY, WEEK = timedelta(days=1), timedelta(weeks=1)

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec"
_MONTH = (
    "jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    "|sept?(?:ember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?"
)
_DATE = re.compile(
    r"\b(?:(?:(?P<day>\d\d?)(?:st|nd|rd|th)?\s+(?:of\s+)?)?"
    rf"(?P<name>(?!may\s+(?:i|we|be|have|not)\b)(?:{_MONTH}))\b"
    r"(?:\s+(?P<later_day>\d\d?)(?:st|nd|rd|th)?\b)?(?:,?\s*(?P<year>\d{4}))?"
    r"|(?P<first_year>(?:19|20)\d\d)(?:[-/年](?P<month>\d\d?)(?:[-/月](?P<last_day>\d\d?))?)?)",
)
_DAYS_AGO = {"today": (0, 0), "yesterday": (1, 1), "last week": (14, 1), "last month": (62, 1)}


def periods(query: str, now: datetime, latest: datetime) -> list[Period]:
    """Gives the periods in which records about the query's dates were likely made.

    Each is a clue of its own.

    People speak of a day in the days after it, so a date gives periods one inside another.
    A date without a year is the last such before the `latest` record.
    """
    query = query.lower()
    found = []
    for match in list(_DATE.finditer(query))[:MOST_DATES]:
        with suppress(ValueError, OverflowError):
            found += list(_around(match, latest))
    today = now.replace(hour=0, minute=0, second=0, microsecond=0)
    for phrase, (first, last) in _DAYS_AGO.items():
        if phrase in query:
            found.append((today - first * DAY, today - (last - 1) * DAY))
    return found


def _around(match: re.Match[str], latest: datetime) -> Iterator[Period]:
    name = match["name"]
    month = _MONTHS.split().index(name[:3]) + 1 if name else int(match["month"] or 0)
    year = int(match["year"] or match["first_year"] or latest.year - (month > latest.month))
    start = datetime(year, month or 1, 1, tzinfo=latest.tzinfo)
    end = (start + (31 if month else 366) * DAY).replace(day=1)
    yield start, end + WEEK
    if day := int(match["day"] or match["later_day"] or match["last_day"] or 0):
        start = start.replace(day=day)
        yield start, start + DAY + WEEK
        yield start, start + 2 * DAY
    elif month:
        yield start, end
