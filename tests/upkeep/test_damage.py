"""Damage to a stored row is noticed, costs only the runs that hold it, and can be cut out."""

import asyncio
import random
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tamago.adapters.store.backups import back_up, check, restoring
from tamago.adapters.store.damage import DamageError
from tamago.adapters.store.erasure import SqliteEraser
from tamago.adapters.store.log import SqliteLog
from tamago.adapters.store.mending import renew_pages
from tamago.adapters.store.packing import unpack
from tamago.adapters.store.schema import FORMAT
from tamago.adapters.store.sqlite_versions import require_supported
from tamago.application.history.replay import replay
from tamago.doctor import sqlite_finding
from tamago.domain.chat.events import MessageReceived, MessagesDropped, RoleChanged
from tamago.domain.chat.incoming import Incoming
from tamago.domain.engine.events import Damaged
from tamago.domain.errors import StoreError, TamagoError
from tamago.projections.inbox import StoredInbox
from tamago.projections.people import admitted
from tamago.testing import Scenario, calls
from tamago.wiring.history import forgetting_runs
from tests.history.helpers import traces
from tests.support.cli import Cli

COLUMNS = {
    "stored_events": ["originator_id", "originator_version", "topic", "state"],
    "contents": ["digest", "body"],
}
LEASE = "The landlord can be reached at the harbour office on weekdays. " * 3


def sql(path, statement, *values):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement, values).fetchall()


def flipped(value, chance):
    if isinstance(value, int):
        return value ^ 1 << chance.choice([0, 1, 2, 3, 40])
    data = bytearray(value.encode() if isinstance(value, str) else value)
    data[chance.randrange(len(data))] ^= 1 << chance.randrange(8)
    return bytes(data)


def spoil(path, chance):
    """Damages one column of one row. False if that would change nothing, or break a key."""
    table = chance.choice(list(COLUMNS))
    column = chance.choice(COLUMNS[table])
    (row, old), (_, other) = chance.sample(sql(path, f"SELECT rowid, {column} FROM {table}"), 2)
    new = chance.choice([flipped(old, chance)] * 4 + [other, None, 7, b"", str(old)[:-1]])
    value = "CAST(? AS TEXT)" if isinstance(old, str) else "?"
    update = f"UPDATE OR IGNORE {table} SET {column} = {value} WHERE rowid = ? RETURNING 1"
    return new != old and bool(sql(path, update, new, row))


def spoil_text(path, text):
    for row, body in sql(path, "SELECT rowid, body FROM contents"):
        if body and unpack(body) == b"t" + text.encode():
            sql(path, "UPDATE contents SET body = ? WHERE rowid = ?", b"ptOther text.", row)


def spoil_event(path, topic, change):
    last = "SELECT max(rowid) FROM stored_events WHERE topic = ?"
    sql(path, f"UPDATE stored_events SET {change} WHERE rowid = ({last})", topic)


def repair(app):
    eraser = SqliteEraser(app.log.path, app.database.rebuild)
    return eraser.mend() + eraser.mend_contents(), eraser.cut_out_damage()


def is_damaged(entries):
    return any(isinstance(entry.event, Damaged) for entry in entries)


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    """A database with a run in each of three channels, and those runs' entries."""

    async def talk(folder):
        async with Scenario(folder) as scenario:
            runs = []
            for channel in "abc":
                scenario.model.will(calls("bash", command="ls"), LEASE)
                await scenario.when(f"Where is the landlord? {LEASE}", channel=channel)
                runs.append(scenario.entries)
        return scenario.config / "tamago.db", runs

    return asyncio.run(talk(tmp_path_factory.mktemp("sound")))


@pytest.fixture
def database(sound, tmp_path):
    (tmp_path / "config").mkdir()
    return Path(shutil.copy(sound[0], tmp_path / "config"))


def test_damage_to_any_column_of_any_row_is_noticed_confined_and_cut_out(sound, database):
    chance, (original, runs) = random.Random(11), sound
    for _ in range(40):
        shutil.copy(original, database)
        if not spoil(database, chance):
            continue
        with pytest.raises(DamageError):
            check(database)
        with closing(SqliteLog(database)) as log:
            read = [log.stream(run[0].stream) for run in runs]
            # A row whose key is damaged may have strayed into a second run.
            assert 1 <= sum(map(is_damaged, read)) <= 2
            for now, before in zip(read, runs, strict=True):
                assert all(e in before for e in now if not isinstance(e.event, Damaged))
                assert now == before or is_damaged(now)
            eraser = SqliteEraser(database, lambda change: change(log.file.connection))
            eraser.mend()
            eraser.cut_out_damage()
            assert sum(log.stream(run[0].stream) == run for run in runs) >= 2
        check(database)


@pytest.mark.parametrize(
    "change",
    ["originator_id = 'x'", "originator_version = 9000", "topic = 'run.resumed/1'"],
)
async def test_a_wrong_key_or_topic_is_mended_without_loss(sound, database, tmp_path, change):
    spoil_event(database, "model.answered/1", change)
    async with Scenario(tmp_path) as scenario:
        assert repair(scenario.app) == (1, [])
        assert [scenario.app.log.stream(run[0].stream) for run in sound[1]] == sound[1]


