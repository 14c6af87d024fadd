import asyncio
import sqlite3
from contextlib import closing

import pytest

from tamago.adapters.store.backups import back_up, check, restoring
from tamago.doctor import diagnose
from tamago.domain.errors import TamagoError, UsageError
from tamago.testing import Scenario


def restore(backup, database, kept):
    with restoring(backup, database, kept):
        pass


async def talked(folder, *messages):
    async with Scenario(folder) as scenario:
        scenario.model.otherwise = "Yes."
        for message in messages:
            await scenario.when(message)
    return scenario.config / "tamago.db"


async def titles(folder):
    async with Scenario(folder) as scenario:
        assert "diverged" not in [verdict.result for verdict in await scenario.replayed()]
        return [run.title for run in scenario.app.runs.latest()]


async def test_a_backup_taken_amid_writing_is_one_private_sound_file(scenario, tmp_path):
    scenario.model.otherwise = "Yes."
    await scenario.when("first")
    copies = [tmp_path / "copies" / f"{number}?.db" for number in range(5)]
    copies[0].parent.mkdir()
    source = scenario.config / "tamago.db"
    copying = asyncio.create_task(asyncio.to_thread(lambda: [back_up(source, c) for c in copies]))
    while not copying.done():
        await scenario.when("more")
    assert [check(copy) for copy in copies] == copying.result()
    assert sorted(copies[0].parent.iterdir()) == copies
    assert {copy.stat().st_mode & 0o777 for copy in copies} == {0o600}


async def test_a_backup_overwrites_nothing_unless_told_to_and_never_the_database(tmp_path):
    database, target = await talked(tmp_path, "one"), tmp_path / "notes"
    target.write_text("mine")
    with pytest.raises(UsageError, match="--force"):
        back_up(database, target)
    with pytest.raises(UsageError, match="itself"):
        back_up(database, database, overwrite=True)
    assert target.read_text() == "mine"
    assert back_up(database, target, overwrite=True) == check(database)


async def test_an_emptied_database_does_not_replace_a_good_backup(tmp_path):
    database, target = await talked(tmp_path, "one", "two"), tmp_path / "backup"
    events = back_up(database, target)
    database.write_bytes(b"")
    await talked(tmp_path, "anew")
    with pytest.raises(TamagoError, match=f"that file holds {events} events"):
        back_up(database, target, overwrite=True)
    assert check(target) == events


async def test_restoring_brings_back_the_backup_and_keeps_what_it_replaces(tmp_path):
    database = await talked(tmp_path, "one")
    back_up(database, tmp_path / "backup")
    await talked(tmp_path, "two")
    restore(tmp_path / "backup", database, tmp_path / "kept")
    assert await titles(tmp_path) == ["one"]
    restore(tmp_path / "kept", database, tmp_path / "kept-2")
    assert await titles(tmp_path) == ["two", "one"]


@pytest.mark.parametrize("damage", [lambda data: b"junk" * 999, lambda data: data[:9000]])
async def test_a_damaged_database_can_be_replaced(tmp_path, damage):
    database = await talked(tmp_path, "one")
    back_up(database, tmp_path / "backup")
    database.write_bytes(damaged := damage(database.read_bytes()))
    restore(tmp_path / "backup", database, tmp_path / "kept")
    assert await titles(tmp_path) == ["one"]
    assert (tmp_path / "kept").read_bytes() == damaged


async def test_doctor_reports_a_database_that_cannot_be_opened(tmp_path):
    (await talked(tmp_path, "one")).write_text("junk" * 999)
    (finding,) = await diagnose()
    assert (finding.subject, finding.level) == ("Database", "error")
    assert "tamago restore" in finding.text


def altered(statement):
    def alter(path):
        with closing(sqlite3.connect(path, isolation_level=None)) as connection:
            connection.execute(statement)

    return alter


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: path.write_text("notes" * 99), "not a database"),
        (lambda path: path.write_text(""), "not a Tamago database"),
        (lambda path: path.write_bytes(path.read_bytes()[:9000]), "malformed"),
        (altered("PRAGMA user_version = 99"), "newer"),
        (altered("UPDATE stored_events SET topic = 'run.ended/99'"), "damaged"),
    ],
)
async def test_a_bad_backup_is_refused_and_changes_nothing(tmp_path, spoil, cause):
    database = await talked(tmp_path, "one")
    back_up(database, tmp_path / "backup")
    spoil(tmp_path / "backup")
    before = database.read_bytes()
    with pytest.raises(TamagoError, match=cause):
        restore(tmp_path / "backup", database, tmp_path / "kept")
    assert database.read_bytes() == before
