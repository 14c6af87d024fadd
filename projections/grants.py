"""The approvals that outlast one call."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    Integer,
    MetaData,
    Table,
    Text,
    and_,
    or_,
    true,
)

from tamago.application.guards.grants import Grant, Grantee
from tamago.domain.agent.questions import PersonAnswered
from tamago.domain.engine.events import (
    UNKNOWN_CHANNEL,
    Entry,
    Lost,
    RunEnded,
    RunForked,
    RunStarted,
    milliseconds,
)
from tamago.domain.memory.records import ConversationStarted
from tamago.domain.schedules.jobs import ScheduleMoved
from tamago.domain.tools import GrantRevoked, PermissionGranted, Risk
from tamago.projections.database import Database
from tamago.projections.projection import Projection

SILENCE = 3_600_000
"""The milliseconds without a message or a reply that end a conversation's grants."""

grants = Table(
    "grants",
    MetaData(),
    Column("run", Text, nullable=False),
    Column("version", Integer, nullable=False),
    Column("channel", Text, nullable=False),
    Column("workspace", Text, nullable=False),
    Column("extent", Text, nullable=False),
    Column("holder", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("subject", Text, nullable=False),
    # The conversation's latest turn, and when it was last heard from.
    Column("turn", Text, nullable=False),
    Column("active", Integer, nullable=False),
)

_OF_A_CONVERSATION = and_(grants.c.extent == "conversation", grants.c.holder == "")


def _apply(connection: Connection, entries: Sequence[Entry]) -> None:
    # Most logs have no grant, and then a turn costs nothing here.
    empty = connection.execute(grants.select().limit(1)).first() is None
    for entry in entries:
        if isinstance(entry.event, PermissionGranted):
            connection.execute(grants.insert(), _row(entry, entry.event))
            empty = False
        elif not empty:
            if (ended := _ended_by(entry)) is not None:
                connection.execute(grants.delete().where(ended))
            _keep_alive(connection, entry)


def _row(entry: Entry, granted: PermissionGranted) -> dict[str, object]:
    risk = granted.risk
    # The action of a fetch names its host, and a yes covers all of that host.
    exact = granted.extent == "always" and risk.kind != "fetch"
    return {
        "run": entry.stream,
        "version": entry.version,
        "channel": entry.channel,
        "workspace": granted.workspace,
        "extent": granted.extent,
        "holder": granted.holder,
        "action": risk.action,
        "subject": risk.subject if exact else "",
        "turn": entry.stream,
        "active": milliseconds(entry.at),
    }


def _ended_by(entry: Entry) -> ColumnElement[bool] | None:
    here = true() if entry.channel == UNKNOWN_CHANNEL else grants.c.channel == entry.channel
    match entry.event:
        case GrantRevoked(run=run, version=version):
            return and_(grants.c.run == run, grants.c.version == version)
        case RunForked():
            # The marker follows the steps that the fork copied. A yes among them was the origin's.
            return grants.c.run == entry.stream
        case Lost() as lost if lost.may_be(RunForked, GrantRevoked):
            return grants.c.channel == entry.channel if lost.was == RunForked.topic else here
        case Lost() as lost:
            return and_(here, _OF_A_CONVERSATION) if lost.may_be(ConversationStarted) else None
        case ConversationStarted():
            return and_(here, _OF_A_CONVERSATION)
        case RunStarted():
            return and_(here, _OF_A_CONVERSATION, _silent(entry.at))
        case RunEnded():
            return grants.c.holder == f"run {entry.stream}"
        case ScheduleMoved(schedule=schedule, due=""):
            return grants.c.holder == f"schedule {schedule}"
    return None


def _keep_alive(connection: Connection, entry: Entry) -> None:
    """A person's message or answer, and the reply to it, break the silence. A job does not."""
    event, heard = entry.event, {"turn": entry.stream, "active": milliseconds(entry.at)}
    if isinstance(event, RunStarted) and event.input and not event.started_by:
        connection.execute(grants.update().where(grants.c.channel == entry.channel), heard)
    elif isinstance(event, RunEnded | PersonAnswered):
        connection.execute(grants.update().where(grants.c.turn == entry.stream), heard)


def _silent(now: datetime) -> ColumnElement[bool]:
    return grants.c.active <= milliseconds(now) - SILENCE


_KINDS = (
    *(PermissionGranted, GrantRevoked, RunStarted, RunForked, RunEnded, PersonAnswered),
    *(ConversationStarted, ScheduleMoved, Lost),
)

GRANTS = Projection("grants", 3, grants.metadata, _KINDS, _apply)


class StoredGrants:
    def __init__(self, database: Database) -> None:
        self._database = database

    def giver(self, risk: Risk, grantee: Grantee) -> str:
        """A grant holds only in the workspace it was given in: `make` differs in another."""
        ours = and_(grants.c.channel == grantee.channel, grants.c.holder == grantee.holder)
        query = grants.select().where(
            grants.c.action == risk.action,
            grants.c.workspace == grantee.workspace,
            grants.c.subject.in_(("", risk.subject)),
            or_(grants.c.extent == "always", ours),
        )
        with self._database.reading(GRANTS) as connection:
            return next((row.run for row in connection.execute(query).all()), "")

    def listed(self, now: datetime) -> list[Grant]:
        """Lists the grants that hold, oldest first."""
        fields = [grants.c[name] for name in Grant.__dataclass_fields__]
        query = grants.select().with_only_columns(*fields)
        with self._database.reading(GRANTS) as connection:
            rows = connection.execute(query.where(~and_(_OF_A_CONVERSATION, _silent(now))))
            return [Grant(*row) for row in rows]
