"""Reads a turn's memory and clock."""

from datetime import datetime, tzinfo
from typing import Protocol

from tamago.application.run import Run
from tamago.application.store import Store
from tamago.domain.memory import Memory, Recall, Recalled


class Memories(Protocol):
    def window(
        self, channel: str, parent: str, now: datetime
    ) -> tuple[tuple[str, ...], tuple[Memory, ...]]:
        """The parents of the next record, and the records that its turn sees, oldest first."""


async def recall(
    store: Store, memories: Memories, zone: tzinfo, effect: Recall, run: Run, address: str
) -> Recalled:
    now = store.clock.now()
    parents, window = await store.do(lambda: memories.window(run.channel, effect.parent, now))
    local = f"{now.astimezone(zone):%A %Y-%m-%d %H:%M} {zone}"
    return Recalled(now=local, parents=parents, window=window)
