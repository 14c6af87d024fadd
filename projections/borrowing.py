"""SQLAlchemy on a connection that the log owns.

All such connections share one engine. A statement is therefore compiled once in a process, though
tests, reruns and evaluations open many databases.
"""

import sqlite3
from contextvars import ContextVar
from functools import cache

from sqlalchemy import Connection, Engine, NullPool, create_engine
from sqlalchemy.dialects import registry
from sqlalchemy.dialects.sqlite.pysqlite import SQLiteDialect_pysqlite
from sqlalchemy.event import listen

from tamago.application.context_variables import holding

_lent: ContextVar[sqlite3.Connection] = ContextVar("lent")


class BorrowingDialect(SQLiteDialect_pysqlite):
    """Neither rolls a connection back nor closes it.

    SQLAlchemy would do both whenever an abandoned Connection was collected, even amid an append.
    """

    supports_statement_cache = True

    def do_rollback(self, dbapi_connection: object) -> None:
        pass

    def do_close(self, dbapi_connection: object) -> None:
        pass


def borrowed(connection: sqlite3.Connection) -> Connection:
    with holding(_lent, connection):
        return _engine().connect()


@cache
def _engine() -> Engine:
    registry.register("sqlite.borrowing", __name__, BorrowingDialect.__name__)
    engine = create_engine(
        "sqlite+borrowing://", creator=_lent.get, poolclass=NullPool, isolation_level="AUTOCOMMIT"
    )
    # It takes a KeyboardInterrupt within a statement for a lost connection.
    listen(engine, "handle_error", lambda context: setattr(context, "is_disconnect", False))
    return engine
