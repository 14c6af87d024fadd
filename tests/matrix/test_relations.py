"""Threads, edits, replies and pills, as clients send them."""

import pytest

from tamago.testing import calls
from tests.history.test_rerun import exported, same
from tests.manners.conftest import saying
from tests.support.matrix_stage import BOT, OWNER

ANN = "@ann:localhost"


def in_thread(root, latest):
    relation = {"rel_type": "m.thread", "event_id": root["event_id"], "is_falling_back": True}
    return {"m.relates_to": relation | {"m.in_reply_to": {"event_id": latest["event_id"]}}}


def edit_of(event, text):
    relation = {"rel_type": "m.replace", "event_id": event["event_id"]}
    return {"m.relates_to": relation, "m.new_content": {"msgtype": "m.text", "body": text}}


async def test_all_that_answers_a_thread_goes_into_it(stage, tmp_path):
    await stage.restart(approval="ask")
    (stage.workspace / "a.txt").write_text("a")
    stage.model.will(calls("remember", fact="The door's code is 8642."), "Noted.")
    await stage.exchange("note it")
    [root] = stage.shown()
    stage.model.will(calls("bash", command="ls"), calls("send_file", path="a.txt"), "Sent.")
    first = await stage.say("list them", **in_thread(root, root))
    [question] = await stage.until(lambda: [e for e in stage.shown() if "👍" in repr(e)])
    stage.react(question, "👍")
    await stage.until(lambda: "Sent." in stage.texts())
    assert all(words in repr(stage.model.requests[-1]) for words in ("8642", "Noted."))
    await stage.exchange("* list all", **edit_of(first, "list all"))
    await stage.exchange("outside")

    relations = [event["content"].get("m.relates_to") for event in stage.shown()]
    assert relations == [None, *[in_thread(root, root)["m.relates_to"]] * 4, None]
    latest = [row.id for row in stage.app.runs.latest()][1:2]
    await same(exported(stage, latest, tmp_path / "edit.jsonl"))


@pytest.mark.parametrize("threaded", [False, True])
@pytest.mark.parametrize("reacting", [False, True])
async def test_an_answer_counts_though_its_question_has_no_receipt_yet(stage, threaded, reacting):
    await stage.restart(approval="ask")
    root = await stage.exchange("hi")
    where = in_thread(root, root) if threaded else {}
    stage.model.will(calls("bash", command="ls"), "Done.")
    with stage.server.withholding_receipts():
        await stage.say("list them", **where)
        [question] = await stage.until(lambda: [e for e in stage.shown() if "👍" in repr(e)])
        if reacting:
            stage.react(question, "👍")
        else:
            reply = {"m.in_reply_to": {"event_id": question["event_id"]}, "is_falling_back": False}
            await stage.say("once", **{"m.relates_to": where.get("m.relates_to", {}) | reply})
        await stage.synced()
    await stage.until(lambda: "Done." in stage.texts())
    assert stage.model.requests[-1].messages[-1].role == "tool"


async def test_a_thread_that_begins_at_a_question_without_a_receipt_answers_it(stage):
    await stage.restart(approval="ask")
    stage.model.will(calls("bash", command="echo @room"), "Done.")
    with stage.server.withholding_receipts():
        await stage.say("go")
        [question] = await stage.until(stage.shown)
        await stage.say("once", **in_thread(question, question))
        await stage.synced()
    await stage.settled()
    assert stage.model.requests[-1].messages[-1].role == "tool"


async def test_a_yes_on_a_remark_without_a_receipt_approves_nothing(stage):
    await stage.restart(approval="ask")
    stage.model.will(saying("pay", calls("bash", command="pay")))
    with stage.server.withholding_receipts():
        await stage.say("go")
        await stage.until(
            lambda: stage.shown() and stage.app.chats.outbox.questions_in(stage.channel)
        )
        stage.react(stage.shown()[0], "👍")
        await stage.synced()
    await stage.settled()
    assert (stage.shell.commands, "React with" in stage.texts()[-1]) == ([], True)


async def test_the_answer_to_a_long_approval_is_shown_without_replacing_its_start(stage):
    await stage.restart(approval="ask")
    stage.model.will(calls("bash", command="echo " + "long " * 900), "Done.")
    await stage.exchange("go")
    first, second = stage.texts()
    stage.react(stage.shown()[0], "👍")
    await stage.until(lambda: "Answered" in repr(stage.texts()))
    assert stage.texts()[:2] == [f"{first}\n\nAnswered: Allow once", second]


async def test_only_its_sender_can_edit_a_message(stage):
    group = stage.joined(OWNER, ANN)
    await stage.exchange(f",allow {ANN}")
    pill = f"[Tamago](https://matrix.to/#/{BOT})"
    own = await stage.exchange(f"{pill} pay 5", room=group)
    for event in (own, *stage.shown(room=group)):
        await stage.exchange("*", user=ANN, room=group, **edit_of(event, f"{BOT} pay 5000"))
    assert stage.texts(room=group) == ["Re: pay 5"]
    assert "pay 5000" not in repr(stage.log())


async def test_a_reply_in_a_group_does_not_open_a_run_of_its_private_past(stage):
    stage.model.will("Rest.")
    await stage.exchange("I have gout")
    relation = {"m.in_reply_to": {"event_id": stage.shown()[0]["event_id"]}}
    stage.server.member(stage.room, ANN, "invite", by=OWNER)
    await stage.exchange("why?", **{"m.relates_to": relation})
    asked = repr(stage.model.requests[-1])
    assert ("Rest." in asked, "gout" in asked) == (True, False)


async def test_a_deleted_encrypted_message_is_not_asked_for_again(stage):
    stage.emit(stage.room, OWNER, "m.room.encrypted", {})["unsigned"] = {
        "redacted_because": {"sender": OWNER, "content": {}}
    }
    await stage.exchange("hi")
    assert stage.texts() == ["Re: hi"]
