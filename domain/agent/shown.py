"""What a turn's tools showed, as far as a search should find it."""

from tamago.domain.agent.stubs import ContextCleared, Original, originals_in
from tamago.domain.agent.transcripts import TranscriptKept
from tamago.domain.engine.events import Event

_NOTHING_NEW = {"search_memory", "reopen", "remember", "schedule", "read_skill", "write_file"}
"""Tools whose results quote memory or Tamago's own files, or only confirm a change."""


def shown_in(event: Event) -> list[Original]:
    """Gives the results that an event holds, less stubs and those that only quote memory."""
    if isinstance(event, TranscriptKept):
        results = tuple(originals_in(event.messages, short_too=True))
    else:
        results = event.originals if isinstance(event, ContextCleared) else ()
    return [
        each
        for each in results
        if each.text
        and not each.text.startswith("[Cleared")
        and not each.label.startswith("arguments of ")
        and each.label.partition(":")[0] not in _NOTHING_NEW
    ]
