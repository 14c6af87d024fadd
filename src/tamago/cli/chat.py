"""The commands that talk to the agent."""

from typing import TYPE_CHECKING, Annotated

import typer

from tamago.cli.common import with_app

if TYPE_CHECKING:
    from tamago.app import App

app = typer.Typer()

Channel = Annotated[str, typer.Option(help="The conversation to continue.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Allow risky actions without asking.")]


@app.command()
def ask(
    text: Annotated[str, typer.Argument(help="The message, or - to read it from standard input.")],
    channel: Channel = "cli",
    yes: Yes = False,
) -> None:
    """Run one turn and print the reply."""
    from tamago.adapters.terminal.audience import TerminalAudience, follow
    from tamago.domain.turn import TurnStarted

    if text == "-":
        text = typer.get_text_stream("stdin", "utf-8-sig", errors="replace").read()
    if not text.strip():
        raise typer.BadParameter("The message is empty.")

    async def job(tamago: "App") -> int:
        started = tamago.here(TurnStarted(input=text), yes=yes)
        return await follow(tamago.runner.start(started, channel, TerminalAudience()))

    raise typer.Exit(with_app(job))
