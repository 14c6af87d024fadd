"""Carries out `,trace`, which shows what a run of this chat did."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import dropwhile, islice
from typing import Protocol

from tamago.application.engine.run import Run
from tamago.application.engine.store import Store
from tamago.domain.errors import TamagoError, UsageError
from tamago.domain.history.trace import trace


class ListedRun(Protocol):
    @property
    def id(self) -> str: ...

    @property
    def channel(self) -> str: ...

    @property
    def title(self) -> str: ...


@dataclass(eq=False, repr=False)
class Tracing:
    """Finds a run and describes it.

    `runs_in` lists a channel's runs, newest first, and `find` looks one up by its id's start.
    """

    store: Store
    runs_in: Callable[[str], Iterable[ListedRun]]
    find: Callable[[str], ListedRun]

    async def command(self, argument: str, run: Run) -> str:
        log = self.store.log
        return await self.store.do(lambda: trace(log.stream(self._chosen(argument.strip(), run))))

    def _chosen(self, name: str, run: Run) -> str:
        """Gives the id of the run to show. It is one of this chat, where others may be reading."""
        if not name or name.lower() == "last":
            # Ids are not compared, since they are out of order after the clock has been set back.
            from_this = dropwhile(lambda row: row.id != run.id, self.runs_in(run.channel))
            for row in islice(from_this, 1, None):
                if not row.title.lower().startswith((",trace", "/trace")):
                    return row.id
            raise UsageError("Nothing has run in this chat yet.")
        try:
            row = self.find(name)
        except TamagoError as error:
            raise UsageError(str(error)) from None
        if row.channel != run.channel:
            raise UsageError(f"That run is of another chat. `tamago runs show {row.id}` shows it.")
        return row.id
