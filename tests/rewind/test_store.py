"""The snapshot store's limits and secrets, and the copies that it writes out."""

import sqlite3
import zlib
from contextlib import closing

import pytest

from tamago.adapters.commands.background_work import BackgroundWork
from tamago.adapters.rewind.snapshots import StoredSnapshots
from tamago.adapters.rewind.store import Limits
from tamago.domain.history.restoring import net_changes
from tamago.testing import calls
from tamago.wiring.history import forgetting_runs
from tamago.wiring.rewind import workspace_copier
from tamago.wiring.workspace import launcher
from tests.rewind.trees import ran, reply, sh, tree

KEY = "sk-made-up-0123456789"


def stored(scenario):
    with closing(sqlite3.connect(scenario.config / "rewind/snapshots.db")) as db:
        return [zlib.decompress(data) for (data,) in db.execute("SELECT data FROM contents")]


def limited(scenario, **limits):
    app = scenario.app
    limits = Limits(size=1 << 30, days=1, **limits)
    idle = BackgroundWork(scenario.config / "commands")
    return StoredSnapshots(scenario.config / "rewind", limits, [], launcher(app), app.clock, idle)


async def workspace_before(app, entries, address, into):
    return await workspace_copier(app)(entries, address, into, str(app.settings.workspace))


async def test_secrets_are_restored_but_reach_neither_the_log_nor_a_diff(scenario):
    scenario.app.redactor.learn([KEY])
    sh(scenario, f"echo key={KEY} > settings; echo PIN=unknown-to-tamago > .env")
    before = tree(scenario.workspace)
    await ran(scenario, "rm settings .env")
    diff = await reply(scenario, ",diff")
    assert "-key=[REDACTED" in diff
    assert "unknown-to-tamago" not in diff
    await scenario.when(",undo")
    assert tree(scenario.workspace) == before
    assert not any(KEY.encode() in log.read_bytes() for log in scenario.config.glob("tamago.db*"))
    assert (scenario.config / "rewind").stat().st_mode & 0o777 == 0o700


async def test_forget_erases_what_a_command_wrote_and_the_later_versions_of_it(scenario):
    sh(scenario, "echo untouched > other")
    run = await ran(scenario, "echo walrus > pin")
    scenario.model.will(calls("edit_file", path="pin", old="rus", new="rus 2"), "Done.")
    await scenario.when("edit", channel="other")
    await ran(scenario, "echo blank > pin", channel="third")
    forgetting_runs(scenario.app, [run]).erase()
    assert stored(scenario) == [b"untouched\n"]
    assert not any(b"walrus" in log.read_bytes() for log in scenario.config.glob("tamago.db*"))
    assert "was forgotten" in await reply(scenario, ",undo", channel="third")


async def test_old_snapshots_are_dropped_and_an_undo_says_so(scenario):
    sh(scenario, "echo old > a")
    await ran(scenario, "echo new > a")
    scenario.clock.advance(days=15)
    await ran(scenario, "true")
    assert stored(scenario) == [b"new\n"]
    await scenario.when(",undo")
    assert "No snapshot of it is kept" in await reply(scenario, ",undo")


async def test_the_store_stays_under_its_cap_by_dropping_the_oldest_turns(scenario):
    await scenario.restart(rewind_mb=1)
    contents = []
    for _ in range(9):
        await ran(scenario, "head -c 200000 /dev/urandom > a")
        contents.append((scenario.workspace / "a").read_bytes())
        assert (scenario.config / "rewind/snapshots.db").stat().st_size <= 1 << 20
    await scenario.when(",undo")
    assert (scenario.workspace / "a").read_bytes() == contents[-2]
    assert contents[0] not in stored(scenario)


async def test_what_lies_past_the_limits_is_named_and_never_taken_for_new(scenario):
    sh(scenario, "mkdir big huge; touch -d 2001-01-01 big/1 big/2 $(seq -f huge/%g 9) a")
    snapshots, root = limited(scenario, paths=8), str(scenario.workspace)
    snapshots.begin("run", "tool[1]", root)
    sh(scenario, "mv huge/1 moved; rm a huge/[2-8]")
    seen = snapshots.finish("run", "tool[1]", None)
    changes, left = net_changes(seen.changes)
    assert (seen.uncovered, list(left)) == ({f"{root}/huge"}, [f"{root}/moved"])
    assert [change.path for change in changes] == [f"{root}/a"]
    await snapshots.close()


