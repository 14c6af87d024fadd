"""Where in the log the files are that guests have sent."""

from collections.abc import Collection, Sequence

from sqlalchemy import Column, Connection, Integer, MetaData, Table, Text, select

from tamago.domain.chat.received import FileReceived, ReceivedFile
from tamago.domain.engine.events import Entry
from tamago.projections.database import Database
from tamago.projections.projection import Projection

_files = Table(
    "received_files",
    MetaData(),
    Column("position", Integer, primary_key=True),
    Column("run", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("size", Integer, nullable=False),
    Column("channel", Text, nullable=False, index=True),
)


def _apply(connection: Connection, entries: Sequence[Entry]) -> None:
    for entry in entries:
        if isinstance(file := entry.event, FileReceived):
            row = (entry.position, entry.stream, file.name, len(file.data), entry.channel)
            connection.execute(_files.insert().values(row))


RECEIVED = Projection("received", 1, _files.metadata, (FileReceived,), _apply)


def received_in(database: Database, channels: Collection[str]) -> list[ReceivedFile]:
    """Gives the files of these channels, newest first."""
    query = select(*(_files.c[name] for name in ReceivedFile._fields))
    query = query.where(_files.c.channel.in_(channels)).order_by(_files.c.position.desc())
    with database.reading(RECEIVED) as connection:
        return [ReceivedFile(*row) for row in connection.execute(query)]
