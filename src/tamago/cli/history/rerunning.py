"""What `rerun` does and prints."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import typer

from tamago.adapters.recordings.files import save, writing
from tamago.adapters.recordings.secret_finder import secrets_in
from tamago.adapters.recordings.writer import record_lines
from tamago.application.history.record import RecordedRuns
from tamago.application.history.replay import Swaps
from tamago.cli.showing import json_array, say, show_lines
from tamago.domain.errors import TamagoError
from tamago.domain.history.describing import summary
from tamago.domain.redaction import Redactor
from tamago.domain.text import counted
from tamago.testing.reruns import Rerun
from tamago.world.rerun import Outcome, rerun

MOST_LINES = 60


async def rerun_all(
    record: RecordedRuns, swaps: Swaps | None, *, json: bool, update: Path | None
) -> None:
    """Exits with 1 if any run differs, unless the recording at `update` takes today's runs."""
    outcomes, today = await rerun(record, swaps)
    outcomes = [each for each in outcomes if each.differences or not each.is_summary] or outcomes
    different = sum(bool(each.differences) for each in outcomes)
    if json:
        json_array(map(_row, outcomes))
    else:
        _report(outcomes)
        count = sum(not each.skipped for each in outcomes)
        # Scripts match this line, so it says "runs" even of one.
        say(f"{count} runs rerun, {different} differed", bold=True)
    if update and different:
        if not today.runs:
            raise TamagoError(f"Nothing runs today, so {update} stays as it is.")
        # Today's skills and preferences have not been through an export.
        redactor = Redactor(secrets_in(today))
        with writing(update):
            save(update, record_lines(today.shareable(redactor)))
        typer.echo(f"Updated {update} with today's runs.", err=json)
    damaged = any(each.skipped == "damaged" for each in outcomes)
    raise typer.Exit(1 if damaged or (different and not update) else 0)


def _report(outcomes: Sequence[Outcome]) -> None:
    """One change alters a whole history in the same way, so each is printed once."""
    shown: dict[object, str] = {}
    for outcome in outcomes:
        run, title = outcome.first.stream, summary(outcome.first.event, 60)
        if outcome.skipped:
            say(f"{run} was not rerun: {outcome.skipped}", "yellow")
        if outcome.differences:
            say(f"{run} differs (- recorded, + today): {title}", "red", bold=True)
        for each in outcome.differences:
            change = each.layer, *(line for line in each.lines if line[0] in "+-")
            first = shown.setdefault(change, run)
            repeat = "" if first == run else f": the same change as in {first}"
            say(f"── {each.layer}, at {each.step}{repeat}", "cyan")
            if not repeat:
                show_lines(each.lines[:MOST_LINES])
            if not repeat and (more := len(each.lines[MOST_LINES:])):
                say(f"({counted(more, 'more line')}; --json has all.)")
    for gap, count in Counter(gap for outcome in outcomes for gap in outcome.gaps).items():
        say(f"For {counted(count, 'run')} the record has {gap}.", "yellow")


def _row(outcome: Outcome) -> dict[str, object]:
    today = Rerun.of(outcome)
    result = "different" if outcome.differences else "identical"
    return {
        "run": outcome.first.stream,
        "channel": outcome.first.channel,
        "result": "skipped" if outcome.skipped else result,
        "skipped": outcome.skipped,
        "status": today and today.status,
        "output": today and today.output,
        "actions": today.actions if today else [],
        "replies": today.replies if today and not outcome.is_summary else [],
        "differences": outcome.differences,
        "gaps": outcome.gaps,
    }
