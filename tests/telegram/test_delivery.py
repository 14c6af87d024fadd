import asyncio
import itertools
import sqlite3
import weakref
from contextlib import closing

import pytest

from tamago.adapters.fronts.health import HealthFile
from tamago.adapters.fronts.telegram.front import TelegramFront
from tamago.application.chat.outbox import REPEAT
from tamago.application.chat.pace import Pace
from tamago.application.chat.progress import DRAFT_TICKS
from tamago.application.engine.journal import Journal
from tamago.application.loading import loading
from tamago.domain.agent.questions import AskPerson
from tamago.domain.chat.events import MessageSent, UpdateIgnored
from tamago.domain.chat.turn import TurnStarted
from tamago.domain.engine.events import RunEnded
from tamago.testing import FakeClock, Scenario, ScriptedModel, calls, says
from tests.support.bot_server import OWNER
from tests.telegram.conftest import over_http

GROUP = -40
FRONT = TelegramFront(None, list, None, None)


class Streaming(ScriptedModel):
    """Writes the start of its reply, then waits to be let go on."""

    def __init__(self, reply=None):
        super().__init__()
        self.reply = reply or says("**Half** and whole.")
        self.go = asyncio.Event()

    async def complete(self, request, on_text):
        on_text("**Half**")
        await self.go.wait()
        return self.reply


async def test_messages_sent_while_the_bot_was_down_are_answered_in_order(idle, bot):
    for number in range(3):
        bot.say(f"m{number}", date=1000 + 600 * number)
    await idle.start()
    await idle.settled()
    assert bot.texts() == ["Re: m0", "Re: m1", "Re: m2"]


async def test_a_repeated_update_is_one_turn_and_a_new_bot_is_heard(idle, bot):
    update = bot.push(message=bot.message("once"))
    await idle.start()
    await idle.settled()
    await idle.stop()
    bot.updates.append(update)
    await idle.start()
    await idle.settled()
    await idle.stop()
    bot.token, bot.update_ids = "42:another-bots-token", itertools.count(update["update_id"])
    await idle.start()
    await idle.say("new bot")
    assert bot.texts() == ["Re: once", "Re: new bot"]


async def test_an_odd_update_does_not_block_those_behind_it(stage, bot):
    with bot.together():
        bot.push(message={"chat": None})
        bot.push(message_reaction={})
        bot.say("half \ud800")
    await stage.settled()
    assert bot.texts() == ["Re: half \ufffd"]
    assert stage.stored().count(repr(UpdateIgnored())) == 2


async def test_an_update_that_cannot_be_stored_is_not_confirmed(idle, bot, caplog):
    await idle.start(lock_timeout=0.01)
    await idle.say("first")
    with closing(sqlite3.connect(idle.app.log.path)) as other:
        other.execute("BEGIN IMMEDIATE")
        bot.say("second")
        await idle.until(lambda: "locked" in caplog.text)
        assert bot.updates
    await idle.settled()
    assert bot.texts() == ["Re: first", "Re: second"]


@over_http
@pytest.mark.parametrize(
    ("fault", "texts"),
    [("drop", ["", REPEAT]), ("reset", [REPEAT]), (502, [REPEAT]), (429, [""])],
)
async def test_a_resend_is_marked_only_if_it_may_be_a_repeat(stage, bot, fault, texts):
    bot.fail("sendMessage", fault)
    await stage.say("hi")
    assert bot.texts() == [f"Re: hi{mark}" for mark in texts]


async def test_a_restart_amid_a_long_reply_sends_only_the_rest(stage, bot):
    stage.model.will("a" * 4000 + "b" * 4000 + "c")
    bot.chaos = lambda method: 500 if method == "sendMessage" and bot.sent else None
    bot.say("go")
    await stage.until(lambda: len(bot.called("sendMessage")) > 1)
    await stage.stop()
    bot.chaos = lambda method: None
    await stage.start()
    await stage.settled()
    assert bot.texts() == ["a" * 4000, "b" * 4000 + REPEAT, "c"]
    assert len(stage.model.requests) == 1


async def test_a_chat_that_blocked_the_bot_holds_nothing_up(stage, bot):
    bot.blocked.add(OWNER)
    await stage.say("one")
    bot.blocked.clear()
    await stage.say("two")
    assert bot.texts() == ["Re: two"]


@over_http
async def test_a_hung_poll_is_given_up_and_a_webhook_is_removed(idle, bot):
    bot.webhook = "https://example.com/hook"
    bot.fail("getUpdates", "hang")
    await idle.start(telegram_poll_timeout=1)
    assert (await idle.say("hi"))["text"] == "Re: hi"


async def test_three_conflicts_pass_and_endless_ones_are_unhealthy(idle, bot):
    bot.fail("getUpdates", 409, 3)
    await idle.start()
    health = HealthFile(idle.app.settings.database, "Telegram")
    await idle.say("hi")
    assert health.problem() == ""
    bot.chaos = lambda method: 409 if method == "getUpdates" else None
    bot.say("again")
    await idle.until(lambda: "Another program" in health.problem())
    bot.chaos = lambda method: None
    bot.say("and again")
    await idle.until(lambda: not health.problem())


async def test_a_private_chat_sees_typing_and_drafts(idle, bot):
    idle.model = Streaming()
    await idle.start()
    bot.say("go")
    draft = (await idle.until(lambda: bot.called("sendMessageDraft")))[0]
    idle.model.go.set()
    await idle.settled()
    assert (draft["text"], bot.texts()) == ("Half …", ["Half and whole."])
    assert bot.called("sendChatAction")


