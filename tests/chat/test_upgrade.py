"""Work that release 0.2.0 left unfinished is carried on exactly once."""

import itertools
import json
import shutil
from pathlib import Path

import pytest

from tamago.adapters.workspace.scratch_disk import ScratchDisk
from tamago.application.chat.outbox import REPEAT
from tamago.application.history.replay import replay
from tamago.cli.resuming import resume_runs
from tamago.domain.chat.old_topics import OLD_TABLES
from tests.fixtures.make_unfinished import APPROVAL, KILLED, UNSENT

FIXTURE = Path(__file__).parents[1] / "fixtures/unfinished-0.2.0"


def rows(app, *tables):
    with app.database.reading() as connection:
        return [connection.exec_driver_sql(f"SELECT * FROM {name}").all() for name in tables]


async def verdicts(app):
    return sorted([(await replay(app.log.stream(run.id))).result for run in app.runs.latest()])


@pytest.mark.parametrize("rig", ["telegram"], indirect=True)
async def test_each_kind_of_unfinished_work_is_carried_on_once(rig, tmp_path, capsys):
    await rig.stop()
    bot, chat = rig.bot, json.loads((FIXTURE / "telegram.json").read_text())
    bot.updates += chat["updates"]
    bot.update_ids = itertools.count(chat["updates"][-1]["update_id"] + 1)
    (tmp_path / "old").mkdir()
    shutil.copy(FIXTURE / "tamago.db", tmp_path / "old")
    rig.model.otherwise = "Done."
    rig.shell.results = {"echo waiting": "waiting", "echo typed": "typed"}
    # The recorded workspace is /tmp, which must not be walked for snapshots.
    disk = ScratchDisk(tmp_path / "disk")
    disk.place_of("/tmp").mkdir(parents=True)
    await rig.start(
        config_base=tmp_path / "old", disk=disk, telegram_allow_users=(APPROVAL, UNSENT, KILLED)
    )

    # The log is read before anything is awaited, so the front has yet to begin.
    (schema,) = rows(rig.app, "sqlite_master")
    assert {row.name for row in schema}.isdisjoint(OLD_TABLES)
    opened = rows(rig.app, "runs", "chat_messages", "outbox")
    rig.app.database.rebuild()
    assert rows(rig.app, "runs", "chat_messages", "outbox") == opened
    old = [rig.app.log.stream(run.id) for run in rig.app.runs.latest()]
    results = [(await replay(entries)).result for entries in old]
    assert sorted(results) == ["identical", *["unfinished"] * 3]

    await rig.until(lambda: bot.texts(UNSENT) and "waiting" in bot.texts(KILLED))
    assert rig.shell.commands == ["echo waiting"]
    bot.press(chat["approval"], "once")
    await rig.until(lambda: "Done." in bot.texts(APPROVAL))
    for _ in range(2):
        assert await resume_runs(rig.app, None) == 0
        await rig.settled()
        await rig.restart()
    assert rig.shell.commands == ["echo waiting", "echo needs a yes", "echo typed"]
    assert capsys.readouterr().out == "Done.\ntyped\n"
    assert [bot.texts(user) for user in (APPROVAL, UNSENT, KILLED)] == [
        ["Done."],
        [f"The unsent reply.{REPEAT}"],
        ["Done.", "waiting"],
    ]
    assert await verdicts(rig.app) == ["identical"] * 6
