"""The command `setup`."""

import os
from typing import Annotated, Literal

import typer

from tamago.cli.common import reported

app = typer.Typer()


@app.command()
def setup(
    service: Annotated[
        Literal["matrix"] | None, typer.Argument(help="Log a Matrix bot in, and do nothing else.")
    ] = None,
) -> None:
    """Choose a model, a key and a Telegram bot, check each, and keep them."""
    from tamago.cli.chat import chat
    from tamago.cli.setting_up import set_up
    from tamago.cli.setting_up_matrix import set_up_matrix

    with reported():
        set_up_matrix() if service else set_up()
    if not service and os.isatty(0) and os.isatty(1):
        chat()
