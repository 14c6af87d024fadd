"""Cron expressions, read as Debian's cron reads them, clock changes included."""

from collections.abc import Iterator
from datetime import datetime


def cron_times(expression: str, start: datetime) -> Iterator[datetime]:
    from cronsim import CronSim, CronSimError

    try:
        return CronSim(expression, start)
    except CronSimError as error:
        raise ValueError(str(error).lower()) from None
