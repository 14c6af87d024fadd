"""Whose private chat each room is, and which rooms have become groups."""

from collections.abc import Sequence

from sqlalchemy import Boolean, Column, Connection, Integer, MetaData, Table, Text

from tamago.application.chat.rooms import Room
from tamago.domain.chat.events import RoomClaimed, RoomShared
from tamago.domain.engine.events import Entry, Lost
from tamago.projections.database import Database
from tamago.projections.projection import Projection

_rooms = Table(
    "chat_rooms",
    MetaData(),
    Column("room", Text, primary_key=True),
    Column("position", Integer, nullable=False),
    Column("user", Text, nullable=False),
    Column("shared", Boolean, nullable=False, default=False),
    sqlite_with_rowid=False,
)
_ADD, _SHARE = _rooms.insert().prefix_with("OR IGNORE"), _rooms.update().values(shared=True)


def _apply(connection: Connection, entries: Sequence[Entry]) -> None:
    for entry in entries:
        match event := entry.event:
            case RoomClaimed(room=room, user=user):
                connection.execute(_ADD, {"room": room, "position": entry.position, "user": user})
            case RoomShared(room=room):
                connection.execute(_ADD, {"room": room, "position": entry.position, "user": ""})
                connection.execute(_SHARE.where(_rooms.c.room == room))
            case Lost() if event.may_be(RoomShared):
                # Any room may have had another member.
                connection.execute(_SHARE)


ROOMS = Projection("rooms", 1, _rooms.metadata, (RoomClaimed, RoomShared, Lost), _apply)


def stored_rooms(database: Database) -> dict[str, Room]:
    with database.reading(ROOMS) as connection:
        rows = connection.execute(_rooms.select().order_by(_rooms.c.position))
        return {row.room: Room(row.user, row.shared) for row in rows}
