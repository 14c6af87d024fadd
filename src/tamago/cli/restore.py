"""`tamago restore`, and `tamago held` for the work that it sets aside."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tamago.adapters.fronts.terminal.text import printable
from tamago.cli.common import reported, with_app

if TYPE_CHECKING:
    from tamago.app import App
    from tamago.application.upkeep.backlog import Work

app = typer.Typer()
held = typer.Typer(help="List, release or drop the work that a restore has set aside.")
app.add_typer(held, name="held")

Ids = Annotated[list[str] | None, typer.Argument(metavar="[ID]...", show_default=False)]
Everything = Annotated[bool, typer.Option("--all", help="All that is held.")]


@app.command()
def restore(file: Path) -> None:
    """Replace the database with a backup, keeping the old one."""
    import asyncio

    from tamago import restoring
    from tamago.settings import Settings

    with reported():
        done = asyncio.run(restoring.restore(Settings.load(), file))
    report = done.report
    typer.echo(f"Restored {done.events:,} events from {file}.")
    if done.kept:
        typer.echo(f"The database it replaced is kept as {done.kept}.")
    _tell("Not taken up again, since it was done or ended after the backup:", report.overtaken)
    _tell("Stopped, since the restored database does not know these jobs:", done.stopped)
    _tell("Erased again, since it was forgotten after the backup:", report.forgotten)
    if report.doubt:
        typer.echo(
            f"\nThe database to replace {report.doubt}, so what happened after the backup is not "
            "known.\nWhatever was forgotten, cancelled, removed or revoked since may be back.",
            err=True,
        )
        _tell("Check who is admitted and what is granted:", done.rights or ["Nobody and nothing."])
        _tell("Skipped until its next time:", report.skipped)
    _tell_held(report.held, err=True)


@held.callback(invoke_without_command=True)
def list_held(context: typer.Context) -> None:
    if context.invoked_subcommand:
        return
    from tamago.wiring.holds import backlog

    if works := with_app(lambda tamago: backlog(tamago).held()):
        _tell_held(works, err=False)
    else:
        typer.echo("Nothing is held.")


@held.command()
def release(ids: Ids = None, everything: Everything = False) -> None:
    """Let held work go on, under `serve` or `resume`."""
    _settle(ids or [], everything, drop=False)


@held.command()
def drop(ids: Ids = None, everything: Everything = False) -> None:
    """End held work without doing it."""
    _settle(ids or [], everything, drop=True)


def _settle(ids: Sequence[str], everything: bool, *, drop: bool) -> None:
    from tamago.domain.errors import UsageError
    from tamago.wiring.holds import backlog

    async def job(tamago: "App") -> None:
        if bool(ids) == everything:
            raise UsageError("Give either ids or --all. `tamago held` lists the ids.")
        pending = backlog(tamago)
        works = await pending.held() if everything else [await pending.find(id_) for id_ in ids]
        for work in dict.fromkeys(works):
            await (pending.drop(work) if drop else pending.release(work))
            typer.echo(printable(f"{'Dropped' if drop else 'Released'} {work.line}"))
        if not works:
            typer.echo("Nothing is held.")
        elif not drop:
            typer.echo("`tamago serve` takes it up when it starts, and `tamago resume` at once.")

    with_app(job)


def _tell_held(works: Sequence["Work"], *, err: bool) -> None:
    from tamago.application.upkeep.backlog import HOW_TO_SETTLE

    if works:
        _tell("Held, since it may have been done already:", works, err=err)
        typer.echo(HOW_TO_SETTLE, err=err)


def _tell(heading: str, items: Sequence["Work | str"], *, err: bool = True) -> None:
    if items:
        lines = (item if isinstance(item, str) else item.line for item in items)
        typer.echo(printable("\n  ".join([f"\n{heading}" if err else heading, *lines])), err=err)
