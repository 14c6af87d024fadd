"""Searches memory, for a chat or for the owner of the database."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, tzinfo

from tamago.application.engine.run import Run
from tamago.application.memory.access import Match, MemoryAccess, ResultPlace, Similar
from tamago.application.memory.embeddings import Embeddings
from tamago.application.memory.recall import EXCERPT, glimpse
from tamago.application.tools.tool import Parameters
from tamago.domain.agent.shown import shown_in
from tamago.domain.agent.stubs import ContextCleared, Original
from tamago.domain.agent.transcripts import TranscriptKept
from tamago.domain.errors import UsageError
from tamago.domain.memory.excerpts import excerpt, held_words
from tamago.domain.memory.records import FoundRecord, MemoriesQuoted
from tamago.domain.redaction import Redactor

MOST_RESULTS = 1000

logger = logging.getLogger(__name__)


class Query(Parameters):
    query: str


@dataclass(eq=False, repr=False)
class MemorySearch:
    """Searches by words and dates, and by meaning if there are `embeddings`."""

    access: MemoryAccess
    zone: tzinfo
    redactor: Redactor
    embeddings: Embeddings | None

    async def records(self, query: str, channel: str | None, limit: int) -> list[FoundRecord]:
        """Gives the best records first, from one channel or from all."""
        if not 0 <= limit <= MOST_RESULTS:
            raise UsageError(f"The limit must lie between 0 and {MOST_RESULTS:,}.")
        now, query, live = self._now(), self.redactor.value(query), self.access.live
        scope = None if channel is None else {self.redactor.value(channel)}
        similar, notice = await self._similar(query)
        if notice:
            logger.warning("%s", notice)
        matches = await self.access.store.do(
            lambda: live.search(query, scope, limit, now, similar=similar)
        )
        return await self._with_excerpts(matches, query, moved=False)

    async def use(self, asked: Query, run: Run) -> str:
        """Carries out a call of the `search_memory` tool."""
        return await self.command(asked.query, run, limit=10)

    async def command(self, query: str, run: Run, limit: int = 5) -> str:
        """Carries out `,search`, which reads only the chats of the run's person, or its group."""
        if not query.strip():
            raise UsageError("Say what to look for, as in `,search dentist`.")
        now, query, guest = self._now(), self.redactor.text(query), run.started.guest
        # Vectors go by positions in the log, which a fork's own tables do not have.
        similar, notice = (None, "") if run.is_fork else await self._similar(query)
        access = replace(self.access, kinds=(*self.access.kinds, TranscriptKept, ContextCleared))
        matches = await access.read(
            run,
            lambda m: m.search(
                query, m.scope(run.channel), limit, now, guest=guest, similar=similar
            ),
        )
        records = await self._with_excerpts(matches, query, moved=run.is_fork)
        ids, by_meaning = tuple(record.id for record in records), bool(similar or notice)
        if ids or by_meaning:
            run.record(MemoriesQuoted(ids=ids, by_meaning=by_meaning))
        if not records:
            return f"Nothing in this chat's memory matches. {notice}".strip()
        described = [self._described(record, query) for record in records]
        return "\n\n".join([*described, f"({notice})"] if notice else described)

    async def _similar(self, query: str) -> tuple[Similar | None, str]:
        if not (self.embeddings and query.strip()):
            return None, ""
        similar, notice = await self.embeddings.similar(query)
        return similar, self.redactor.text(notice)

    async def _with_excerpts(
        self, matches: Sequence[Match], query: str, *, moved: bool
    ) -> list[FoundRecord]:
        def read() -> list[FoundRecord]:
            return [_found(m, m.result and self._result(m.result, moved), query) for m in matches]

        return await self.access.store.do(read)

    def _result(self, place: ResultPlace, moved: bool) -> Original | None:
        """Reads a result from the log. In a fork's tables the positions have `moved`."""
        log = self.access.store.log
        entries = log.stream(place.run) if moved else log.at([place.position])
        return next((r for e in entries for r in shown_in(e.event) if r.id == place.id), None)

    def _described(self, record: FoundRecord, query: str) -> str:
        memory = glimpse(record, query, self.zone)
        return f"[{memory.day}] {memory.input}\n{source_line(record)}→ {memory.output}"

    def _now(self) -> datetime:
        return self.access.store.clock.now().astimezone(self.zone)


def source_line(record: FoundRecord) -> str:
    """Gives a line with what a tool showed, if the record was found by that."""
    shown = " ".join(record.excerpt.split())
    return f"({record.source} showed: {shown})\n" if record.source else ""


def _found(match: Match, result: Original | None, query: str) -> FoundRecord:
    """Takes the excerpt from the input or the output, unless a result holds a word they lack."""
    record = match.record
    said = {text: held_words(text, query) for text in (record.input, record.output)}
    text, source = max(said, key=lambda each: len(said[each])), ""
    if result:
        spoken = set().union(*said.values())
        if not spoken or held_words(result.text, query) - spoken:
            text, source = result.text, result.label
    return FoundRecord(**vars(record), excerpt=excerpt(text, query, EXCERPT), source=source)
