"""What `runs`, `runs show` and `runs diff` print."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from itertools import islice, zip_longest

import typer

from tamago.app import App
from tamago.cli.showing import COLOURS, as_json, json_array, local, say, show_diff, table
from tamago.domain.errors import UsageError
from tamago.domain.events import Entry, Event, RunForked
from tamago.domain.model import AskModel
from tamago.domain.patterns.events import TaskStarted
from tamago.domain.record import Record
from tamago.domain.timetravel.describing import counted, event_text, name_of, summary
from tamago.domain.timetravel.diffs import align
from tamago.domain.timetravel.steps import NumberedStep, find_step, steps_of, totals
from tamago.projections.agents import Agents
from tamago.projections.runs import Filter, RunRow

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}


def moment(text: str | None, now: datetime) -> datetime | None:
    """A time without a zone is in that of `now`."""
    if text is None:
        return None
    try:
        if age := re.fullmatch(r"(\d+) ?([smhdw])", text.strip().lower()):
            return now.astimezone(UTC) - timedelta(**{_UNITS[age[2]]: int(age[1])})
        given = datetime.fromisoformat(text.strip().upper())
        return given.replace(tzinfo=given.tzinfo or now.tzinfo).astimezone(UTC)
    except (ValueError, OverflowError):
        raise UsageError(
            f"{text!r} is not a time. Write 2030-01-07, 2030-01-07T09:30, 15m, 2h or 7d."
        ) from None


def list_runs(tamago: App, wanted: Filter, limit: int | None, *, json: bool) -> None:
    found = tamago.runs.matching(wanted, tamago.log)
    if json:
        json_array(_facts(tamago, row) for row in islice(found, limit))
        return
    lines = [
        (
            r.id,
            local(datetime.fromisoformat(r.started_at), tamago.zone),
            r.channel,
            r.status,
            r.title,
        )
        for r in islice(found, limit)
    ]
    if not lines:
        typer.echo("No runs yet." if wanted == Filter() else "No run matches.", err=True)
        return
    table([("RUN", "STARTED", "CHANNEL", "STATUS", "INPUT"), *lines])
    if not wanted.text and next(found, None):
        typer.echo("There are older ones: --limit shows more.", err=True)


def show_run(tamago: App, row: RunRow, *, llm: bool, step: str | None, json: bool) -> None:
    entries = tamago.log.stream(row.id)
    record, steps = Record.of(entries), steps_of(entries)
    if step is not None:
        steps = [find_step(steps, step)]
    elif llm:
        steps = [each for each in steps if isinstance(each.intent, AskModel)]
    texts = {
        "input": record.started.input if record.started else "",
        "output": record.ended.output if record.ended else "",
    }
    if json:
        listed = [_step_facts(each) for each in steps]
        typer.echo(as_json(_facts(tamago, row) | texts | {"steps": listed}, indent=2))
        return
    say(f"Run {row.id} in {row.channel}: {row.status}", COLOURS.get(row.status), bold=True)
    say(f"Started {local(entries[0].at, tamago.zone)}, {totals(entries)}")
    for marker in (entry.event for entry in entries if isinstance(entry.event, RunForked)):
        say(f"Forked from {marker.origin} at {marker.at}; steps marked * are copies")
    if state := Agents(tamago.database).state(row.id):
        say(f"State: {state}")
    if record.forgotten:
        say("All or part of it was forgotten")
    if llm or step is not None:
        _in_full(steps)
        return
    say(f"\nInput: {texts['input']}\n")
    table([("#", "STEP", "TIME", "WHAT"), *map(_line, steps)])
    if record.ended:
        say(f"\nOutput: {texts['output']}")


def show_difference(left: Sequence[Entry], right: Sequence[Entry]) -> None:
    say(f"- {left[0].stream} in {left[0].channel}: {totals(left)}", "red")
    say(f"+ {right[0].stream} in {right[0].channel}: {totals(right)}", "green")
    differing = 0
    for pair in align(left, right):
        differing += pair.left != pair.right
        if pair.left == pair.right:
            say(f"= {pair.address}")
        elif pair.left and pair.right:
            say(f"≠ {pair.address}", bold=True)
            for ours, theirs in zip_longest(pair.left, pair.right):
                show_diff(ours, theirs)
        else:
            sign, colour = ("-", "red") if pair.left else ("+", "green")
            say(
                f"{sign} {pair.address}  {' → '.join(map(summary, pair.left or pair.right))}",
                colour,
            )
    say(f"{counted(differing, 'difference')}" if differing else "The runs are the same")


def _in_full(steps: Sequence[NumberedStep]) -> None:
    if not steps:
        say("It holds no request to a model.")
    for step in steps:
        say(f"\n── Step {step.number}{'*' * step.inherited}: {step.address}", "cyan", bold=True)
        say("\n\n".join(map(event_text, step.events)))


def _line(step: NumberedStep) -> tuple[str, ...]:
    seconds = f"{step.seconds:,.1f} s" if len(step.events) == 2 and not step.inherited else ""
    return f"{step.number}{'*' * step.inherited}", step.address, seconds, step.summary()


def _facts(tamago: App, row: RunRow) -> dict[str, object]:
    facts = {name: fact for name, fact in vars(row).items() if not name.endswith("position")}
    agents = row.workflow == TaskStarted.workflow
    return facts | {"state": Agents(tamago.database).state(row.id) if agents else ""}


def _step_facts(step: NumberedStep) -> dict[str, object]:
    def named(event: Event | None) -> object:
        return event and {"event": name_of(event), **vars(event)}

    return vars(step) | {"intent": named(step.intent), "result": named(step.result)}
