"""The approvals that outlast one call."""

from collections.abc import Sequence

from sqlalchemy import Column, ColumnElement, Connection, MetaData, Table, Text, and_, or_, true

from tamago.domain.engine.events import UNKNOWN_CHANNEL, Entry, Lost, RunForked
from tamago.domain.history.fork_channels import FORKS
from tamago.domain.memory.records import ConversationStarted
from tamago.domain.tools import PermissionGranted, Risk
from tamago.projections.database import Database
from tamago.projections.projection import Projection

grants = Table(
    "grants",
    MetaData(),
    Column("extent", Text, nullable=False),
    Column("run", Text, nullable=False),
    Column("channel", Text, nullable=False),
    Column("workspace", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("subject", Text, nullable=False),
)


def _in_conversation(channel: str) -> ColumnElement[bool]:
    return and_(grants.c.extent == "conversation", grants.c.channel == channel)


def _apply(connection: Connection, entries: Sequence[Entry]) -> None:
    for entry in entries:
        if isinstance(event := entry.event, PermissionGranted):
            row = {"extent": event.extent, "channel": entry.channel, "workspace": event.workspace}
            connection.execute(grants.insert(), row | {"run": entry.stream} | vars(event.risk))
        elif isinstance(event, RunForked):
            # The marker follows the steps that the fork copied. A yes among them was the origin's.
            connection.execute(grants.delete().where(grants.c.run == entry.stream))
        elif isinstance(event, Lost) and event.may_be(RunForked):
            connection.execute(grants.delete().where(grants.c.channel == entry.channel))
        elif not isinstance(event, Lost) or event.may_be(ConversationStarted):
            anywhere = grants.c.extent == "conversation"
            ended = (
                anywhere if entry.channel == UNKNOWN_CHANNEL else _in_conversation(entry.channel)
            )
            connection.execute(grants.delete().where(ended))


GRANTS = Projection(
    "grants", 2, grants.metadata, (PermissionGranted, RunForked, ConversationStarted, Lost), _apply
)


class Grants:
    def __init__(self, database: Database) -> None:
        self._database = database

    def allows(self, risk: Risk, channel: str, workspace: str, run: str) -> bool:
        """A grant holds only in the workspace it was given in: `make` differs in another."""
        always = and_(grants.c.extent == "always", grants.c.subject == risk.subject)
        # Forks share a channel, but each is a conversation of its own.
        ours = grants.c.run == run if channel.startswith(FORKS) else true()
        query = grants.select().where(
            grants.c.action == risk.action,
            grants.c.workspace == workspace,
            or_(always, and_(_in_conversation(channel), ours)),
        )
        with self._database.reading(GRANTS) as connection:
            return connection.execute(query).first() is not None
