"""The copy of the workspace in which an evaluated turn goes on once it leaves its record."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from pathlib import Path

from tamago.application.rewind.scratch import TODAYS
from tamago.domain.engine.events import Entry
from tamago.domain.errors import Failed
from tamago.domain.history.undo import touches_files
from tamago.domain.tools import CallTool

Action = Callable[[], Awaitable[object]]


class TrialCopy:
    """Follows a turn along its recorded actions, and fills the copy only when it departs from them.

    Until then the record answers, so most turns copy nothing. The snapshot of that moment holds
    what the commands before it did, although they did not run again.
    """

    def __init__(
        self,
        entries: Sequence[Entry],
        write_out: Callable[[str, Path, str], Awaitable[list[str]]],
        path: Path,
        todays: str,
    ) -> None:
        self.path, self.notices = path, list[str]()
        self._write_out, self._todays = write_out, todays
        self._actions: list[str] = []
        self._places: dict[str, int] = {}
        """By the address of a recorded call: how many actions came before it."""
        for entry in entries:
            if isinstance(entry.event, CallTool):
                self._places[entry.address] = len(self._actions)
                self._actions += [entry.address] if touches_files(entry.event) else []
        self._passed: list[Action | None] = []
        self._filled, self._filling = False, asyncio.Lock()

    def follows(self, address: str, action: Action | None = None) -> bool:
        """Tells whether the files are as the recorded call found them, and if so passes it.

        `action` repeats the call in the copy, which is needed only if no snapshot is kept.
        """
        if self._filled or self._places.get(address) != len(self._passed):
            return False
        self._passed += [action] if address in self._actions else []
        return True

    async def fill(self) -> None:
        """Writes out the workspace as it was at this point. It does so only once."""
        async with self._filling:
            if self._filled:
                return
            self._filled = True
            following = next(iter(self._actions[len(self._passed) :]), "after the last action")
            self.notices = await self._write_out(following, self.path, self._todays)
            for action in filter(None, self._passed) if TODAYS in self.notices else ():
                with suppress(Failed):
                    await action()
