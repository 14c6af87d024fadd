"""Crashes at every event, and erasure."""

import pytest

from tamago.domain.chat.events import MessageReceived
from tamago.testing import calls
from tamago.wiring.history import forgetting_channel, forgetting_runs
from tests.support.bot_server import OWNER


async def test_a_stop_that_was_stored_just_before_a_crash_is_obeyed(stage, bot):
    stage.model.will(calls("bash", command="sleep 30"))
    bot.say("go")
    await stage.until(lambda: "CallTool" in stage.stored())
    await stage.say("/stop")
    log = stage.log()
    stop = max(n for n, entry in enumerate(log) if isinstance(entry.event, MessageReceived))
    await stage.crash_to(log[: stop + 1])
    assert [text[:8] for text in bot.texts()] == ["Stopped."]
    assert len(stage.model.requests) == 1


@pytest.mark.parametrize("whole_channel", [False, True])
async def test_what_is_forgotten_is_neither_new_nor_unanswered(stage, bot, whole_channel):
    update = bot.push(message=bot.message("the code is xyzzy"))
    await stage.settled()
    run = stage.app.runs.latest()[0].id
    await stage.say("why?", reply_to_message=bot.sent[0])
    app = stage.app
    chosen = (
        forgetting_channel(app, f"telegram/chat/{OWNER}")
        if whole_channel
        else forgetting_runs(app, [run])
    )
    chosen.erase()
    assert "xyzzy" not in stage.stored()
    await stage.stop()
    bot.updates.append(update)
    await stage.start()
    await stage.say("hi", reply_to_message=bot.sent[0])
    assert bot.texts()[2:] == ["Re: hi"]
    assert "xyzzy" not in stage.stored()


async def test_an_edit_does_not_bring_a_forgotten_mention_back(stage, bot):
    message = bot.say("@egg_bot the code is xyzzy", chat=-5)
    await stage.settled()
    forgetting_runs(stage.app, [stage.app.runs.latest()[0].id]).erase()
    bot.push(edited_message=message | {"text": "@egg_bot the code is xyzzy!"})
    await stage.settled()
    assert (len(bot.sent), "xyzzy" in stage.stored()) == (1, False)
