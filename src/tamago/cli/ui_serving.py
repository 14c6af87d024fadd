"""The three ways of `tamago ui`: the inspector alone, a chat of its own, or that of `serve`."""

import asyncio
import gc
import os
import signal
import sys
import webbrowser
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from threading import Thread

import typer
from starlette.types import ASGIApp

from tamago.adapters.inspector.gate import Gate
from tamago.adapters.inspector.server import listen, serving
from tamago.app import App
from tamago.cli.common import tell
from tamago.cli.serving import let_runs_end, log_to_stderr
from tamago.cli.sources import open_to_read
from tamago.domain.engine.events import RunStarted
from tamago.wiring import holds
from tamago.wiring.history import current_swaps
from tamago.wiring.inspector import inspector
from tamago.wiring.models import key_advice
from tamago.wiring.web_pages import own_chat, web_front


@dataclass(frozen=True)
class Door:
    """Where the site listens, and whether a browser is opened on it."""

    host: str
    port: int | None
    opens: bool

    async def serve(
        self, site: ASGIApp, gate: Gate, closing: Callable[[], None] = lambda: None
    ) -> None:
        """Prints the link, and serves until Ctrl-C or SIGTERM."""
        stop = asyncio.Event()
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        # Or the collector would walk every imported module in the midst of a large page.
        gc.freeze()
        with listen(self.host, self.port) as listener:
            port = listener.getsockname()[1]
            typer.echo(gate.link(port))
            may = "run commands as you" if gate.has_chat else "read every run"
            tell(f"Whoever has this link can {may}. Ctrl-C ends it.")
            if self.opens and _has_desktop():
                Thread(target=webbrowser.open, args=[gate.link_for_once(port)], daemon=True).start()
            async with serving(site, listener, closing):
                await stop.wait()


async def serve_inspector(door: Door, source: Path | None, shown: App) -> None:
    # A recording is shown from a folder of its own, which has none of the user's files.
    async with open_to_read() if source else nullcontext(shown) as own:
        gate, current = Gate(), partial(current_swaps, own, foreign=bool(source))
        await door.serve(inspector(shown, gate, current, str(source or "")), gate)


async def serve_relay(door: Door, socket: Path, app: App) -> None:
    from tamago.adapters.fronts.web.relay import Relay

    gate, relay = Gate(has_chat=True), Relay(socket)
    site = inspector(app, gate, partial(current_swaps, app), chat=relay.routes())
    try:
        await door.serve(site, gate, relay.close)
    finally:
        await relay.closed()


async def serve_chat(door: Door, app: App) -> None:
    if not app.gateways.of(web_front(app)).take_lead():
        tell("Another Tamago has the web chat, at the link that it printed. This is the inspector.")
        await serve_inspector(door, None, app)
        return
    log_to_stderr(app.redactor)
    app.here(RunStarted(input=""))  # Wrong settings end the command now, not at each message.
    for notice in filter(None, (key_advice(app), await holds.backlog(app).notice())):
        tell(notice)
    gc.set_threshold(700)
    async with own_chat(app) as api:
        gate = Gate(has_chat=True)
        site = inspector(app, gate, partial(current_swaps, app), chat=api.routes())
        await door.serve(site, gate, api.live.close)
    await let_runs_end(app)


def _has_desktop() -> bool:
    """Without one, `webbrowser` would start a text browser in this very terminal."""
    named = any(map(os.environ.get, ("BROWSER", "DISPLAY", "WAYLAND_DISPLAY")))
    return named or sys.platform == "darwin"
