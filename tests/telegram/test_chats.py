import asyncio
import json

import pytest

from tamago.domain.agent.model import ModelError
from tamago.domain.chat.turn import TurnStarted
from tamago.testing import calls
from tests.support.bot_server import OWNER

GROUP, FORUM = -40, -1000000000077


def gated(gate, reply):
    async def respond(request):
        await gate.wait()
        return reply

    return respond


async def test_quick_messages_make_one_turn(stage, bot):
    with bot.together():
        bot.say("one")
        bot.say("two")
    await stage.settled()
    assert bot.texts() == ["Re: one\n\ntwo"]
    assert [run.channel for run in stage.app.runs.latest()] == [f"telegram/chat/{OWNER}"]


async def test_a_group_is_answered_from_a_mention_until_the_window_closes(stage, bot):
    await stage.say("chatter for @egg_bot2 or me@egg_bot", chat=GROUP)
    await stage.say("/help@other_bot", chat=GROUP)
    mention = bot.say("@Egg_Bot hello", chat=GROUP)
    await stage.settled()
    await stage.restart()
    reply = await stage.say("and more", chat=GROUP)
    await stage.wait(61)
    await stage.say("too late", chat=GROUP)
    await stage.say("a reply", chat=GROUP, reply_to_message=reply)
    assert bot.texts(GROUP) == ["Re: hello", "Re: and more", "Re: a reply"]
    assert bot.sent[0]["reply_parameters"]["message_id"] == mention["message_id"]
    assert "chatter" not in stage.stored()


@pytest.mark.parametrize("command", ["@egg_bot ,quit", ",quit", "/exit"])
async def test_quit_closes_the_window_and_not_the_process(stage, bot, command):
    await stage.say("@egg_bot hi", chat=GROUP)
    await stage.say(command, chat=GROUP)
    await stage.say("anyone?", chat=GROUP)
    await stage.say("@egg_bot you", chat=GROUP)
    assert bot.texts(GROUP) == ["Re: hi", "Goodbye.", "Re: you"]


async def test_topics_have_their_own_place_and_memory_and_reply_chains_do_not(stage, bot):
    assert await stage.say("not for the bot", chat=FORUM, topic=9) is None
    assert (await stage.say("@egg_bot apples", chat=FORUM, topic=9))["message_thread_id"] == 9
    general = await stage.say("@egg_bot pears", chat=FORUM)
    assert "apples" not in stage.prompt
    chained = await stage.say("plums", chat=FORUM, reply_to_message=general, message_thread_id=3)
    assert "pears" in stage.prompt
    assert "message_thread_id" not in general | chained
    channels = {run.channel for run in stage.app.runs.latest()}
    assert channels == {f"telegram/chat/{FORUM}", f"telegram/chat/{FORUM}/topic/9"}


async def test_a_group_that_becomes_a_supergroup_keeps_its_memory(stage, bot):
    await stage.say("@egg_bot apples", chat=GROUP)
    await stage.say(chat=GROUP, migrate_to_chat_id=FORUM)
    await stage.restart()
    assert (await stage.say("@egg_bot and?", chat=FORUM))["text"] == "Re: and?"
    assert "apples" in stage.prompt


async def test_a_reply_follows_a_group_that_moved_meanwhile(stage, bot):
    bot.moved[GROUP] = FORUM
    await stage.say("@egg_bot hi", chat=GROUP)
    assert bot.texts(FORUM) == ["Re: hi"]


async def test_replying_to_an_older_message_branches_there(stage):
    first = await stage.say("apples")
    await stage.say("pears")
    await stage.say("why?", reply_to_message=first)
    branch, _, root = stage.app.runs.latest()
    with stage.app.database.reading() as connection:
        query = "SELECT parents FROM memory_records WHERE id = ?"
        assert json.loads(connection.exec_driver_sql(query, (branch.id,)).scalar()) == [root.id]
    assert "Re: apples" in stage.model.requests[-1].messages[-1].note
    assert root.id in (await stage.say(",trace", reply_to_message=first))["text"]


async def test_a_message_sent_mid_run_reaches_the_next_step_and_a_command_waits(stage, bot):
    gate = asyncio.Event()
    stage.model.will(gated(gate, calls("bash", command="true")))
    bot.say("start")
    await stage.until(lambda: stage.model.requests)
    bot.say("make it blue")
    bot.say(",bash echo after")
    await stage.until(lambda: not bot.updates)
    gate.set()
    await stage.settled()
    await stage.restart()
    await stage.settled()
    assert [text.strip() for text in bot.texts()] == ["Re: make it blue", "after"]


async def test_two_chats_and_a_job_overlap_without_crossing(stage, bot):
    everyone = asyncio.Barrier(3)

    async def respond(request):
        await everyone.wait()
        return " ".join(message.text for message in request.conversation[1:])

    stage.model.otherwise = respond
    bot.say("apples")
    bot.say("@egg_bot pears", chat=GROUP)
    job, channel = TurnStarted(input="plums", deliver=True), f"telegram/chat/{FORUM}"
    stage.app.runner.start(stage.app.here(job), channel, stage.app.gateways.audience(channel))
    await stage.settled()
    assert [bot.texts(chat) for chat in (OWNER, GROUP, FORUM)] == [["apples"], ["pears"], ["plums"]]


async def test_only_a_run_that_is_owed_is_delivered_whoever_ended_it(stage, bot):
    for deliver in (False, True):
        started = stage.app.here(TurnStarted(input=str(deliver), deliver=deliver))
        await stage.app.runner.start(started, f"telegram/chat/{OWNER}").ended
    await stage.settled()
    assert bot.texts() == ["Re: True"]


async def test_a_failed_turn_says_why(stage):
    stage.model.will(ModelError("denied", "Bad key. Check TAMAGO_LLM_API_KEY."))
    assert (await stage.say("hi"))["text"] == "Bad key. Check TAMAGO_LLM_API_KEY."


async def test_the_commands_are_a_slash_menu_and_a_path_is_not_one(stage, bot):
    assert ",bash" in (await stage.say("/help@egg_bot", chat=GROUP))["text"]
    assert (await stage.say("/tmp is full"))["text"] == "Re: /tmp is full"
    assert {"stop", "new", "allow"} <= {each["command"] for each in bot.commands}


async def test_an_edit_is_answered_only_if_it_changes_the_words(stage, bot):
    message = bot.say("teh cat")
    await stage.settled()
    for text in ("teh cat", "the cat", "the cat"):
        bot.push(edited_message=message | {"text": text})
        await stage.settled()
    assert len(bot.sent) == 2
    assert "<edited-message>\nthe cat" in stage.prompt


async def test_a_mention_added_by_an_edit_is_answered_once_and_is_never_a_command(stage, bot):
    plain, other = bot.say("what time is it?", chat=GROUP), bot.say("hm", chat=GROUP)
    bot.push(edited_message=other | {"text": "@egg_bot ,bash touch ran"})
    for _ in range(2):
        bot.push(edited_message=plain | {"text": "@egg_bot what time is it?"})
        await stage.settled()
    assert bot.texts(GROUP) == ["Re: what time is it?"]
