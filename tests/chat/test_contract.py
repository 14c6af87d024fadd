"""What every front promises about delivery, crashes and access."""

import pytest

from tamago.application.chat.front import Said, Update
from tamago.application.chat.outbox import REPEAT
from tamago.domain.agent.model import ModelAnswered
from tamago.domain.chat.events import (
    AnswerGiven,
    MessageReceived,
    MessageSent,
    MessagesTaken,
    SendBegun,
)
from tamago.domain.chat.incoming import Incoming
from tamago.domain.chat.loop import Remarked
from tamago.domain.chat.turn import TurnStarted
from tamago.domain.engine.events import RunEnded
from tamago.domain.redaction import MARKER
from tamago.domain.tools import CallTool
from tamago.testing import calls
from tests.manners.conftest import saying
from tests.terminal.chats import Slow

remote = pytest.mark.parametrize("rig", ["telegram", "matrix", "toy"], indirect=True)
"""For what only a service has: redelivery, lost responses, and users other than the owner."""


async def at_work(rig, reply, *later):
    """Starts a turn whose model waits to be let go."""
    rig.model.will(slow := Slow(reply), *later)
    await rig.say("first")
    await rig.until(slow.asked.is_set)
    return slow.go


async def stored(rig, *texts):
    for text in texts:
        await rig.say(text)
    await rig.until(lambda: len(rig.gateway.inbox.waiting(rig.channel)) == len(texts))


def one_command(request):
    return "Done." if request.messages[-1].role == "tool" else calls("bash", command="pay")


def kinds(entries):
    return {type(entry.event) for entry in entries}


async def test_text_joins_the_turn_under_way_and_the_rest_is_answered_in_order(rig):
    go = await at_work(rig, calls("bash", command="ls"))
    await stored(rig, "second", ",new", "third")
    go.set()
    await rig.settled()
    assert rig.texts() == ["Re: second", "Started a new conversation.", "Re: third"]


async def test_a_long_reply_arrives_whole_and_within_the_limit(rig):
    rig.model.will(reply := " ".join(f"word{n}" for n in range(600)))
    await rig.exchange("go")
    assert "".join(rig.texts()) == reply
    assert max(map(len, rig.texts())) <= rig.gateway.front.limits.length


async def test_stop_ends_the_run_and_not_the_chat(rig):
    await at_work(rig, "Never.")
    await rig.exchange(",stop")
    await rig.exchange("hi")
    assert rig.texts() == ["Stopped.", "Re: hi"]


async def test_a_result_that_another_process_left_is_delivered_once(rig):
    await rig.app.runner.start(
        rig.app.here(TurnStarted(input="job", deliver=True)), rig.channel
    ).ended
    await rig.settled()
    await rig.restart()
    await rig.exchange("hi")
    assert rig.texts() == ["Re: job", "Re: hi"]
    with rig.app.database.reading() as connection:
        assert connection.exec_driver_sql("SELECT * FROM outbox").all() == []


async def test_a_message_that_is_put_straight_into_the_log_wakes_the_chat_once(rig):
    received = MessageReceived(message=Incoming(key="ended", role="owner", text="wake up"))
    for _ in range(2):
        await rig.app.store.publish(rig.channel, received, stream="ended")
        await rig.settled()
    assert rig.texts() == ["Re: wake up"]


async def test_a_secret_is_never_stored_however_it_would_be_escaped(rig):
    rig.app.redactor.learn([secret := 'pa"ss\\wörd-0123456789'])
    await rig.exchange(f"it is {secret}")
    assert rig.texts() == [f"Re: it is {MARKER}"]
    assert "0123456789" not in repr(rig.log())


async def test_a_restart_resumes_the_run_and_then_answers_what_waited(rig):
    await at_work(rig, "Never.")
    await stored(rig, ",new", "second")
    await rig.restart()
    await rig.settled()
    assert rig.texts() == ["Re: first", "Started a new conversation.", "Re: second"]