async def test_all_else_goes_on_beside_damage_and_forget_still_erases(sound, database, tmp_path):
    first, second, third = (run[0].stream for run in sound[1])
    spoil_event(database, "turn.started/1", "state = x'00'")
    async with Scenario(tmp_path) as scenario:
        forgetting_runs(scenario.app, [first]).erase()
        scenario.model.will("Still here.")
        assert (await scenario.when("Hello?", channel="c")).output == "Still here."
        assert (await replay(scenario.app.log.stream(second))).result == "identical"
        with pytest.raises(TamagoError, match=f"{third} is damaged at its event 1"):
            await replay(scenario.app.log.stream(third))
        forgetting_runs(scenario.app, [second, third, scenario.run_id]).erase()
    assert traces(scenario.config, "harbour") == []
    check(database)


async def test_writing_the_same_content_again_heals_it_even_in_a_running_process(scenario):
    scenario.model.otherwise = "Noted."
    await scenario.when(LEASE)
    spoil_text(scenario.app.log.path, LEASE)
    await scenario.when(LEASE)
    assert [verdict.result for verdict in await scenario.replayed()] == ["identical"] * 2


@pytest.mark.parametrize("change", ["state = x'00'", "originator_id = 'x'", "topic = NULL"])
async def test_a_command_whose_intent_is_damaged_is_not_run_again(sound, scenario, change):
    run = sound[1][0]
    called = next(entry for entry in run if entry.event.topic == "tool.called/1")
    scenario.given_entries(run[: called.version])
    spoil_event(scenario.app.log.path, "tool.called/1", change)
    assert "damaged" in (await scenario.when_resumed()).output
    assert scenario.shell.commands == []
    repair(scenario.app)


async def test_what_a_lost_event_may_have_ended_stays_ended(scenario):
    app, removal = scenario.app, RoleChanged(user="ann", role=None)
    await scenario.given(removal.but(role="trusted"))
    await scenario.given(removal)
    key = await scenario.given(MessageReceived(message=Incoming(key="k", text=",bash pay")))
    await scenario.given(MessagesDropped(keys=(key,)))
    for kind in (RoleChanged, MessagesDropped):
        spoil_event(app.log.path, kind.topic, "state = x'00'")
    await scenario.given(MessageReceived(message=Incoming(key="k", text="later")))

    assert len(repair(app)[1]) == 2

    assert admitted(app.database) == {}
    waiting = StoredInbox(app.database, app.log).waiting()
    assert [each.message.text for each in waiting] == ["later"]


def test_a_damaged_database_neither_replaces_a_backup_nor_is_restored(sound, database, tmp_path):
    good = Path(shutil.copy(database, tmp_path / "good"))
    spoil_text(database, LEASE)
    with pytest.raises(StoreError, match="tamago repair"):
        back_up(database, good, overwrite=True)
    with (
        pytest.raises(StoreError, match="is damaged"),
        restoring(database, good, tmp_path / "kept"),
    ):
        pass
    assert good.read_bytes() == sound[0].read_bytes()


@pytest.mark.parametrize("name", ["memory_records", "projections", "sqlite_autoindex_contents_1"])
async def test_a_damaged_page_of_a_projection_or_an_index_is_renewed(database, tmp_path, name):
    [(page,)] = sql(database, "SELECT rootpage FROM sqlite_master WHERE name = ?", name)
    with database.open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"junk" * 1024)
    with pytest.raises(DamageError):
        check(database)
    renew_pages(database)
    async with Scenario(tmp_path) as scenario:
        assert [verdict.result for verdict in await scenario.replayed()] == ["identical"] * 3
    check(database)


async def test_a_digest_that_changed_on_disk_is_mended_without_loss(sound, database, tmp_path):
    deflated = "SELECT digest FROM contents WHERE substr(body, 1, 1) = x'65' ORDER BY rowid LIMIT 1"
    [(digest,)] = sql(database, deflated)
    database.write_bytes(database.read_bytes().replace(digest.encode() + b"e", b"x" * 20 + b"e"))
    renew_pages(database)
    async with Scenario(tmp_path) as scenario:
        assert repair(scenario.app) == (1, [])
        assert scenario.app.log.stream(sound[1][0][0].stream) == sound[1][0]


def test_doctor_names_the_damaged_run_and_a_command_that_cuts_it_out(sound, database, tmp_path):
    spoil_event(database, "tool.called/1", "state = x'00'")
    cli, run = Cli(tmp_path), sound[1][2][0].stream
    found = cli("doctor")
    assert found.returncode == 1
    assert f"1 event of {run} in c" in found.stdout
    assert "`tamago repair`" in found.stdout
    assert f"Cut out 1 event of {run}" in cli("repair").stdout
    check(database)


def test_an_older_database_is_sealed_when_it_is_opened(tmp_path):
    old = Path(__file__).parents[1] / "fixtures/format-1.1-0.2.0/tamago.db"
    database = Path(shutil.copy(old, tmp_path))
    spoil_event(database, "run.ended/1", "topic = 'run.endee/1'")
    SqliteLog(database).close()
    assert sql(database, "PRAGMA user_version") == [(FORMAT,)]
    with pytest.raises(DamageError, match="1 event"):
        check(database)
    spoil_event(database, "run.ended/1", "topic = 'run.resumed/1'")
    with pytest.raises(DamageError, match="2 events"):
        check(database)


def test_sqlite_is_checked_for_its_version_and_asked_to_flush_the_drive(scenario):
    with pytest.raises(TamagoError, match=r"SQLite 3\.34\.1, and Tamago needs 3\.35"):
        require_supported((3, 34, 1))
    versions = (3, 40, 1), (3, 44, 6), (3, 50, 6), (3, 50, 7), (3, 51, 2), (3, 51, 3)
    assert [sqlite_finding(each).level for each in versions] == ["warning", "ok"] * 3
    value = scenario.app.log.file.value
    assert value("PRAGMA fullfsync") == value("PRAGMA checkpoint_fullfsync") == 1
