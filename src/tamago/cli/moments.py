"""Reads the times that `--since` and `--until` take."""

import re
from datetime import UTC, datetime, timedelta

from tamago.domain.errors import UsageError
from tamago.domain.schedules.timing import UNITS


def moment(text: str | None, now: datetime) -> datetime | None:
    """Reads a date, a time or an age. A time without a zone is in that of `now`."""
    if text is None:
        return None
    try:
        if age := re.fullmatch(r"(\d+) ?([smhdw])", text.strip().lower()):
            return now.astimezone(UTC) - timedelta(**{UNITS[age[2]]: int(age[1])})
        given = datetime.fromisoformat(text.strip().upper())
        return given.replace(tzinfo=given.tzinfo or now.tzinfo).astimezone(UTC)
    except (ValueError, OverflowError):
        raise UsageError(
            f"{text!r} is not a time. Write 2030-01-07, 2030-01-07T09:30, 15m, 2h or 7d."
        ) from None
