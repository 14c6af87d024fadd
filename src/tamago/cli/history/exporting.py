"""What `export` writes."""

import re
import sys
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import typer

from tamago.adapters.recordings.files import save
from tamago.adapters.recordings.reader import Recording
from tamago.adapters.recordings.writer import FORMAT, record_lines
from tamago.app import App
from tamago.application.background.delegating import delegated_by
from tamago.application.history.record import RecordedRuns
from tamago.domain.errors import TamagoError, UsageError
from tamago.domain.history.past import Past
from tamago.domain.text import counted
from tamago.testing.reruns import Rerun, source_of_test
from tamago.wiring.history import for_sharing, record_of
from tamago.world.rerun import rerun


async def export_runs(
    tamago: App, ids: Sequence[str], source: Path | None, output: Path, *, test: bool, force: bool
) -> None:
    """Writes the runs to `output`. `source` is the recording that the log came from, if any."""
    # A run's delegated tasks go with it, and before it, so that the last run stays the last.
    families = ((*delegated_by(tamago.log, tamago.log.stream(run)), run) for run in ids)
    ids = list(dict.fromkeys(run for family in families for run in family))
    record = record_of(tamago, ids)
    if source:
        record = replace(record, past=_joined(Recording(source).record().past, record.past))
    record = for_sharing(tamago, record, foreign=bool(source))
    lines = record_lines(record)
    if str(output) == "-":
        if test:
            raise UsageError("--test needs a file: give one with -o.")
        sys.stdout.buffer.writelines(lines)
        return
    recording, script = _paths(output) if test else (output, None)
    try:
        _require_room(tamago, recording, script, force=force)
        save(recording, lines)
        typer.echo(f"Wrote {counted(len(ids), 'run')} to {recording}.")
        if script:
            script.write_text(source_of_test(recording.name, await _last_run(record)), "utf-8")
            typer.echo(f"Wrote {script}. Run it with: pytest {script}")
    except OSError as error:
        raise TamagoError(f"Cannot write {output}: {error.strerror}.") from None
    typer.echo(
        "It holds your prompts, skills, memory and the files that were read. Read it first.",
        err=True,
    )


def _joined(earlier: Past | None, later: Past | None) -> Past | None:
    """A recording's own past, and then those of its runs that are not exported."""
    if not (earlier and later):
        return None
    entries = sorted([*earlier.entries, *later.entries], key=lambda entry: entry.at)
    return Past(entries, earlier.whole and later.whole)


async def _last_run(record: RecordedRuns) -> Rerun:
    """The run that the test looks at. Where its delivered parts are not kept, a rerun has them."""
    outcomes = [each for each in (await rerun(record))[0] if not each.skipped]
    if not outcomes:
        raise TamagoError("No test was written: only a run that has ended can be rerun.")
    last = next((each for each in reversed(outcomes) if not each.is_summary), outcomes[-1])
    recorded, today = last.recorded, last.today
    side = recorded if recorded and (recorded.delivered or not today) else today
    assert side
    return Rerun(side.entries, side)


def _paths(output: Path) -> tuple[Path, Path]:
    if output.suffix == ".py":
        return output.with_suffix(".jsonl"), output
    name = re.sub(r"\W", "_", output.stem).removeprefix("test_")
    return output, output.parent / f"test_{name}.py"


def _require_room(tamago: App, recording: Path, script: Path | None, *, force: bool) -> None:
    """Refuses to replace anything but an earlier recording, unless it is forced to."""
    if recording.resolve().is_relative_to(tamago.settings.config_base) and (
        recording.name.startswith(tamago.settings.database.name)
    ):
        raise UsageError(f"{recording} is the database. Give another file.")
    if recording.exists() and not recording.is_file():
        raise UsageError(f"{recording} is not a file. Give a name such as run.jsonl, or -.")
    if force:
        return
    if recording.exists():
        with recording.open("rb") as file:
            if (start := file.read(100)) and FORMAT.encode() not in start:
                raise UsageError(f"{recording} exists and is not a recording. --force replaces it.")
    if script and script.exists():
        raise UsageError(f"{script} exists. --force replaces it.")
