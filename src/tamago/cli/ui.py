"""The command that serves the web chat and the inspector."""

import os
import signal
from contextlib import suppress
from functools import partial
from typing import Annotated

import typer

from tamago.cli.common import reported, with_app
from tamago.cli.first_start import offer_setup
from tamago.cli.sources import Source, with_source

app = typer.Typer()


@app.command()
def ui(
    read_only: Annotated[
        bool, typer.Option("--read-only", help="Serve the inspector alone, with no chat.")
    ] = False,
    source: Source = None,
    opens: Annotated[
        bool, typer.Option("--open/--no-open", help="On a terminal, open the link in a browser.")
    ] = True,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="By default 8765, or any if that is taken.")
    ] = None,
    host: Annotated[
        str, typer.Option(help="The IPv4 address to listen on. Change it only inside a container.")
    ] = "127.0.0.1",
) -> None:
    """Chat in the browser, and inspect runs there."""
    from tamago.cli.ui_serving import Door, serve_chat, serve_inspector, serve_relay
    from tamago.wiring.web_chat import WebChatSettings

    attended = os.isatty(0) and os.isatty(1)
    door = Door(host, port, opens and attended)
    # As Ctrl-C does, so that a recording's folder is removed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), reported():
        if read_only or source:
            with_source(source, partial(serve_inspector, door, source), create=True)
        elif socket := WebChatSettings.load().ui_socket:
            with_source(None, partial(serve_relay, door, socket), create=True)
        else:
            if attended:
                offer_setup()
            with_app(partial(serve_chat, door))
