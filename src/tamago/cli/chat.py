"""The commands that talk to the agent."""

import os
from typing import Annotated

import typer

from tamago.application.loading import loading
from tamago.cli.common import given_text, reported, with_app
from tamago.cli.first_start import offer_setup
from tamago.cli.sources import Yes

app = typer.Typer()

Channel = Annotated[str, typer.Option(help="The conversation to continue.")]

_GREETING = "Tamago. ,help lists the commands, and Ctrl-D leaves."


@app.command()
def chat(channel: Channel = "cli", yes: Yes = False) -> None:
    """Chat in the terminal (the default). Piped input is one turn a line."""
    import asyncio

    if os.isatty(0) and os.isatty(1):
        from prompt_toolkit.utils import is_dumb_terminal

        offer_setup()
        # On a dumb terminal, such as Emacs's shell, prompt_toolkit never draws the prompt.
        if not is_dumb_terminal():
            with reported():
                asyncio.run(_at_prompt(channel, yes))
            return
        typer.echo(_GREETING)
    from tamago.cli.chatting import chat_by_line

    raise typer.Exit(with_app(lambda tamago: chat_by_line(tamago, channel, yes=yes)))


async def _at_prompt(channel: str, yes: bool) -> None:
    """Shows the prompt first, and loads the engine while the user types."""
    import asyncio
    from importlib import import_module

    from tamago.adapters.fronts.terminal.prompt import Prompt

    async with Prompt().open(_GREETING) as prompt:
        for module in ("tamago.cli.chatting", "tamago.adapters.fronts.terminal.streaming"):
            await asyncio.to_thread(loading()(import_module), module)
        from tamago.cli.chatting import chat_at_prompt

        await chat_at_prompt(prompt, channel, yes=yes)


@app.command()
def ask(
    text: Annotated[str, typer.Argument(help="The message, or - to read it from standard input.")],
    channel: Channel = "cli",
    yes: Yes = False,
    files: Annotated[
        list[str] | None,
        typer.Option(
            "--file", "-f", metavar="PATH", help="Attach a file or image. Can be repeated."
        ),
    ] = None,
) -> None:
    """Run one turn and print the reply."""
    with loading():
        from tamago.cli.chatting import ask_once

    text = given_text(text)
    raise typer.Exit(
        with_app(lambda tamago: ask_once(tamago, text, channel, yes=yes, files=files or ()))
    )


@app.command()
def resume(
    run: Annotated[str | None, typer.Argument(help="One run's id, or its start.")] = None,
) -> None:
    """Finish what a dead process left, and ask parked questions again."""
    from tamago.cli.resuming import resume_runs

    raise typer.Exit(with_app(lambda tamago: resume_runs(tamago, run)))
