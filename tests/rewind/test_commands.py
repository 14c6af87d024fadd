"""Undoing what commands did: whose change it was, and what must never be touched."""

import asyncio
import os

import pytest

from tamago.adapters.commands.supervisor import ENDING
from tamago.application.ports import Exited
from tamago.domain.chat.turn import TurnStarted
from tamago.domain.history.undo_events import WorkspaceChanged
from tamago.testing import Scenario, calls
from tests.rewind.trees import ran, reply, sh, tree


def started(scenario, text, channel="cli"):
    return scenario.app.runner.start(scenario.app.here(TurnStarted(input=text)), channel)


async def appears(path):
    async with asyncio.timeout(30):
        while not path.exists():
            await asyncio.sleep(0.01)


async def test_an_edit_and_a_sed_are_undone_together_and_named(real):
    sh(real, "echo 'def old(): 1' > lib.py; echo 'import old' > app.py; echo x > notes")
    before = tree(real.workspace)
    edit = calls("edit_file", path="lib.py", old="old", new="new")
    sed = calls("bash", command="sed -i s/old/new/ app.py; mkdir d; mv notes d/")
    real.model.will(edit, sed, "Done.")
    await real.when("rename it")
    assert [[p.path for p in e.paths] for e in real.then(WorkspaceChanged)] == [
        ["lib.py"],
        ["app.py", "d", "d/notes", "notes"],
    ]
    diff = await reply(real, ",diff")
    assert "- Moved `notes` to `d/notes`." in diff
    assert "-import old\n+import new" in diff
    assert "app.py" not in await reply(real, ",diff lib.py")
    assert (await reply(real, ",undo")).splitlines()[1:5] == [
        "- Restored `app.py`.",
        "- Removed `d`.",
        "- Restored `lib.py`.",
        "- Moved `d/notes` back to `notes`.",
    ]
    assert tree(real.workspace) == before
    assert all(verdict.result == "identical" for verdict in await real.replayed())


async def test_a_turn_that_touches_no_file_takes_no_snapshot(scenario):
    remind = calls("schedule", action="remind", text="tea", when="in 5m")
    scenario.model.will(calls("read_file", path="."), calls("remember", fact="Tea"), remind, "Ok.")
    await scenario.when("look")
    assert await reply(scenario, ",diff") == "The last turn changed no files."
    assert not (scenario.config / "rewind").exists()


async def test_edits_of_one_size_and_time_are_each_seen(scenario):
    (file := scenario.workspace / "a").write_text("0")

    async def overwrite(command, *, cwd):
        file.write_text(command)
        os.utime(file, (1, 1))
        return Exited("", 0)

    scenario.shell.run = overwrite
    for digit in "123":
        await scenario.when(f",bash {digit}")
    for digit in "210":
        await scenario.when(",undo")
        assert file.read_text() == digit


async def test_later_changes_of_the_users_are_never_touched(scenario):
    sh(scenario, "for f in edited deleted mode moved; do echo 1$f > $f; done")
    await ran(scenario, "echo 2 > edited; rm deleted; chmod 700 mode; mv moved m; mkdir d; : > d/x")
    sh(scenario, "for f in edited deleted mode moved d/mine; do echo mine > $f; done")
    theirs = tree(scenario.workspace)
    report = await reply(scenario, ",undo")
    assert {"d/x": theirs["d/x"]} | tree(scenario.workspace) == theirs
    assert report.count("something else has changed it since") == 4
    assert "Left `d` as it is: it holds other files." in report


async def test_an_undo_never_writes_through_a_link(scenario, tmp_path):
    sh(scenario, "mkdir d ../outside; echo 1 > d/gone; echo 1 > d/edited; echo 1 > linked")
    await ran(scenario, "rm d/gone; echo 2 > d/edited; echo 2 > d/new; echo 2 > linked")
    sh(scenario, "mv d/* ../outside; rmdir d; ln -s ../outside d; ln linked ../outside/linked")
    outside = tree(tmp_path / "outside")
    assert "its folder has become a link" in await reply(scenario, ",undo")
    assert tree(tmp_path / "outside") == outside


async def test_a_file_too_large_to_copy_is_moved_back_or_named_but_never_destroyed(scenario):
    sh(scenario, "truncate -s 40M moved; truncate -s 41M deleted; truncate -s 42M replaced")
    await ran(scenario, "mv moved m; rm deleted; echo 1 > replaced; truncate -s 43M new")
    report = await reply(scenario, ",undo")
    assert sorted(tree(scenario.workspace)) == ["moved", "new", "replaced"]
    assert report.count("it was over 32 MiB") == 3


@pytest.mark.parametrize(
    ("since", "log"),
    [
        ("touch -d 2001-01-01 b; git status", "1"),
        ("git rm --cached b", "2 1"),
        ("git tag v", "2 1"),
    ],
)
async def test_a_repository_is_undone_whole_unless_it_was_used_since(scenario, since, log):
    commit = "git -c user.name=A -c user.email=a@example.com -c commit.gpgsign=false commit -qam"
    sh(scenario, f"git init -q --template=; echo 1 > a; echo 1 > b; git add .; {commit} 1")
    await ran(scenario, f"echo 2 > a; {commit} 2")
    sh(scenario, since)
    assert ("has been used since" in await reply(scenario, ",undo")) == (log != "1")
    sh(scenario, "git fsck; echo $(git log --format=%s) $(cat a) > ../seen")
    assert (scenario.workspace / "../seen").read_text() == f"{log} 1\n"


