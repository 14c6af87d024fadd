"""The chat commands."""

import typer

app = typer.Typer()


@app.command()
def ask(text: str, channel: str = "cli", yes: bool = False) -> None:
    """Run one turn and print the reply."""
    from tamago.app import App
    from tamago.cli.common import with_app
    from tamago.domain.turn import TurnStarted

    async def job(tamago: App) -> str:
        started = tamago.here(TurnStarted(input=text), yes=yes)
        return (await tamago.runner.start(started, channel).ended).output

    typer.echo(with_app(job))
