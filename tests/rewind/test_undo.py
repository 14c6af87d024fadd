import shutil

import pytest

from tamago.domain.agent.model import AskModel, ModelError
from tamago.domain.chat.turn import TurnStarted
from tamago.domain.engine.events import Entry
from tamago.domain.history.undo import resent
from tamago.domain.memory.records import MemoryRecord, TurnRemembered
from tamago.domain.messages import Image, ModelChoice, Request, UserMessage
from tamago.domain.schedules.jobs import ScheduleCreated
from tamago.testing import Scenario, calls
from tests.rewind.trees import reply, sh, tree
from tests.support.memories import found, said, sent, window


async def wrote(scenario, *answers):
    scenario.model.will(*answers, "Done.")
    await scenario.when("change the files")


def write(path, content):
    return calls("write_file", path=path, content=content)


async def test_an_undone_turn_leaves_the_context_but_not_the_log(scenario):
    kept = await said(scenario, "keep")
    undone = await said(scenario, "walrus")
    assert (await scenario.when(",undo")).output == "Undid “walrus”."
    await said(scenario, "next")
    assert (window(scenario), await found(scenario, "walrus")) == (["keep"], [])
    assert scenario.then(TurnRemembered)[0].parents == (kept,)
    assert scenario.app.runs.find(undone).status == "finished"


async def test_undo_goes_back_turn_by_turn_to_the_start_of_the_conversation(scenario):
    await said(scenario, "earlier")
    await scenario.when(",new")
    await said(scenario, "one", "two")
    outputs = [(await scenario.when(",undo")).output for _ in range(3)]
    assert outputs == [
        "Undid “two”.",
        "Undid “one”.",
        "This conversation has no turn to take back.",
    ]


async def test_undo_restores_changed_files_and_removes_new_ones(scenario):
    (old := scenario.workspace / "old.txt").write_bytes(b"\xff one\r\n")
    edit = calls("edit_file", path="old.txt", old="one", new="two")
    await wrote(scenario, edit, write("old.txt", "three"), write("new.txt", "new"))
    assert old.read_text() == "three"
    await scenario.when(",undo")
    assert old.read_bytes() == b"\xff one\r\n"
    assert not (scenario.workspace / "new.txt").exists()


@pytest.mark.parametrize("existed", [True, False])
async def test_undo_never_overwrites_a_file_that_changed_since(scenario, existed):
    file = scenario.workspace / "a.txt"
    if existed:
        file.write_text("first")
    await wrote(scenario, write("a.txt", "the model's"))
    file.write_text("the user's")
    assert "something else has changed it since" in (await scenario.when(",undo")).output
    assert file.read_text() == "the user's"


async def test_a_turn_with_no_snapshots_is_undone_and_redone_from_the_log(scenario):
    sh(scenario, "echo first > a; chmod 750 a; truncate -s 2M big")
    await wrote(scenario, write("a", "second"), write("new", "new"), write("big", "small"))
    after = tree(scenario.workspace)
    shutil.rmtree(scenario.config / "rewind")
    assert "+second" in await reply(scenario, ",diff")
    assert "Left `big` as it is: it was over 1 MiB." in await reply(scenario, ",undo")
    assert tree(scenario.workspace) == {"a": ("-rwxr-x---", b"first\n"), "big": after["big"]}
    await scenario.when(",redo")
    assert tree(scenario.workspace) == after


async def test_a_write_outside_the_workspace_is_undone(scenario, tmp_path):
    (file := tmp_path / "outside").write_text("first")
    await wrote(scenario, write(str(file), "second"))
    assert f"Restored `{file}`." in await reply(scenario, ",undo")
    assert file.read_text() == "first"


@pytest.mark.parametrize("target", ["a.txt", "b.txt"])
async def test_undo_leaves_a_file_that_has_become_a_link(scenario, target):
    await wrote(scenario, write("a.txt", "new"))
    (file := scenario.workspace / "a.txt").rename(scenario.workspace / "b.txt")
    file.symlink_to(target)
    assert "Left `a.txt` as it is" in (await scenario.when(",undo")).output
    assert file.is_symlink()


async def test_a_write_under_tamas_name_for_the_tool_is_undone_like_any_other(scenario):
    (folder := scenario.config / "skills/core/notes").mkdir(parents=True)
    (folder / "SKILL.md").write_text("---\ndescription: Notes.\ntools: tama_files_write\n---\nGo.")
    read = calls("read_skill", name="notes")
    await wrote(scenario, read, calls("tama_files_write", path="a.txt", content="new"))
    report = (await scenario.when(",undo")).output.splitlines()[1:]
    assert report == ["- Removed `a.txt`."]