async def test_a_walk_ends_when_its_time_is_spent(scenario):
    snapshots, root = limited(scenario, seconds=0), str(scenario.workspace)
    snapshots.begin("run", "tool[1]", root)
    assert snapshots.finish("run", "tool[1]", None).uncovered == {root}
    await snapshots.close()


async def test_a_damaged_store_stops_neither_a_command_nor_an_undo(scenario):
    sh(scenario, "mkdir ../config/rewind; yes | head -c 9999 > ../config/rewind/snapshots.db")
    await ran(scenario, "touch a")
    assert list(tree(scenario.workspace)) == ["a"]
    assert "snapshots.db cannot be used" in await reply(scenario, ",undo")
    sh(scenario, "rm -r ../config/rewind")
    assert "What bash did is not undone" in await reply(scenario, ",undo")


@pytest.mark.parametrize(
    ("address", "text"), [("", "0"), ("model[1]", "0"), ("model[2]", "1"), ("model[3]", "2")]
)
async def test_a_copy_is_the_workspace_as_it_was_before_a_step(scenario, tmp_path, address, text):
    sh(scenario, "mkdir d; printf 0 > d/a; chmod 750 d d/a; ln -s $PWD/d/a link")
    scenario.model.will(*(calls("write_file", path="d/a", content=n) for n in "12"), "Done.")
    await scenario.when("count")
    sh(scenario, "rm -r d; touch later")
    assert await workspace_before(scenario.app, scenario.entries, address, tmp_path / "copy") == []
    assert tree(tmp_path / "copy") == {
        "d": ("drwxr-x---", False),
        "d/a": ("-rwxr-x---", text.encode()),
        "link": ("lrwxrwxrwx", tmp_path / "copy/d/a"),
    }


async def test_without_a_snapshot_a_copy_has_todays_files_and_says_so(scenario, tmp_path):
    scenario.model.will("Hello.")
    await scenario.when("hi")
    sh(scenario, "echo today > a")
    (notice,) = await workspace_before(scenario.app, scenario.entries, "model[1]", tmp_path / "c")
    assert "today's files" in notice
    assert tree(tmp_path / "c") == tree(scenario.workspace)


async def test_the_look_after_a_write_goes_only_along_its_path(scenario):
    sh(scenario, "mkdir -p a/b c; echo 1 > a/b/f; echo 1 > c/f")
    snapshots, top = limited(scenario), str(scenario.workspace)
    snapshots.begin("writer", "1", top)
    sh(scenario, "echo written > a/b/f; echo elsewhere > c/f")
    changes = snapshots.finish("writer", "1", {f"{top}/a/b/f"}).changes
    assert [change.path for change in changes] == [f"{top}/a/b/f"]
    assert sorted(stored(scenario)) == [b"1\n", b"written\n"]
    snapshots.begin("next", "1", top)
    assert not snapshots.finish("next", "1", None).changes
    assert b"elsewhere\n" in stored(scenario)
    await snapshots.close()


async def test_edits_made_long_after_a_crash_are_not_blamed_on_the_lost_action(scenario):
    sh(scenario, "echo 1 > its; echo 1 > mine")
    crashed, resumed, top = limited(scenario), limited(scenario), str(scenario.workspace)
    crashed.begin("run", "tool[1]", top)
    with crashed.store.transaction() as db:
        db.execute("UPDATE actions SET began = began - 3600 * 1000000000")
    sh(scenario, "echo written > its; touch -d '59 minutes ago' its; echo edited > mine")
    changes, left = net_changes(resumed.finish("run", "tool[1]", None).changes)
    assert ([change.path for change in changes], list(left)) == ([f"{top}/its"], [f"{top}/mine"])
    await crashed.close()
    await resumed.close()