async def test_a_slow_tool_is_shown_by_a_quiet_message_that_the_reply_replaces(stage, bot):
    stage.model.will(calls("bash", command="sleep 30"))
    bot.say("go")
    await stage.until(lambda: bot.texts() == ["⚙ bash: sleep 30 …"])
    assert bot.sent[0]["disable_notification"]
    assert "disable_notification" not in await stage.say("/stop")
    assert (bot.texts(), bot.drafts) == (["Stopped."], {})


async def test_no_draft_stands_while_a_tool_runs(idle, bot):
    idle.model = Streaming(calls("bash", command="sleep 30"))
    await idle.start()
    bot.say("go")
    await idle.until(lambda: bot.drafts)
    idle.model.go.set()
    await idle.until(lambda: bot.texts())
    drafted = len(bot.called("sendMessageDraft"))
    await idle.wait(DRAFT_TICKS + 2)
    assert (bot.drafts, len(bot.called("sendMessageDraft"))) == ({}, drafted)
    await idle.say("/stop")


async def test_the_button_on_a_draft_stops_the_run(idle, bot):
    idle.model = Streaming()
    await idle.start()
    bot.say("go")
    await idle.until(lambda: bot.drafts)
    bot.stop_draft()
    await idle.settled()
    assert bot.texts() == ["Stopped."]


@pytest.mark.parametrize("method", ["sendMessageDraft", "sendChatAction"])
@pytest.mark.parametrize("fault", [429, "hang"])
async def test_trouble_with_a_draft_or_typing_does_not_delay_the_answer(idle, bot, method, fault):
    bot.retry_after = 86400
    bot.fail(method, fault)
    idle.model = Streaming()
    await idle.start()
    bot.say("go")
    await idle.until(lambda: bot.called(method))
    await idle.wait(2)
    idle.model.go.set()
    await idle.until(lambda: bot.texts() == ["Half and whole."])
    assert fault == "hang" or len(bot.called(method)) == 1


@pytest.mark.parametrize("trouble", ["429", "restart", "no edits", "no drafts"])
async def test_a_preview_ends_as_one_complete_answer(idle, bot, trouble):
    chat = OWNER if trouble == "no drafts" else GROUP
    bot.missing = {"sendMessageDraft", "sendChatAction", "setMyCommands", "deleteWebhook"}
    bot.missing |= {"editMessageText"} if trouble == "no edits" else set()
    if trouble == "429":
        bot.fail("sendMessage", 429)
        bot.fail("editMessageText", 429, 8)
    idle.model = Streaming()
    await idle.start()
    bot.say("@egg_bot go", chat=chat)
    await idle.until(lambda: bot.texts(chat) == ["Half …"] and "MessageSent" in idle.stored())
    if trouble == "restart":
        await idle.restart()
    idle.model.go.set()
    await idle.until(lambda: bot.texts(chat) == ["Half and whole."])


@pytest.mark.parametrize("fault", [429, 500])
async def test_a_question_takes_the_preview_away(idle, bot, fault):
    idle.model = Streaming(calls("bash", command="true"))
    bot.fail("deleteMessage", fault)
    await idle.start(approval="ask")
    bot.say("@egg_bot go", chat=GROUP)
    await idle.until(lambda: bot.texts(GROUP) == ["Half …"])
    idle.model.go.set()
    await idle.until(lambda: any(message.get("reply_markup") for message in bot.sent))
    await idle.say("/stop", chat=GROUP)
    assert bot.texts(GROUP)[1:] == ["Stopped."]


async def test_a_question_that_is_never_sent_leaves_the_preview_to_the_answer(tmp_path):
    channel = f"telegram/chat/{GROUP}"
    async with Scenario(tmp_path) as scenario:
        run = Journal(scenario.app.store, "run", channel)
        run.add(TurnStarted(input="go", deliver=True))
        run.add(MessageSent(run="run", item="run", id="77"))
        run.add(AskPerson(question="May I?"), "ask[1]")
        run.add(RunEnded(status="stopped", output="Stopped."))
        await run.flush()
        owed = scenario.app.chats.outbox.next_in(channel)
    assert (owed.key, owed.preview) == ("run", "77")


async def test_the_pace_keeps_to_each_limit():
    async def seconds(chats):
        clock = FakeClock()
        pace, start = Pace(clock, FRONT), clock.now()
        pace.hold("telegram/chat/99", 7)
        for chat in chats:
            await pace.wait(f"telegram/chat/{chat}")
        return (clock.now() - start).total_seconds()

    assert await seconds([1] * 21) == 20
    assert await seconds([-1] * 21) == 60
    assert await seconds(range(1, 62)) == 2
    assert await seconds([99]) == 7


async def test_chats_held_by_the_overall_limit_go_in_the_order_of_their_coming():
    pace, gone = Pace(FakeClock(), FRONT), []

    async def send(chat):
        await pace.wait(f"telegram/chat/{chat}")
        gone.append(chat)

    await asyncio.gather(*map(send, range(1, 101)))
    assert gone == list(range(1, 101))


async def test_typing_shows_again_after_each_reply(stage, bot):
    await stage.say("one")
    await stage.say("two")
    methods = [name for name, *_ in bot.calls if name in ("sendChatAction", "sendMessage")]
    assert [name for name, _ in itertools.groupby(methods)] == ["sendChatAction", "sendMessage"] * 2


async def test_a_turn_that_has_ended_is_freed_without_the_collector(idle, bot):
    idle.model = Streaming()
    await idle.start()
    bot.say("go")
    run = weakref.ref(next(iter((await idle.until(lambda: idle.app.runner.running)).values())).run)
    with loading():
        idle.model.go.set()
        await idle.until(lambda: run() is None)
    await idle.settled()
    assert bot.texts() == ["Half and whole."]
