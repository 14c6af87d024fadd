"""The command that serves the web inspector."""

import gc
import signal
from contextlib import nullcontext, suppress
from functools import partial
from typing import TYPE_CHECKING, Annotated

import typer

from tamago.cli.sources import Source, open_to_read, with_source

if TYPE_CHECKING:
    from tamago.app import App

app = typer.Typer()


@app.command()
def ui(
    source: Source = None,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="By default 8765, or any if that is taken.")
    ] = None,
    host: Annotated[
        str, typer.Option(help="The IPv4 address to listen on. Change it only inside a container.")
    ] = "127.0.0.1",
) -> None:
    """Open the read-only web inspector."""
    from tamago.adapters.inspector.gate import Gate
    from tamago.adapters.inspector.server import listen, server
    from tamago.wiring.history import current_swaps
    from tamago.wiring.inspector import inspector

    async def serve(shown: "App") -> None:
        # A recording is shown from a folder of its own, which has none of the user's files.
        async with open_to_read() if source else nullcontext(shown) as own:
            gate = Gate()
            current = partial(current_swaps, own, foreign=bool(source))
            site = inspector(shown, gate, current, str(source or ""))
            # Or the collector would walk every imported module in the midst of a large page.
            gc.freeze()
            with listen(host, port) as listener:
                typer.echo(gate.link(listener.getsockname()[1]))
                typer.echo("Whoever has this link can read every run. Ctrl-C ends it.", err=True)
                await server(site).serve([listener])

    # As Ctrl-C does, so that a recording's folder is removed.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        with_source(source, serve, create=True)
