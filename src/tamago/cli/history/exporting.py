"""What `export` writes."""

import sys
from collections.abc import Sequence
from pathlib import Path

import typer

from tamago.adapters.recordings.files import require_room, save, writing
from tamago.adapters.recordings.reader import Recording
from tamago.adapters.recordings.writer import record_lines
from tamago.app import App
from tamago.application.history.record import with_tasks
from tamago.cli.common import tell
from tamago.domain.errors import UsageError
from tamago.domain.text import counted
from tamago.testing.generated import recording_and_test, source_of_test
from tamago.wiring.history import for_sharing, record_of
from tamago.world.mending import mended


async def export_runs(
    tamago: App, ids: Sequence[str], source: Path | None, output: Path, *, test: bool, force: bool
) -> None:
    """Writes the runs to `output`. `source` is the recording that the log came from, if any."""
    recording, script = recording_and_test(output) if test else (output, None)
    record = record_of(tamago, with_tasks(tamago.log, ids))
    if source:
        record = record.after(Recording(source).record().past)
    record, taken_anew = await mended(record, for_sharing(tamago, record, foreign=bool(source)))
    if taken_anew:
        runs = counted(taken_anew, "run")
        tell(f"The requests of {runs} were worked out anew, to fit the redacted text.")
    if str(output) == "-":
        if test:
            raise UsageError("--test needs a file: give one with -o.")
        sys.stdout.buffer.writelines(record_lines(record))
        return
    with writing(output):
        require_room(recording, tamago.settings.database.name, force=force)
        if script and script.exists() and not force:
            raise UsageError(f"{script} exists. --force replaces it.")
        save(recording, record_lines(record))
        typer.echo(f"Wrote {counted(len(record.runs), 'run')} to {recording}.")
        if script:
            script.write_text(await source_of_test(recording.name, record), "utf-8")
            typer.echo(f"Wrote {script}. Run it with: pytest {script}")
    typer.echo(
        "It holds your prompts, skills, memory and the files that were read. Read it first.",
        err=True,
    )
