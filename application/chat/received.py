"""Keeps the files that a guest sends in private, and reads them again: `read_received`."""

from collections.abc import Awaitable, Callable, Collection
from dataclasses import dataclass

from pydantic import Field

from tamago.application.chat.persons import Persons
from tamago.application.engine.run import Origin, Run
from tamago.application.engine.store import Store
from tamago.application.tools.tool import Parameters
from tamago.domain.chat.received import LARGEST_KEPT, MOST_KEPT_IN_ALL, FileReceived, ReceivedFile
from tamago.domain.errors import Failed
from tamago.domain.memory.records import MemoriesQuoted
from tamago.domain.tools import ToolReturned

MOST_LISTED = 100


class ReadReceived(Parameters):
    name: str = ""
    page: int = Field(1, ge=1)
    offset: int = Field(0, ge=0)


@dataclass(eq=False, repr=False)
class ReceivedFiles:
    """A guest's files. `listed` gives those of some channels, newest first, and blocks."""

    store: Store
    persons: Persons
    listed: Callable[[Collection[str]], list[ReceivedFile]]
    read: Callable[[bytes, ReadReceived], Awaitable[ToolReturned]]

    def open_to(self, origin: Origin) -> bool:
        return origin.started.guest and self.persons.is_private(origin.channel)

    async def keep(self, name: str, data: bytes, run: Run) -> str:
        """Records a file with its turn. Gives the reason if it is not kept."""
        if len(data) > LARGEST_KEPT:
            return f"It was not kept, since it is larger than {LARGEST_KEPT:,} bytes."
        unsaved = (e.event for e in run.entries if not e.position)
        taken = sum(len(event.data) for event in unsaved if isinstance(event, FileReceived))
        taken += sum(file.size for file in await self._files(run))
        if taken + len(data) > MOST_KEPT_IN_ALL:
            return f"It was not kept, since a guest's files may take {MOST_KEPT_IN_ALL:,} bytes."
        if run.redactor.finds_in_file(data):
            return "It was not kept, since it holds one of Tamago's secrets."
        run.record(FileReceived(name=name, data=data))
        return ""

    async def use(self, order: ReadReceived, run: Run) -> str | ToolReturned:
        """Carries out a call of the tool. Of two files with one name it reads the newer."""
        files = await self._files(run)
        wanted = order.name.strip().casefold()
        if file := next((each for each in files if each.name.casefold() == wanted), None):
            [entry] = await self.store.do(lambda: self.store.log.at([file.position]))
            if not isinstance(entry.event, FileReceived):
                raise Failed(f"{file.name} is damaged or has been erased.")
            run.record(MemoriesQuoted(ids=(file.run,)))
            return await self.read(entry.event.data, order)
        if not (files := files[:MOST_LISTED]):
            return "The user has sent no files."
        run.record(MemoriesQuoted(ids=tuple(each.run for each in files)))
        names = "\n".join(dict.fromkeys(each.name for each in files))
        return f"{'There is no such file. ' if wanted else ''}The user has sent:\n{names}"

    async def _files(self, run: Run) -> list[ReceivedFile]:
        return await self.store.do(lambda: self.listed(self.persons.scope(run.channel)))