async def test_the_config_folder_in_a_workspace_is_left_alone(tmp_path):
    async with Scenario(tmp_path, workspace=tmp_path) as scenario:
        await ran(scenario, "echo 1 > ../config/mine; ln ../config/tamago.db db; echo 1 > a")
        assert [p.path for p in scenario.then(WorkspaceChanged)[0].paths] == ["workspace/a"]
        await scenario.when(",undo")
        assert (tmp_path / "config/mine").exists()


async def test_a_long_command_is_not_blamed_for_another_chats_changes(real):
    long = started(real, ",bash touch own; until [ -e ../go ]; do sleep 0.02; done")
    await appears(real.workspace / "own")
    real.model.will(calls("write_file", path="written", content="1"), "Done.")
    await real.when("write", channel="writer")
    await real.when(",bash touch touched", channel="toucher")
    sh(real, "touch ../go")
    await long.ended
    report = await reply(real, ",undo")
    assert sorted(tree(real.workspace)) == ["touched", "written"]
    assert "Left `touched` as it is: another chat's command" in report
    assert "written" not in report
    assert "Another chat's command was running" in await reply(real, ",undo", channel="toucher")
    await real.when(",undo", channel="writer")
    assert list(tree(real.workspace)) == []


async def test_a_background_job_is_named_by_the_turns_that_it_overlaps(scenario):
    scenario.model.will(calls("bash", command="make watch", background=True), "Started.")
    await scenario.when("watch")
    await ran(scenario, "touch a")
    assert "`make watch` was running too" in await reply(scenario, ",undo")
    assert "is not undone, and it still runs" in await reply(scenario, ",undo")


async def test_what_a_background_job_is_writing_is_not_taken_back_with_a_turn(real):
    wait = "until [ -e ../{} ]; do sleep 0.02; done".format
    job = (
        f"exec 3> log; {wait('first')}; mkdir out; touch out/1 state; {wait('second')}; "
        f"echo line >&3; touch out/2; echo 2 > state; touch ../done; {wait('end')}"
    )
    real.model.will(calls("bash", command=job, background=True), "Started.")
    await real.when("build")
    await appears(real.workspace / "log")
    await real.when(",bash true")
    sh(real, "touch ../first")
    await appears(real.workspace / "state")
    await real.when(f",bash touch own ../second; {wait('done')}")
    report = await reply(real, ",undo")
    sh(real, "touch ../end")
    assert sorted(tree(real.workspace)) == ["log", "out", "out/1", "out/2", "state"]
    assert (real.workspace / "log").read_text() + (
        real.workspace / "state"
    ).read_text() == "line\n2\n"
    assert "in the background was writing there" in report


async def test_a_stopped_command_is_undone(real):
    running = started(real, ",bash touch half; sleep 60")
    await appears(real.workspace / "half")
    running.run.stop()
    await running.ended
    await real.when(",undo")
    assert tree(real.workspace) == {}


async def test_a_command_that_outlives_tamago_is_undone_but_not_what_came_after_it(tmp_path):
    async with Scenario(tmp_path, real_shell=True) as first:
        running = started(first, ",bash touch a; until [ -e ../go ]; do sleep 0.02; done; touch b")
        await appears(first.workspace / "a")
    sh(first, "touch ../go")
    (folder,) = (first.config / "commands").glob("[!.]*")
    await appears(folder / ENDING)
    sh(first, "sleep 0.03; touch mine")
    async with Scenario(tmp_path, real_shell=True, clock=first.clock) as second:
        second.run_id = running.run.id
        await second.when_resumed()
        assert "after the command had ended" in await reply(second, ",undo")
        assert list(tree(second.workspace)) == ["mine"]


async def test_an_undo_that_was_cut_short_is_finished_by_the_next(scenario):
    sh(scenario, "mkdir d; echo 1 > d/a; echo 2 > d/b; echo 3 > swapped")
    before = tree(scenario.workspace)
    await ran(scenario, "rm -r d swapped; mkdir swapped; touch swapped/x")
    sh(scenario, "rm -r swapped; mkdir d; echo 1 > d/a; echo > d/.tamago-restoring")
    assert "Left" not in await reply(scenario, ",undo")
    assert tree(scenario.workspace) == before


async def test_a_retry_starts_from_the_earlier_files_and_is_undone_to_them(scenario):
    sh(scenario, "echo 0 > a")
    await ran(scenario, "echo 1 >> a")
    assert "Before trying again:\n- Restored `a`" in await reply(scenario, ",retry")
    assert (scenario.workspace / "a").read_text() == "0\n1\n"
    await scenario.when(",undo")
    assert (scenario.workspace / "a").read_text() == "0\n"


async def test_many_paths_are_summed_up_by_folder(scenario):
    await ran(scenario, "mkdir -p deps/x; cd deps/x; touch $(seq 80)")
    assert scenario.then(WorkspaceChanged)[0].more == 32
    assert "- Removed `deps` (82 paths)." in await reply(scenario, ",undo")


async def test_large_packages_are_not_copied_and_an_undo_leaves_them_whole(real):
    sh(real, "mkdir .venv node_modules; echo 1 | tee .venv/a.py node_modules/a.js > app.py")
    for name in ("one.so", "two.so"):
        (real.workspace / ".venv" / name).touch()
        os.truncate(real.workspace / ".venv" / name, 17 << 20)
    await ran(real, "echo 22 | tee .venv/a.py .venv/new.py node_modules/a.js > app.py")

    assert (await reply(real, ",undo")).splitlines()[1:4] == [
        "- Restored `app.py`.",
        "- Restored `node_modules/a.js`.",
        "- Left `.venv` as it is: no copy is kept of a large folder of installed packages.",
    ]
    assert [path.read_text() for path in real.workspace.glob(".venv/*.py")] == ["22\n"] * 2
