"""What `runs` prints."""

from datetime import datetime, tzinfo
from itertools import islice

import typer

from tamago.app import App
from tamago.cli.showing import json_array, local, table
from tamago.domain.patterns.events import TaskStarted
from tamago.projections.agents import Agents
from tamago.projections.runs import Filter, RunRow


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
