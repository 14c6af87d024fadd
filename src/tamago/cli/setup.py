"""The command `setup`."""

import os

import typer

from tamago.cli.common import reported

app = typer.Typer()


@app.command()
def setup() -> None:
    """Choose a model, a key and a Telegram bot, check each, and keep them."""
    from tamago.cli.chat import chat
    from tamago.cli.setting_up import set_up

    with reported():
        set_up()
    if os.isatty(0) and os.isatty(1):
        chat()
