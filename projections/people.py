"""The role of each user whom an owner has admitted."""

from collections.abc import Sequence

from sqlalchemy import Column, Connection, MetaData, Table, Text

from tamago.domain.chat.events import RoleChanged
from tamago.domain.chat.people import Role
from tamago.domain.engine.events import Entry, Lost
from tamago.projections.database import Database
from tamago.projections.prepared import Prepared
from tamago.projections.projection import Projection

people = Table("people", MetaData(), Column("user", Text, primary_key=True), Column("role", Text))

_ADMITTED = Prepared(people.select().where(people.c.role.is_not(None)))


def _apply(connection: Connection, entries: Sequence[Entry]) -> None:
    for event in (entry.event for entry in entries):
        if not isinstance(event, Lost):
            connection.execute(people.insert().prefix_with("OR REPLACE"), vars(event))
        elif event.may_be(RoleChanged):
            # It may have removed anyone.
            connection.execute(people.delete())


PEOPLE = Projection("people", 1, people.metadata, (RoleChanged, Lost), _apply)


def admitted(database: Database) -> dict[str, Role]:
    with database.reading(PEOPLE) as connection:
        return dict(_ADMITTED.rows(connection))
