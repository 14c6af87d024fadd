"""How far a front has read, for a service that does not keep that for it.

It is beside the log and not in it, so that a restored backup does not answer old messages again.
"""

import asyncio
import json
from pathlib import Path

from tamago.adapters.drafts import drafted
from tamago.domain.errors import StoreError


class Position:
    """`at` is the service's own mark, and `begun` the Unix time of the front's first start."""

    def __init__(self, path: Path) -> None:
        self._path, self.at, self.begun = path, "", 0.0

    def resume(self, present: str, now: float) -> None:
        """Takes up the position that was kept. Without one, the front begins at the `present`."""
        try:
            self.at, self.begun = json.loads(self._path.read_bytes())
        except (FileNotFoundError, ValueError):
            self.at, self.begun = present, now
            self._keep(present)

    async def move(self, position: str, *, durably: bool) -> None:
        if durably:
            await asyncio.to_thread(self._keep, position)
        self.at = position

    def _keep(self, position: str) -> None:
        try:
            with drafted(self._path, [json.dumps([position, self.begun]).encode()]):
                pass
        except OSError as error:
            raise StoreError(f"Cannot write {self._path}: {error.strerror}.") from None
