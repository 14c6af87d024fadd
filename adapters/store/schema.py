"""The log's own tables, and the upgrade of an older file to them."""

import sqlite3

from tamago.adapters.store.packing import SEALED_LATER, seal
from tamago.adapters.store.recorder import recorder_on

FORMAT = 2
"""The version of these tables, kept as SQLite's `user_version`. In 1, events had no seal."""

# Cast, since damaged text would not decode.
_SEAL_ALL = """
    UPDATE stored_events
    SET state = seal(CAST(originator_id AS BLOB), originator_version, CAST(topic AS BLOB), state)
    WHERE typeof(state) = 'blob' AND typeof(originator_version) = 'integer'
    AND typeof(originator_id) = 'text' AND typeof(topic) = 'text'
"""


def upgrade(connection: sqlite3.Connection) -> None:
    """Brings a new or older file to FORMAT, within the caller's write transaction."""
    # Read again under the lock, since another process may have upgraded it meanwhile.
    version = connection.execute("PRAGMA user_version").fetchone()[0]
    if version == 0:
        create_tables(connection)
    elif version == 1:
        connection.create_function("seal", 4, _seal_later)
        connection.execute(_SEAL_ALL)
    connection.execute(f"PRAGMA user_version = {max(version, FORMAT)}")


def create_tables(connection: sqlite3.Connection) -> None:
    recorder_on(connection).create_table()
    # A content row with no body was erased. `erasures` has a row for each `forget`.
    connection.execute("CREATE TABLE IF NOT EXISTS contents (digest TEXT PRIMARY KEY, body BLOB)")
    connection.execute("CREATE TABLE IF NOT EXISTS erasures (number INTEGER PRIMARY KEY)")


def _seal_later(stream: bytes, version: int, topic: bytes, state: bytes) -> bytes:
    names = stream.decode(errors="replace"), topic.decode(errors="replace")
    return seal(names[0], version, names[1], state, SEALED_LATER)
