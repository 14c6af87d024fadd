"""The base URLs that the user has trusted, by project."""

from collections.abc import Sequence

from sqlalchemy import Column, Connection, MetaData, Table, Text

from tamago.domain.engine.events import Entry, Lost
from tamago.domain.patterns.events import ProjectTrusted
from tamago.projections.database import Database
from tamago.projections.projection import Projection

trusted = Table(
    "trusted_urls",
    MetaData(),
    Column("root", Text, primary_key=True),
    Column("url", Text, primary_key=True),
    sqlite_with_rowid=False,
)


def _apply(connection: Connection, entries: Sequence[Entry]) -> None:
    for entry in entries:
        if isinstance(event := entry.event, Lost) and event.may_be(ProjectTrusted):
            connection.execute(trusted.delete())
        elif isinstance(event, ProjectTrusted):
            connection.execute(trusted.delete().filter_by(root=event.root, url=event.url))
            if not event.revoked:
                connection.execute(trusted.insert().values(root=event.root, url=event.url))


TRUST = Projection("trust", 1, trusted.metadata, (ProjectTrusted, Lost), _apply)


def trusted_urls(database: Database, root: str) -> set[str]:
    return {url for project, url in all_trusted(database) if project == root}


def all_trusted(database: Database) -> list[tuple[str, str]]:
    """Gives each project's folder with each URL that is trusted there."""
    with database.reading() as connection:
        return [(row.root, row.url) for row in connection.execute(trusted.select())]
