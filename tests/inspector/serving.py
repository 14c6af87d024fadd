"""An inspector on a loopback port of its own, over a scenario's log."""

import asyncio
from contextlib import asynccontextmanager
from functools import partial

from tamago.adapters.inspector.gate import Gate
from tamago.adapters.inspector.server import listen, server
from tamago.wiring.history import current_swaps
from tamago.wiring.inspector import inspector


@asynccontextmanager
async def serving(app, recording=""):
    """Gives the link that `tamago ui` would print."""
    gate = Gate()
    with listen("127.0.0.1", 0) as listener:
        running = server(inspector(app, gate, partial(current_swaps, app), recording))
        task = asyncio.create_task(running.serve([listener]))
        try:
            yield gate.link(listener.getsockname()[1])
        finally:
            running.should_exit = True
            await task
