"""Who is heard in which room, and what each room may learn."""

import asyncio
import re

import pytest

from tamago.application.chat.front import FrontError
from tamago.application.chat.rooms import SHARED
from tamago.domain.chat.turn import TurnStarted
from tamago.testing import calls
from tests.support.matrix_stage import BOT, OWNER, MatrixStage
from tests.support.processes import until

ANN, EVE = "@ann:localhost", "@eve:localhost"
MENTION = {"m.mentions": {"user_ids": [BOT]}}


def reply_to(event):
    return {"m.relates_to": {"m.in_reply_to": {"event_id": event["event_id"]}}}


async def test_the_first_start_answers_no_history_and_pairs_by_a_code(tmp_path, caplog):
    stage = MatrixStage(tmp_path, matrix_allow_users=())
    server, fresh = stage.server, stage.server.create(OWNER, BOT)
    for room in (stage.room, fresh):
        server.add(room, OWNER, "m.room.message", {"msgtype": "m.text", "body": "old"})
    stage.clock.advance(seconds=1)
    await stage.start()
    code = await stage.until(lambda: re.search(r",start \w+", caplog.text))
    await stage.exchange(",start wrong")
    await stage.exchange(code[0], room=fresh)
    await stage.exchange("hi")
    refused = server.create(EVE, BOT)
    await stage.exchange("again")
    assert [text[:6] for text in stage.texts(room=fresh)] == ["Hello!"]
    assert (stage.texts(), server.membership(refused, BOT)) == (["Re: hi", "Re: again"], "invite")
    assert code[0][7:] not in repr(stage.log())
    await stage.stop()


async def test_a_new_room_is_heard_from_the_invitation_on(stage):
    await stage.stop()
    room = stage.server.create(OWNER)
    stage.server.add(room, OWNER, "m.room.message", {"msgtype": "m.text", "body": "to myself"})
    stage.server.member(room, BOT, "invite", by=OWNER)
    stage.server.add(room, OWNER, "m.room.message", {"msgtype": "m.text", "body": "hello?"})
    stage.server.fail("/join/", 502)
    await stage.start()
    await stage.exchange("meanwhile")
    await stage.until(lambda: stage.texts(room=room))
    assert stage.texts(room=room) == ["Re: hello?"]


async def test_an_open_code_lets_a_stranger_invite_the_bot_and_be_admitted(stage):
    room = stage.server.create(ANN, BOT)
    await stage.exchange("!invite")
    await stage.until(lambda: stage.server.membership(room, BOT) == "join")
    await stage.exchange(re.search(r",start \w+", stage.texts()[0])[0], user=ANN, room=room)
    await stage.exchange("hi", user=ANN, room=room)
    assert stage.texts(room=room)[1:] == ["Re: hi"]


async def test_a_group_is_answered_only_when_an_admitted_person_calls_the_bot(stage):
    group = stage.joined(OWNER, EVE)
    await stage.say("tamago is idle talk", room=group)
    await stage.say("Tamago: strange words", user=EVE, room=group, **MENTION)
    await stage.say("Tamago: a bot's notice", room=group, msgtype="m.notice")
    await stage.exchange("Tamago: one", room=group, **MENTION)
    stage.clock.advance(seconds=120)
    fallback = f"> <{BOT}> Re: one\n\n"
    two = await stage.exchange(f"{fallback}two", room=group, **reply_to(stage.shown(room=group)[0]))
    assert stage.texts(room=group) == ["Re: one", "Re: two"]
    assert stage.shown(room=group)[1]["content"]["m.relates_to"] == reply_to(two)["m.relates_to"]
    assert not re.search("idle talk|strange words|a bot's notice|@eve", repr(stage.log()))