async def test_a_crash_after_any_event_gives_one_reply_and_repeats_no_command(rig):
    rig.model.otherwise, limits = one_command, rig.gateway.front.limits
    await rig.exchange("go")
    log = rig.log()
    received = next(n for n, entry in enumerate(log, 1) if isinstance(entry.event, MessageReceived))
    for length in range(received, len(log) + 1):
        if MessagesTaken in kinds(log[length : length + 1]):
            continue  # It is in one commit with the run's start.
        await rig.crash_to(past := log[:length])
        assert rig.shell.commands == ([] if CallTool in kinds(past) else ["pay"])
        sends = [e.event for e in past if isinstance(e.event, SendBegun | MessageSent)]
        if (sends and getattr(sends[-1], "last", False)) or (
            limits.attended and RunEnded in kinds(past)
        ):
            assert rig.texts() == []
        else:
            unsure = sends and isinstance(sends[-1], SendBegun) and not limits.idempotent
            replies = [text for text in rig.texts() if text.startswith("Done.")]
            assert [text.endswith(REPEAT) for text in replies] == [bool(unsure)]


@pytest.mark.parametrize("rig", ["toy"], indirect=True)
async def test_a_crash_before_a_remark_is_out_neither_loses_nor_repeats_it(rig):
    def remarking(request):
        answer = one_command(request)
        return answer if answer == "Done." else saying("Done.", answer)

    rig.model.otherwise = remarking
    await rig.exchange("go")
    log = rig.log()
    for length, entry in enumerate(log, 1):
        if isinstance(entry.event, ModelAnswered | Remarked | CallTool | RunEnded):
            await rig.crash_to(past := log[:length])
            out = any(isinstance(e.event, MessageSent) and e.event.last for e in past)
            assert rig.texts().count("Done.") == (not out)


async def test_an_approval_outlives_a_restart_and_its_answer_a_crash(rig):
    rig.model.otherwise = one_command
    await rig.restart(approval="ask")
    await rig.say("go")
    await rig.until(lambda: any("pay" in text and "⚙" not in text for text in rig.texts()))
    await rig.restart()
    assert rig.shell.commands == []
    await rig.approve()
    await rig.settled()
    assert (rig.shell.commands, rig.texts()[-1]) == (["pay"], "Done.")
    log = rig.log()
    answered = next(n for n, entry in enumerate(log, 1) if isinstance(entry.event, AnswerGiven))
    await rig.crash_to(log[:answered])
    assert (rig.shell.commands, rig.texts()) == (["pay"], ["Done."])


async def test_a_stranger_gets_no_turn_and_leaves_no_words(rig):
    said = Said(rig.channel, Incoming(key="", sender="any:mallory", text=",bash rm"))
    await rig.gateway.reception.receive([Update("update", said)])
    await rig.exchange("hi")
    assert (rig.texts(), rig.shell.commands) == (["Re: hi"], [])
    assert "mallory" not in repr(rig.log())


@remote
async def test_an_update_that_is_delivered_again_is_one_turn(rig):
    update = await rig.say("once")
    await rig.settled()
    await rig.stop()
    rig.unconfirmed().append(update)
    await rig.start()
    await rig.settled()
    assert rig.texts() == ["Re: once"]


@remote
async def test_a_send_that_was_cut_off_makes_no_unmarked_repeat(rig):
    rig.cut_next_send()
    await rig.exchange("hi")
    repeats = [] if rig.gateway.front.limits.idempotent else [f"Re: hi{REPEAT}"]
    assert rig.texts() == ["Re: hi", *repeats]


@remote
async def test_a_user_has_the_rights_of_their_role_until_it_is_taken_away(rig):
    other = rig.other
    await rig.exchange(",bash stranger", user=other)
    assert rig.texts(other) == []
    for order in (f",allow {other}", f",allow {other} trusted", f",remove {other}"):
        await rig.exchange(order)
        await rig.exchange(f",bash after {order}", user=other)
        await rig.exchange(f",allow {other} owner", user=other)
    assert rig.shell.commands == [f"after ,allow {other} trusted"]
    assert len(rig.texts(other)) == 4
