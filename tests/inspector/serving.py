"""An inspector on a loopback port of its own, over a scenario's log."""

from contextlib import asynccontextmanager
from functools import partial

from tamago.adapters.inspector import server
from tamago.adapters.inspector.gate import Gate
from tamago.wiring.history import current_swaps
from tamago.wiring.inspector import inspector


@asynccontextmanager
async def serving(app, recording=""):
    """Gives the link that `tamago ui` would print."""
    gate = Gate()
    site = inspector(app, gate, partial(current_swaps, app), recording)
    with server.listen("127.0.0.1", 0) as listener:
        async with server.serving(site, listener):
            yield gate.link(listener.getsockname()[1])
