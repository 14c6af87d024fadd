"""The history of which users are one person, and the codes that have not been used."""

from collections.abc import Sequence

from sqlalchemy import Column, Connection, Integer, MetaData, Table, Text, bindparam, select

from tamago.domain.chat.events import RoleChanged
from tamago.domain.chat.persons import CodeIssued, CodeUsed, LinkChange, UsersLinked, UserUnlinked
from tamago.domain.engine.events import Entry, Event, Lost
from tamago.projections.database import Database
from tamago.projections.prepared import Prepared
from tamago.projections.projection import Projection

_tables = MetaData()
_links = Table(
    "person_links",
    _tables,
    Column("position", Integer, primary_key=True),
    *(Column(name, Text, nullable=False) for name in LinkChange._fields),
)
_codes = Table(
    "open_codes",
    _tables,
    Column("digest", Text, primary_key=True),
    Column("issued", Text, nullable=False),
    sqlite_with_rowid=False,
)
_CHANGES = Prepared(
    select(*(_links.c[name] for name in LinkChange._fields))
    .where(_links.c.position < bindparam("before"))
    .order_by(_links.c.position)
)
_END_OF_LOG = 1 << 62


def _change(event: Event) -> LinkChange | None:
    match event:
        case UsersLinked(user=user, other=other):
            return LinkChange("link", user, other)
        case UserUnlinked(user=user) | RoleChanged(user=user, role=None):
            return LinkChange("unlink", user)
        case RoleChanged(user=user, role="guest" | "trusted"):
            return LinkChange("demotion", user)
        case Lost() if event.may_be(UserUnlinked, RoleChanged):
            return LinkChange("doubt")
    return None


def _apply(connection: Connection, entries: Sequence[Entry]) -> None:
    for entry in entries:
        if change := _change(entry.event):
            connection.execute(_links.insert().values((entry.position, *change)))
        match entry.event:
            case CodeIssued(digest=digest) as issued:
                row = {"digest": digest, "issued": issued.model_dump_json()}
                connection.execute(_codes.insert().prefix_with("OR IGNORE"), row)
            case CodeUsed(digest=digest):
                connection.execute(_codes.delete().where(_codes.c.digest == digest))
            case Lost() as lost if lost.may_be(CodeUsed):
                connection.execute(_codes.delete())


PERSONS = Projection(
    "persons",
    1,
    _tables,
    (UsersLinked, UserUnlinked, RoleChanged, CodeIssued, CodeUsed, Lost),
    _apply,
)


def link_changes(database: Database, before: int | None = None) -> list[LinkChange]:
    """Gives the changes up to a position in the log, oldest first."""
    with database.reading(PERSONS) as connection:
        rows = _CHANGES.rows(connection, before=before or _END_OF_LOG)
        return [LinkChange(*row) for row in rows]


def open_codes(database: Database) -> dict[str, CodeIssued]:
    with database.reading(PERSONS) as connection:
        rows = connection.execute(_codes.select())
        return {row.digest: CodeIssued.model_validate_json(row.issued) for row in rows}
