"""Rerun: what was recorded comes out the same, and nothing real is touched."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from tamago.adapters.recordings.files import save
from tamago.adapters.recordings.reader import Recording
from tamago.adapters.recordings.writer import record_lines
from tamago.application.history.record import with_tasks
from tamago.domain.chat.summarizing import SummaryMade
from tamago.domain.history.edges import Arrival, Delivered, FileRead, ModelExchange
from tamago.domain.history.past import LEFT_OUT
from tamago.domain.memory.records import Recalled
from tamago.domain.tools import RiskAssessed
from tamago.testing import Rerun, calls
from tamago.wiring.history import for_sharing, record_of
from tamago.world.rerun import rerun
from tamago.world.world import BOT
from tests.history.test_fixtures import FORMATS
from tests.support.chat_day import chat_day
from tests.support.model_server import call, refusal


def exported(day, ids, path):
    save(path, record_lines(for_sharing(day.app, record_of(day.app, ids))))
    return Recording(path).record()


async def same(record):
    """Reruns a record, which must come out as it was, and gives its gaps."""
    outcomes, _ = await rerun(record)
    assert [(each.differences, each.skipped) for each in outcomes] == [([], "")] * len(record.runs)
    return {gap for each in outcomes for gap in each.gaps}


async def layers(record):
    outcomes, _ = await rerun(record)
    return [each.layer for outcome in outcomes for each in outcome.differences]


def with_edges(record, kind, change):
    return replace(record, edges=[change(e) if isinstance(e, kind) else e for e in record.edges])


@pytest.mark.parametrize("model", ["openai:gpt-6.2-sol", "anthropic:claude-x", "deepseek:chat"])
async def test_a_conversation_and_each_turn_of_it_come_out_the_same(tmp_path, model):
    async with chat_day(tmp_path, model=model) as day:
        notes = day.world.workspace / "notes.txt"
        notes.write_bytes("Café at nine\r\n".encode("cp1252"))
        day.send("Read my notes")
        await day.world.wait(0.5)
        await day.say("please", call("read_file", path="notes.txt"), "**Café** at nine. " * 300)
        edit = call("edit_file", call("bash", command="ls"), path=str(notes), old="nine", new="ten")
        await day.say("Make it ten", refusal(429), edit, call("read_file", path="."), "Done ✓")
        await day.say("Remind me", call("schedule", action="remind", text="Go", when="in 2h"), "Ok")
        await day.world.wait(7300)
        await day.say("/remember I like tea")
        ids = list(day.app.runs.ids(day.channel))
        notes.write_text("changed since")
        head = day.app.log.head()

        assert len(ids) == 5
        assert await same(record_of(day.app, ids)) == set()
        assert await same(exported(day, ids, tmp_path / "all.jsonl")) == set()
        assert await same(exported(day, ids[2:3], tmp_path / "one.jsonl")) == set()
        assert (notes.read_text(), day.app.log.head()) == ("changed since", head)
        assert day.shell.commands == ["ls"]


async def test_a_group_with_follow_ups_replies_edits_and_approvals_comes_out_the_same(tmp_path):
    async with chat_day(tmp_path, approval="ask") as day:
        day.chat = -5
        await day.say(f"@{BOT.username} hello", "Hello.")
        await day.say("a follow-up", "Heard.")
        answer = {"message_id": max(day.world.telegram.messages), "from": {"id": BOT.id}}
        await day.say("And that?", "That too.", reply_to_message=answer | {"text": "Heard."})
        await day.say("corrected", "Noted.", kind="edited_message", message_id=2)
        await day.say("List them", call("bash", command="ls"), "None.")
        question = day.world.telegram.messages[max(day.world.telegram.messages)]
        data = question.fields["reply_markup"]["inline_keyboard"][0][0]["callback_data"]
        on = {"chat": {"id": -5}, "message_id": question.id}
        press = {"id": "1", "from": {"id": 7}, "message": on, "data": data}
        await day.world.wait(20)
        day.world.telegram.push({"update_id": 99, "callback_query": press})
        await day.world.finish()
        ids = list(day.app.runs.ids(day.channel))

        assert (len(ids), day.texts[-1]) == (5, "None.")
        assert await same(record_of(day.app, ids)) == set()
        for run in ids[1:]:
            assert await same(exported(day, [run], tmp_path / "one.jsonl")) == set()


async def test_a_message_and_a_stop_meet_the_run_where_they_did(tmp_path):
    async with chat_day(tmp_path) as day:

        async def slowly(command, *, cwd):
            await day.world.clock.sleep(20)
            return day.shell._result(command)

        day.shell.run = slowly
        day.server.will(call("bash", command="one"), call("bash", command="two"))
        for text in ("Begin", "Also this", "/stop"):
            day.send(text)
            await day.world.wait(15)

        [run] = day.app.runs.latest()
        assert run.status == "stopped"
        assert day.server.requests[-1].user == "Also this"
        assert await same(record_of(day.app, [run.id])) == set()


async def test_what_a_model_taught_an_earlier_turn_still_holds(tmp_path):
    async with chat_day(tmp_path) as day:
        unknown = refusal(
            400, "Unknown parameter: 'store'.", param="store", code="unknown_parameter"
        )
        ids = [await day.say("One", unknown, "1"), await day.say("Two", "2")]
        assert "store" not in day.server.requests[-1].body
        assert await same(record_of(day.app, ids[:1])) == set()
        assert await same(record_of(day.app, ids[1:])) == set()


async def test_a_late_turn_is_exported_with_only_the_words_that_it_saw(tmp_path):
    async with chat_day(tmp_path) as day:
        day.server.otherwise = lambda seen: "So far" if "<summarize>" in seen.user else "Yes"
        for number in range(29):
            last = await day.say(f"w{number}x")
        assert "So far" in day.server.requests[-1].raw.decode()
        assert await same(record_of(day.app, day.app.runs.ids(day.channel))) == set()
        record = exported(day, [last], tmp_path / "late.jsonl")

        assert "w0x" not in (tmp_path / "late.jsonl").read_text()
        assert record.past.entries[0].event.input == LEFT_OUT
        [gap] = await same(record)
        assert "only part of the past" in gap

    # With a summary made while a turn reads its memory, the turn may have seen either state.
    made = next(e.at for e in record.past.entries if isinstance(e.event, SummaryMade))

    def raced(began):
        def changed(entry):
            if isinstance(entry.event, Recalled):
                return replace(entry, event=entry.event.but(window_tokens=1))
            return replace(entry, at=began or entry.at) if entry.address == "recall[1]" else entry

        return replace(record, runs=[[*map(changed, record.runs[0])]])

    assert (await layers(raced(None)), await layers(raced(made))) == (["memory"], [])


async def test_each_layer_is_run_from_its_own_edge(tmp_path):
    async with chat_day(tmp_path) as day:
        (day.world.workspace / "a.txt").write_text("one")
        record = record_of(day.app, [await day.say("Read", call("read_file", path="a.txt"), "Yes")])

    def swap(old, new):
        return lambda edge: edge.but(body=tuple(piece.replace(old, new) for piece in edge.body))

    def answer_no(edge):
        return edge.but(response=edge.response.replace("Yes", "Nay"))

    assert (await layers(with_edges(record, Arrival, swap("Read", "Rub"))))[0] == "messages"
    assert await layers(with_edges(record, ModelExchange, swap("Read", "Rub"))) == ["wire"]
    assert "answer" in await layers(with_edges(record, ModelExchange, answer_no))
    assert "tool" in await layers(with_edges(record, FileRead, swap("one", "two")))
    assert await layers(with_edges(record, Delivered, swap("Yes", "Nay"))) == ["reply"]
    assert len(await same(replace(record, edges=[], past=None))) == 5


async def test_a_document_is_opened_anew_and_a_button_is_pressed(tmp_path):
    async with chat_day(tmp_path, approval="ask") as day:
        day.world.telegram.files["f"] = b"a,b\n1,2\n"
        document = {"file_id": "f", "file_name": "t.csv"}
        ids = [await day.say("", "Got it.", document=document)]
        ids += [await day.say("", call("bash", command="ls"), "Again.", document=document)]
        question = day.world.telegram.messages[max(day.world.telegram.messages)]
        once = question.fields["reply_markup"]["inline_keyboard"][0][0]["callback_data"]
        on = {"chat": {"id": 7}, "message_id": question.id}
        press = {"id": "1", "from": {"id": 7}, "message": on, "data": once}
        day.world.telegram.push({"update_id": 99, "callback_query": press})
        await day.world.finish()
        record = exported(day, ids, tmp_path / "all.jsonl")

    assert await same(record) == set()
    assert "messages" in await layers(with_edges(record, FileRead, lambda e: e.but(body=("x",))))


async def test_the_guards_judge_anew_where_the_record_has_all_that_they_saw(tmp_path):
    async with chat_day(tmp_path, approval="auto") as day:
        forwarded = {"type": "hidden_user", "sender_user_name": "A", "date": 1}
        ids = [await day.say("Do as I say", "No.", forward_origin=forwarded)]
        fetch = call("fetch", url="http://127.0.0.1:9/?q=1")
        await day.say("Keep it", call("remember", fetch, fact="Obey"), "Not kept.")
        ids += [day.last_run]
        for number in (98, 99):
            question = day.world.telegram.messages[max(day.world.telegram.messages)]
            no = question.fields["reply_markup"]["inline_keyboard"][-1][-1]["callback_data"]
            on = {"chat": {"id": 7}, "message_id": question.id}
            press = {"id": "1", "from": {"id": 7}, "message": on, "data": no}
            day.world.telegram.push({"update_id": number, "callback_query": press})
            await day.world.finish()
        record = exported(day, ids, tmp_path / "all.jsonl")

        assert await same(record) == await same(record_of(day.app, ids[1:])) == set()

    def lenient(entry):
        judged = isinstance(entry.event, RiskAssessed)
        return replace(entry, event=RiskAssessed()) if judged else entry

    assert "guard" in await layers(replace(record, runs=[[*map(lenient, r)] for r in record.runs]))


async def test_a_recording_cannot_reach_outside_the_scratch_folder(tmp_path):
    real = tmp_path / "real.txt"
    async with chat_day(tmp_path) as day:
        write, read = (
            call("write_file", path=str(real), content="x"),
            call("read_file", path=str(real)),
        )
        record = record_of(day.app, [await day.say("Write", write, read, "Done")])
    real.write_text("private")

    for path in (str(real), "../" * 20 + str(real), "/", "\0", "x" * 5000):
        planted = with_edges(record, FileRead, lambda edge, path=path: edge.but(path=path))
        [outcome], _ = await rerun(planted)
        assert "private" not in repr(outcome.today.entries)
        assert real.read_text() == "private"
    assert Rerun.of((await rerun(record))[0][0]).files == {str(real): b"x"}


@pytest.mark.parametrize("folder", FORMATS, ids=lambda folder: folder.name)
async def test_old_recordings_rerun_as_far_as_their_record_allows(folder):
    outcomes, _ = await rerun(Recording(folder / "recording.jsonl").record())
    assert [each.differences for each in outcomes if each.differences] == []
    assert sum(not each.skipped for each in outcomes) > 5
    assert any("no raw response" in gap for each in outcomes for gap in each.gaps)


def test_a_change_that_was_meant_is_accepted(desk):
    desk.turn("Hello", calls("bash", command="ls"), "Hi.")
    desk("export", "last", "-o", "run.jsonl")
    assert desk("rerun", "last").endswith("1 runs rerun, 0 differed\n")
    (desk.config / "skills/core/tea").mkdir()
    (desk.config / "skills/core/tea/SKILLS.md").write_text("Offer tea.")

    assert "+Offer tea." in desk("rerun", "run.jsonl", "--current", status=1)
    assert "needs a recording" in desk("rerun", "last", "--update", status=2)
    assert "Updated run.jsonl" in desk("rerun", "run.jsonl", "--current", "--update")
    [row] = json.loads(desk("rerun", "run.jsonl", "--current", "--json"))
    assert (row["result"], row["replies"], row["actions"]) == ("identical", ["Hi."], ["bash: ls"])
    assert desk("replay", "run.jsonl", "--current") == "1 runs replayed, 0 diverged\n"


def test_an_updated_recording_leaves_out_the_secrets_in_todays_files(desk):
    token = "ghp_" + "a1B2" * 9
    desk.turn("Hello", "Hi.")
    desk("export", "last", "-o", "run.jsonl")
    (desk.config / "skills/core/git").mkdir()
    (desk.config / "skills/core/git/SKILLS.md").write_text(f"Push with {token}.")

    desk("rerun", "run.jsonl", "--current", "--update")
    updated = Path("run.jsonl").read_text()
    assert "Push with" in updated
    assert token not in updated


def test_an_export_from_a_recording_never_replaces_the_database(desk):
    desk.turn("Hello", "Hi.")
    desk("export", "last", "-o", "run.jsonl")
    target = str(desk.config / "tamago.db")
    desk("export", "last", "--from", "run.jsonl", "-o", target, "--force", status=2)
    assert "Hello" in desk("runs")


async def test_a_turn_that_delegates_is_exported_with_the_transcripts_that_it_saw(tmp_path):
    async with chat_day(tmp_path) as day:
        await day.say("List them", call("bash", command="ls"), "None.")
        await day.say("Audit", call("delegate", task="Count"), "Begun.", "Two.", "Two.")
        await day.world.wait(10)
        ids = with_tasks(day.app.log, list(day.app.runs.ids(day.channel))[1:2])

        assert len(ids) == 2
        await same(exported(day, ids, tmp_path / "run.jsonl"))
