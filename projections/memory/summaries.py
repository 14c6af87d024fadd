"""The summaries that still stand in each conversation."""

import json
import zlib
from collections.abc import Sequence
from typing import Any

from sqlalchemy import (
    Boolean,
    Column,
    Connection,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    bindparam,
    func,
    select,
    tuple_,
)

from tamago.domain.chat.summarizing import SummaryMade, SummaryStarted
from tamago.domain.engine.events import Entry
from tamago.domain.memory.records import Branched, ConversationStarted, TurnUndone
from tamago.domain.memory.summaries import LATEST_SUMMARIES, LONGEST_BACKLOG, Summary, Thread
from tamago.projections.memory.tables import ChannelState, records
from tamago.projections.prepared import Prepared
from tamago.projections.projection import Projection

# A row is there from the run's start, so that an undo reaches a summary that is being written.
_summaries = Table(
    "summaries",
    MetaData(),
    Column("position", Integer, primary_key=True),
    Column("channel", Text, nullable=False, index=True),
    Column("run", Text, nullable=False, unique=True),
    Column("base", Text, nullable=False),
    Column("covers", Text, nullable=False),
    Column("sources", Text, nullable=False),
    Column("guest", Boolean, nullable=False),
    Column("text", LargeBinary),
)
"""`text` is compressed, since every summary stays here for an undo to go back to."""
_s, _r = _summaries.c, records.c
_LATEST = Prepared(
    select(_s.run, _s.text, _s.covers, _s.guest, _s.base, _r.at, _r.position)
    .join(records, _r.id == func.json_extract(_s.covers, "$[#-1]"))
    .where(_s.channel == bindparam("channel"), _s.guest >= bindparam("guest"))
    .where(_s.text.is_not(None))
    .order_by(_s.position.desc())
    .limit(LATEST_SUMMARIES)
)
_SINCE = Prepared(
    select(_r.id)
    .where(_r.in_channel == bindparam("channel"), _r.schedule == "", ~_r.hidden)
    .where(tuple_(_r.at, _r.position) > tuple_(bindparam("at"), bindparam("position")))
    .order_by(_r.at.desc(), _r.position.desc())
    .limit(LONGEST_BACKLOG)
)


def _apply(connection: Connection, entries: Sequence[Entry]) -> None:
    for entry in entries:
        match entry.event:
            case SummaryStarted() as started:
                row = {"position": entry.position, "channel": entry.channel, "run": entry.stream}
                row |= {
                    "base": started.base.id if started.base else "",
                    "covers": json.dumps(started.covers),
                    "sources": json.dumps([*(each.id for each in started.window), *started.ids]),
                    "guest": started.guest,
                }
                connection.execute(_summaries.insert().prefix_with("OR IGNORE"), row)
            case SummaryMade(text=text):
                made = _summaries.update().where(_s.run == entry.stream)
                connection.execute(made.values(text=zlib.compress(text.encode())))
            case ConversationStarted():
                connection.execute(_summaries.delete().where(_s.channel == entry.channel))
            case TurnUndone(record=record):
                _withdraw(connection, record)
            case Branched(left=left):
                for record in left:
                    _withdraw(connection, record)


def _withdraw(connection: Connection, source: str) -> None:
    """Deletes the summaries that have read a turn or its facts, and all that came after them."""
    read_it = func.instr(_s.sources, json.dumps(source)) > 0
    firsts = select(_s.channel, func.min(_s.position)).where(read_it).group_by(_s.channel)
    for channel, first in connection.execute(firsts).all():
        connection.execute(_summaries.delete().where(_s.channel == channel, _s.position >= first))


SUMMARIES = Projection(
    "summaries",
    2,
    _summaries.metadata,
    (SummaryStarted, SummaryMade, ConversationStarted, TurnUndone, Branched),
    _apply,
)


def thread_of(connection: Connection, state: ChannelState, guest: bool) -> Thread:
    """Gives the present conversation's summaries that a guest, or an owner, may see."""
    made = _LATEST.rows(connection, channel=state.channel, guest=guest)
    at, position = (made[0].at, made[0].position) if made else (state.floor_at, state.floor)
    since = _SINCE.values(connection, channel=state.channel, at=at, position=position)
    return Thread(tuple(map(_summary, made)), tuple(reversed(since)))


def _summary(row: Any) -> Summary:
    text, turns = zlib.decompress(row.text).decode(), tuple(json.loads(row.covers))
    return Summary(row.run, text, turns, has_base=bool(row.base), guest=bool(row.guest))
