"""What `export` writes."""

import re
import sys
from collections.abc import Sequence
from pathlib import Path

import typer

from tamago.adapters.recordings.files import save
from tamago.adapters.recordings.writer import FORMAT, recording_lines
from tamago.app import App
from tamago.application.background.delegating import delegated_by
from tamago.domain.errors import TamagoError, UsageError
from tamago.domain.history.describing import counted
from tamago.domain.history.sharing import shareable
from tamago.testing.recorded import Replayed, source_of_test


def export_runs(tamago: App, ids: Sequence[str], output: Path, *, test: bool, force: bool) -> None:
    # A run's delegated tasks go with it, and before it, so that the last run stays the last.
    families = ((*delegated_by(tamago.log, tamago.log.stream(run)), run) for run in ids)
    ids = list(dict.fromkeys(run for family in families for run in family))
    lines = recording_lines(shareable(tamago.log.stream(run), tamago.redactor) for run in ids)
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
            last = Replayed(tamago.log.stream(ids[-1]))
            script.write_text(source_of_test(recording.name, last), "utf-8")
            typer.echo(f"Wrote {script}. Run it with: pytest {script}")
    except OSError as error:
        raise TamagoError(f"Cannot write {output}: {error.strerror}.") from None
    typer.echo("It holds your prompts, skills and memory: read it before sharing it.", err=True)


def _paths(output: Path) -> tuple[Path, Path]:
    if output.suffix == ".py":
        return output.with_suffix(".jsonl"), output
    name = re.sub(r"\W", "_", output.stem).removeprefix("test_")
    return output, output.parent / f"test_{name}.py"


def _require_room(tamago: App, recording: Path, script: Path | None, *, force: bool) -> None:
    """Only an earlier recording is replaced unasked."""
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