async def test_a_direct_room_that_gains_a_member_learns_nothing_private(stage):
    stage.model.will(calls("remember", fact="The safe's code is 8642."), "Noted.")
    await stage.exchange("my diagnosis is gout")
    await stage.exchange("and now?")
    assert re.search("(?s)gout.*8642|8642.*gout", repr(stage.model.requests[-1]))
    await stage.stop()
    stage.server.member(stage.room, EVE, "invite", by=OWNER)
    await stage.start()
    await stage.say("not for the bot")
    await stage.exchange("Tamago: what do you know?", **MENTION)
    assert stage.texts()[2:] == [SHARED, "Re: what do you know?"]
    assert not re.search("gout|8642", repr(stage.model.requests[-1]))

    stage.server.member(stage.room, EVE, "leave")
    stage.model.will(calls("bash", command="pay"), "A private reminder.")
    await stage.restart(approval="ask")
    stage.app.runner.start(
        stage.app.here(TurnStarted(input="remind", deliver=True)),
        stage.channel,
        stage.gateway.audience(),
    )
    await stage.until(lambda: stage.app.chats.outbox.due())
    await stage.wait(5)
    assert len(stage.texts()) == 4

    room = stage.joined(OWNER)
    await stage.say(",help", room=room)
    [question] = await stage.until(lambda: [e for e in stage.shown(room=room) if "👍" in repr(e)])
    stage.react(question, "👍")
    await stage.exchange(",new", room=room)
    await stage.until(lambda: "A private reminder." in stage.texts(room=room))
    await stage.exchange("hi", room=room)
    assert "8642" in repr(stage.model.requests[-1])


async def test_a_gap_after_downtime_is_filled_in_order_and_odd_events_block_nothing(stage):
    await stage.stop()
    for content in (
        {},
        {"msgtype": "m.text", "body": 5},
        {"msgtype": "m.image", "body": "x", "info": 1},
    ):
        stage.server.add(stage.room, OWNER, "m.room.message", content)
    await stage.say("odd", **{"m.relates_to": "no relation"})
    await stage.say("0", **reply_to({"event_id": "$gone"}))
    for number in range(1, 60):
        await stage.say(str(number))
    stage.server.fail("/messages", 502)
    await stage.start()
    await stage.settled()
    assert re.findall(r"\d+", " ".join(stage.texts())) == [str(number) for number in range(60)]


async def test_only_someone_with_rights_approves_and_a_reply_does_it_too(stage):
    stage.model.will(calls("bash", command="pay"), "Done.")
    await stage.restart(approval="ask")
    group = stage.joined(OWNER, ANN, EVE)
    await stage.exchange(f",allow {ANN}")
    await stage.say(f"{BOT} go", room=group)
    [question] = await stage.until(lambda: [e for e in stage.shown(room=group) if "👍" in repr(e)])
    for user, key in ((EVE, "👍"), (ANN, "👍"), (OWNER, "🎉")):
        stage.react(question, key, user)
    await stage.settled()
    assert stage.shell.commands == []
    await stage.exchange("Y", room=group, **reply_to(question))
    assert (stage.shell.commands, stage.texts(room=group)[-1]) == (["pay"], "Done.")


async def test_a_room_is_private_only_if_nobody_else_could_ever_read_it(stage):
    server, rooms = stage.server, [stage.joined(OWNER) for _ in range(4)]
    visited, redacted, restricted, upgraded = rooms
    for room in rooms:
        await stage.say(",status", room=room)
    await stage.settled()
    await stage.stop()
    for membership in ("join", "leave"):
        server.member(visited, EVE, membership)
    server.member(redacted, EVE, "join")
    server.events[-1]["unsigned"] = {"redacted_because": {"sender": OWNER, "content": {}}}
    server.add(restricted, OWNER, "m.room.join_rules", {"join_rule": "restricted"}, state_key="")
    moved = {"body": "Upgraded", "replacement_room": "!new:localhost"}
    server.add(upgraded, OWNER, "m.room.tombstone", moved, state_key="")
    await stage.start()
    for room in rooms:
        with pytest.raises(FrontError, match="waits until"):
            await stage.gateway.front.room_for(f"matrix/room/{room}")


async def test_nothing_is_sent_between_a_failed_sync_and_the_next(stage):
    await stage.exchange("hi")
    front = stage.gateway.front
    stage.server.fail("/sync", 502)
    stage.server.create(EVE)
    # The clock must stand still, or the next sync could succeed before this looks.
    await until(lambda: not front.is_current)
    stage.server.member(stage.room, EVE, "invite", by=OWNER)
    sending = asyncio.create_task(front.room_for(stage.channel))
    await stage.until(sending.done)
    assert "waits until" in str(sending.exception())
