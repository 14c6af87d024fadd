"""The commands that look after the database and the installation."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tamago.adapters.fronts.terminal.text import printable
from tamago.cli.common import reported, with_app
from tamago.cli.sources import Json

if TYPE_CHECKING:
    from tamago.app import App

app = typer.Typer()

_COLOURS = {"ok": "green", "warning": "yellow", "error": "red"}


@app.command()
def rebuild() -> None:
    """Recompute every table from the events."""
    _discard_damaged_tables()

    async def job(tamago: "App") -> int:
        await tamago.store.do(tamago.database.rebuild)
        return tamago.log.head()

    typer.echo(f"Rebuilt the projections from {with_app(job):,} events.")


@app.command()
def repair() -> None:
    """Mend the damage that `doctor` finds, and cut out what cannot be mended."""
    from tamago.adapters.store.backups import check
    from tamago.adapters.store.damage import describe
    from tamago.adapters.store.erasure import SqliteEraser
    from tamago.domain.text import counted

    _discard_damaged_tables()

    async def job(tamago: "App") -> None:
        eraser = SqliteEraser(tamago.log.path, tamago.database.rebuild)
        if mended := eraser.mend() + eraser.mend_contents():
            typer.echo(f"Mended {counted(mended, 'row')}.")
        if cut := eraser.cut_out_damage():
            typer.echo(printable(f"Cut out {describe(cut)}, which now replay as forgotten."))
        typer.echo(f"The database is sound, and holds {check(tamago.log.path):,} events.")

    with_app(job)


def _discard_damaged_tables() -> None:
    from tamago.adapters.store.mending import renew_pages
    from tamago.settings import Settings

    with reported():
        if (database := Settings.load().database).is_file():
            renew_pages(database)


@app.command()
def backup(
    file: Path,
    force: Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")] = False,
) -> None:
    """Copy the database to a file, even while Tamago runs."""
    from tamago.adapters.store.backups import back_up
    from tamago.settings import Settings

    with reported():
        settings = Settings.load()
        events = back_up(settings.database, file, overwrite=force)
    typer.echo(f"Backed up {events:,} events to {file}.")
    typer.echo(
        f"Skills, preferences, agents and mcp.json are files in {settings.config_base}, "
        "and are not in the backup.",
        err=True,
    )


@app.command()
def doctor(json: Json = False) -> None:
    """Check the settings, the database and each feature."""
    import asyncio

    from tamago.cli.showing import coloured, json_array
    from tamago.doctor import diagnose

    with reported():
        findings = asyncio.run(diagnose())
    if json:
        json_array(findings)
    else:
        width = max(len(finding.subject) for finding in findings)
        for finding in findings:
            level = coloured(f"{finding.level:8}", _COLOURS[finding.level])
            text = finding.text.replace("\n", "\n" + " " * (width + 10))
            typer.echo(level + printable(f"{finding.subject:{width}}  {text}"))
    raise typer.Exit(int(any(finding.level == "error" for finding in findings)))