async def test_facts_and_schedules_go_back_and_forth_and_each_is_named(scenario):
    async def lasting():
        return await reply(scenario, ",facts"), await reply(scenario, ",schedules")

    def remind(text):
        return calls("schedule", action="remind", text=text, when="in 5m")

    await wrote(scenario, calls("remember", fact="Likes tea"), remind("brew"))
    cancel = calls("schedule", action="cancel", id=scenario.then(ScheduleCreated)[0].id)
    drop = calls("remember", fact="tea", drop=True)
    before = await lasting()
    await wrote(scenario, drop, cancel, calls("remember", fact="Likes coffee"), remind("grind"))
    after = await lasting()
    for command, state in [(",undo", before), (",redo", after), (",undo", before)]:
        report = await reply(scenario, command)
        assert all(name in report for name in ("Likes tea", "Likes coffee", "brew", "grind"))
        assert await lasting() == state
    scenario.app.database.rebuild()
    assert await lasting() == before
    scenario.clock.advance(hours=1)
    assert "its time has passed" in await reply(scenario, ",redo")


async def test_a_redo_brings_turns_back_into_the_context_latest_undo_first(scenario):
    await said(scenario, "one", "two")
    outputs = [await reply(scenario, each) for each in (",undo", ",undo", *[",redo"] * 3)]
    assert outputs[2:] == [
        "Brought back “one”.",
        "Brought back “two”.",
        "This conversation has no undone turn to bring back.",
    ]
    await said(scenario, "next")
    assert window(scenario) == ["one", "two"]


async def test_a_guest_cannot_reverse_an_owners_undo(scenario):
    scenario.model.will("Hello.")
    await scenario.when(TurnStarted(input="hi", guest=True))
    await scenario.when(",undo")
    assert "Only an owner" in await reply(scenario, TurnStarted(input=",redo", guest=True))


async def test_a_retry_is_a_sibling_that_does_not_see_the_first_answer(scenario):
    parent = await said(scenario, "hello")
    await said(scenario, "a joke")
    for answer in ("Second.", "Third."):
        scenario.model.will(answer)
        assert (await scenario.when(",retry")).output == answer
        assert (window(scenario), sent(scenario).count("a joke")) == (["hello"], 1)
        remembered = TurnRemembered(input="a joke", output=answer, parents=(parent,))
        assert scenario.then(TurnRemembered) == [remembered]


async def test_a_turn_that_the_provider_refused_can_be_retried(scenario):
    await said(scenario, "hello")
    scenario.model.will(ModelError("rejected", "No."), "Yes.")
    await scenario.when("please")
    await scenario.when(",retry")
    assert (window(scenario), scenario.model.requests[-1].messages[-1].text) == (
        ["hello"],
        "please",
    )


async def test_a_retried_command_runs_again(scenario):
    await scenario.when(",bash date")
    await scenario.when(",retry")
    await scenario.when(",retry")
    assert scenario.shell.commands == ["date"] * 3


@pytest.mark.parametrize("text", [",bash date", "run date for me"])
async def test_a_guests_message_gains_no_rights_from_an_owners_retry(scenario, text):
    scenario.model.otherwise = "I cannot."
    await scenario.when(TurnStarted(input=text, guest=True))
    await scenario.when(TurnStarted(input=",retry", guest=True))
    scenario.model.otherwise = calls("bash", command="date")
    assert "a guest's message" in (await scenario.when(",retry")).output
    assert scenario.shell.commands == []


async def test_a_guest_cannot_take_back_an_owners_turn(scenario):
    await said(scenario, "the owner's")
    assert "Only an owner" in (await scenario.when(TurnStarted(input=",undo", guest=True))).output
    assert await found(scenario, "owner") == ["the owner's"]


async def test_forwarded_text_is_resent_with_its_images_and_stays_text(scenario):
    message = UserMessage(text=",bash date", images=(Image(mime="image/png", data=b"png"),))
    asked = AskModel(request=Request(model=ModelChoice(name="a:b"), messages=(message,)))
    steps = [("", TurnStarted(input=message.text)), ("model[1]", asked)]
    entries = [Entry("r", 1, "cli", scenario.clock.now(), *step) for step in steps]
    record = MemoryRecord(id="r", in_channel="cli", input=message.text, output="", timestamp="")
    again = resent(record, entries, guest=False)
    assert (again.resend, again.resend_obeys) == ((message,), False)


async def test_a_retry_that_crashes_at_any_step_loses_no_message(scenario, tmp_path):
    await said(scenario, "a joke")
    first = scenario.entries
    scenario.model.will("Second.")
    await scenario.when(",retry")
    # A performer's events are saved together with its result, so a crash never parts them.
    ends = [n for n, entry in enumerate(scenario.entries, 1) if entry.address]
    for end in ends:
        async with Scenario(tmp_path / str(end)) as crashed:
            crashed.model.otherwise = "Second."
            crashed.given_entries([*first, *scenario.entries[:end]])
            await crashed.when_resumed()
            assert (await found(crashed, "joke")).count("a joke") == 1
