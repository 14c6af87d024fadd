"""What `runs` prints."""

import re
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import islice

import typer

from tamago.app import App
from tamago.cli.showing import json_array, local, table
from tamago.domain.errors import UsageError
from tamago.domain.patterns.events import TaskStarted
from tamago.domain.schedules.timing import UNITS
from tamago.projections.agents import Agents
from tamago.projections.runs import Filter, RunRow


def moment(text: str | None, now: datetime) -> datetime | None:
    """A time without a zone is in that of `now`."""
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


def list_runs(tamago: App, wanted: Filter, limit: int | None, *, json: bool) -> None:
    found = tamago.runs.matching(wanted, tamago.log)
    if json:
        json_array(run_facts(tamago, row) for row in islice(found, limit))
        return
    lines = [_line(row, tamago.zone) for row in islice(found, limit)]
    if not lines:
        typer.echo("No runs yet." if wanted == Filter() else "No run matches.", err=True)
        return
    table([("RUN", "STARTED", "CHANNEL", "STATUS", "INPUT"), *lines])
    if not wanted.text and next(found, None):
        typer.echo("There are older ones: --limit shows more.", err=True)


def _line(row: RunRow, zone: tzinfo) -> tuple[str, ...]:
    started = local(datetime.fromisoformat(row.started_at), zone)
    return row.id, started, row.channel, row.status, row.title


def run_facts(tamago: App, row: RunRow) -> dict[str, object]:
    facts = {name: fact for name, fact in vars(row).items() if not name.endswith("position")}
    agents = row.workflow == TaskStarted.workflow
    return facts | {"state": Agents(tamago.database).state(row.id) if agents else ""}
