"""Searches memory, for a chat or for the owner of the database."""

from dataclasses import dataclass
from datetime import datetime, tzinfo

from tamago.application.engine.run import Run
from tamago.application.memory.access import MemoryAccess
from tamago.application.memory.recall import glimpse
from tamago.application.tools.tool import Parameters
from tamago.domain.errors import UsageError
from tamago.domain.memory.records import MemoriesQuoted, MemoryRecord
from tamago.domain.redaction import Redactor

MOST_RESULTS = 1000


class Query(Parameters):
    query: str


@dataclass(frozen=True)
class MemorySearch:
    access: MemoryAccess
    zone: tzinfo
    redactor: Redactor

    async def records(self, query: str, channel: str | None, limit: int) -> list[MemoryRecord]:
        """Gives the best records first, from one channel or from all."""
        if not 0 <= limit <= MOST_RESULTS:
            raise UsageError(f"The limit must lie between 0 and {MOST_RESULTS:,}.")
        now, clean, live = self._now(), self.redactor.value, self.access.live
        scope = None if channel is None else {clean(channel)}
        return await self.access.store.do(lambda: live.search(clean(query), scope, limit, now))

    async def use(self, asked: Query, run: Run) -> str:
        """Carries out a call of the `search_memory` tool."""
        return await self.command(asked.query, run, limit=10)

    async def command(self, query: str, run: Run, limit: int = 5) -> str:
        """Carries out `,search`, which reads only the run's own chat."""
        if not query.strip():
            raise UsageError("Say what to look for, as in `,search dentist`.")
        now, query = self._now(), self.redactor.text(query)
        records = await self.access.read(run, lambda m: m.search(query, {run.channel}, limit, now))
        if not records:
            return "Nothing in this chat's memory matches."
        run.record(MemoriesQuoted(ids=tuple(record.id for record in records)))
        found = (glimpse(record, query, self.zone) for record in records)
        return "\n\n".join(f"[{memory.day}] {memory.input}\n→ {memory.output}" for memory in found)

    def _now(self) -> datetime:
        return self.access.store.clock.now().astimezone(self.zone)
