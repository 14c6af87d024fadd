"""The index of what tools and documents showed. The text itself stays in the log."""

from collections.abc import Collection, Sequence
from hashlib import blake2b

from sqlalchemy import Column, Connection, Integer, MetaData, Table, Text, func, select, text

from tamago.domain.agent.shown import shown_in
from tamago.domain.agent.stubs import ContextCleared
from tamago.domain.agent.transcripts import TranscriptKept
from tamago.domain.engine.events import Entry
from tamago.domain.memory.words import keywords
from tamago.projections.memory.tables import add_word_index
from tamago.projections.projection import Projection, execute_many

_tables = MetaData()
results = Table(
    "shown_results",
    _tables,
    Column("number", Integer, primary_key=True),
    Column("run", Text, nullable=False),
    Column("position", Integer, nullable=False),
    Column("id", Text, nullable=False),
    Column("size", Integer, nullable=False),
)
add_word_index(_tables, "shown_index")

_INSERT = results.insert()
_LAST = select(func.coalesce(func.max(results.c.number), 0))
_INDEX = text("INSERT INTO shown_index (rowid, words) VALUES (:number, :words)")


def readable_in(channels: Collection[str], *, guest: bool) -> str:
    """Gives an expression for the index that matches only what this reader may find."""
    roles = (True,) if guest else (True, False)
    marks = (_mark(channel, guest=role) for channel in channels for role in roles)
    return "(" + " OR ".join(f'"{mark}"' for mark in marks) + ")"


def _mark(channel: str, *, guest: bool) -> str:
    """A word that says whose a result is. No text can forge it, as `keywords` drops a §."""
    digest = blake2b(channel.encode(errors="replace"), digest_size=12).hexdigest()
    return f"§{digest}{int(guest)}"


def _apply(connection: Connection, entries: Sequence[Entry]) -> None:
    number, rows, texts = connection.scalar(_LAST) or 0, [], []
    for entry in entries:
        if not isinstance(event := entry.event, TranscriptKept | ContextCleared):
            continue
        mark = _mark(entry.channel, guest=event.guest)
        for result in shown_in(event):
            number += 1
            place = {"number": number, "run": entry.stream, "position": entry.position}
            rows.append(place | {"id": result.id, "size": len(result.text)})
            texts.append({"number": number, "words": f"{mark} {keywords(result.text)}"})
    execute_many(connection, _INSERT, rows)
    execute_many(connection, _INDEX, texts)


SHOWN = Projection("shown", 2, _tables, (TranscriptKept, ContextCleared), _apply)
