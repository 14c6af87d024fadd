"""Turns of the web chat and of Matrix rerun through their real fronts, and can be evaluated."""

import asyncio

import pytest

from tamago.application.history.evaluating import Plan
from tamago.domain.history.edges import Arrival, Delivered, FileRead
from tamago.testing import Rerun, calls
from tamago.world.evaluation import evaluation
from tamago.world.rerun import GAPS, rerun
from tests.history.test_rerun import exported, layers, same, with_edges
from tests.webchat.ui import CHANNEL, Ui


def swap(old, new):
    return lambda edge: edge.but(body=tuple(piece.replace(old, new) for piece in edge.body))


async def evaluated(app, model, run):
    """Gives the replies to a turn that is taken anew, which must send nothing to its chat."""
    model.will("Anew.")
    [attempt] = (await evaluation(app, Plan()).turn(app.log.stream(run))).attempts
    assert app.chats.outbox.due() == []
    return attempt.replies


async def test_a_web_conversation_with_a_file_and_an_edit_comes_out_the_same(tmp_path):
    async with Ui(tmp_path) as ui:
        await ui.visitor.exchange("Hello", files=[("t.csv", b"a,b\n")])
        wrong = await ui.visitor.exchange("Tea at nine")
        await ui.visitor.exchange("Tea at ten", edits=wrong["run"])
        await ui.visitor.exchange("Thanks")
        # The page shows a reply from the log, before the outbox has kept its delivery as an edge.
        while ui.app.chats.outbox.owed():
            await asyncio.sleep(0.002)
        ids = list(ui.app.runs.ids(CHANNEL))
        record = exported(ui, ids, tmp_path / "all.jsonl")
        await same(exported(ui, ids[2:3], tmp_path / "one.jsonl"))
        assert await evaluated(ui.app, ui.model, ids[0]) == ("Anew.",)

    assert "no raw update: it starts at the inbox" in await same(record)
    last = Rerun.of((await rerun(record))[0][-1])
    assert (last.replies, "nine" in repr(last.requests)) == (["Re: Thanks"], False)
    assert last.formatting == [['<p dir="auto">Re: Thanks</p>\n']]
    assert await layers(with_edges(record, Delivered, swap("Thanks", "No"))) == ["reply"]
    assert "messages" in await layers(with_edges(record, FileRead, swap("a,b", "c,d")))
    assert GAPS["files"] in await same(with_edges(record, FileRead, FileRead.without_content))


async def test_matrix_messages_are_read_and_replies_are_formatted_anew(tmp_path):
    pytest.importorskip("nio")
    from tests.support.matrix_stage import BOT, OWNER, MatrixStage

    await (stage := MatrixStage(tmp_path, approval="ask")).start()
    try:
        stage.model.will("**Hello**", calls("bash", command="ls"), "None.")
        await stage.exchange("Hi")
        reply = {"m.relates_to": {"m.in_reply_to": {"event_id": stage.shown()[-1]["event_id"]}}}
        await stage.exchange(f"> <{BOT}> Hello\n\nList them", **reply)
        stage.react(stage.shown()[-1], "👍")
        await stage.settled()
        await stage.exchange("/status")
        await stage.exchange(f"{BOT} welcome us", room=stage.joined(OWNER, "@other:localhost"))
        ids = [row.id for row in stage.app.runs.latest()][::-1]
        record = exported(stage, ids, tmp_path / "all.jsonl")
        assert await evaluated(stage.app, stage.model, ids[0]) == ("Anew.",)
    finally:
        await stage.stop()

    assert (len(ids), stage.shell.commands) == (4, ["ls"])
    assert not any("update" in gap or "delivered" in gap for gap in await same(record))
    first = Rerun.of((await rerun(record))[0][0])
    assert (first.replies, first.formatting) == (["Hello"], [["<strong>Hello</strong>"]])
    assert (await layers(with_edges(record, Arrival, swap("Hi", "Ho"))))[0] == "messages"
