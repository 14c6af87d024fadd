"""What `export` writes."""

import re
import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import NamedTemporaryFile

import typer

from tamago.adapters.recordings.reader import Recording
from tamago.adapters.recordings.writer import FORMAT, recording_lines
from tamago.app import App
from tamago.domain.errors import TamagoError, UsageError
from tamago.domain.events import Entry
from tamago.domain.memory import Recalled
from tamago.domain.model import AskModel
from tamago.domain.timetravel.describing import counted
from tamago.testing.recorded import Replayed, source_of_test


def export_runs(tamago: App, ids: Sequence[str], output: Path, *, test: bool, force: bool) -> None:
    # Secrets are redacted again, since one may have become known after the run.
    lines = recording_lines(
        [replace(entry, event=tamago.redactor.value(entry.event)) for entry in _needed(entries)]
        for entries in map(tamago.log.stream, ids)
    )
    if str(output) == "-":
        if test:
            raise UsageError("--test needs a file: give one with -o.")
        sys.stdout.buffer.writelines(lines)
        return
    recording, script = _paths(output) if test else (output, None)
    try:
        _require_room(tamago, recording, script, force=force)
        _write(recording, lines)
        typer.echo(f"Wrote {counted(len(ids), 'run')} to {recording}.")
        if script:
            last = Replayed(tamago.log.stream(ids[-1]))
            script.write_text(source_of_test(recording.name, last), "utf-8")
            typer.echo(f"Wrote {script}. Run it with: pytest {script}")
    except OSError as error:
        raise TamagoError(f"Cannot write {output}: {error.strerror}.") from None
    typer.echo("It holds your prompts, skills and memory: read it before sharing it.", err=True)


def _needed(entries: Sequence[Entry]) -> Iterable[Entry]:
    """Without the recalled text that no request held, which may be from other channels."""
    # An agent's requests, at deeper addresses, hold no memory.
    used = any(isinstance(e.event, AskModel) and "/" not in e.address for e in entries)
    for entry in entries:
        unused = isinstance(entry.event, Recalled) and not used
        yield (
            replace(entry, event=entry.event.but(window=(), related=(), facts=()))
            if unused
            else entry
        )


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


def _write(path: Path, lines: Iterable[bytes]) -> None:
    """The file is private, and appears only once it is whole and known to be readable."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with NamedTemporaryFile(dir=path.parent, prefix=f"{path.name}.", delete=False) as file:
        draft = Path(file.name)
        try:
            file.writelines(lines)
            file.flush()
            Recording(draft)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
