"""Reads a turn's memory and clock."""

from collections.abc import Callable
from datetime import datetime, timedelta, tzinfo

from tamago.application.engine.run import Run
from tamago.application.memory.access import MemoryAccess
from tamago.application.memory.reopening import Transcripts
from tamago.domain.agent.setup import Setup, SetupRead
from tamago.domain.agent.transcripts import with_transcripts
from tamago.domain.memory.excerpts import excerpt
from tamago.domain.memory.facts import distinct
from tamago.domain.memory.records import (
    BUSY_GAP,
    CacheExpired,
    Memory,
    MemoryRecord,
    Recall,
    Recalled,
    TurnUndone,
)

MOST_RELATED = 3
EXCERPT = 400
"""The characters shown of a found record's input, and of its output."""


async def recall(
    access: MemoryAccess,
    transcripts: Transcripts,
    wording: Setup,
    zone: tzinfo,
    cache_lifetime: Callable[[str], timedelta],
    effect: Recall,
    run: Run,
    address: str,
) -> Recalled:
    """Performs `Recall`. `wording` has the prompts for stubs.

    `cache_lifetime` says how long the provider of a model caches a prefix.
    """
    if any(isinstance(entry.event, TurnUndone) for entry in run.entries):
        # A retry must not see the turn that it replaces.
        await run.save()
    now, guest = access.store.clock.now(), run.started.guest
    models = (e.event.setup.model for e in run.entries if isinstance(e.event, SetupRead))
    lifetime = cache_lifetime(next(models).name) if effect.room else BUSY_GAP
    found = await access.read(
        run, lambda m: m.recollect(run.channel, effect, now, guest, lifetime), quick=True
    )
    if found.cache_expired and effect.room:
        run.record(CacheExpired())
    window, tokens = found.window, 0
    if effect.room and window:
        kept = await access.store.do_inline(lambda: transcripts.of([each.id for each in window]))
        # In a group, what an owner's tools showed is not for a guest's turn to repeat.
        seen = {id_: each for id_, each in kept.items() if each.guest or not guest}
        window, tokens = with_transcripts(window, seen, found.since_cut, effect.room, wording)
    thread, shown = found.thread, {each.id for each in window}
    summary, left_out = thread.shown_with(shown), thread.leaves_out(shown)
    return Recalled(
        now=f"{now.astimezone(zone):%A %Y-%m-%d %H:%M} {zone}",
        parents=(found.head,) if found.head else (),
        window=window,
        window_tokens=tokens,
        related=tuple(glimpse(record, effect.query, zone) for record in found.related),
        facts=tuple(
            Memory(id=fact.run, input=fact.text, output="") for fact in distinct(found.facts)
        ),
        summary=summary.quoted if summary else None,
        left_out=left_out,
        summary_due=left_out or thread.is_due(under_way=1),
    )


def glimpse(record: MemoryRecord, query: str, zone: tzinfo) -> Memory:
    """Gives a found record with its local date, cut down to the part that the query is about."""
    day = datetime.fromisoformat(record.timestamp).astimezone(zone).date()
    return Memory(
        id=record.id,
        input=excerpt(record.input, query, EXCERPT),
        output=excerpt(record.output, query, EXCERPT),
        day=day.isoformat(),
    )
