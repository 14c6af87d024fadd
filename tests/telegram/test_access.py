import logging
import re

import pytest

from tamago.testing import calls
from tamago.wiring import schedules
from tests.support.bot_server import OWNER

GROUP, OTHER = -40, 2002
TOUCH = ",bash touch ran"


async def test_the_link_in_the_log_makes_one_owner(idle, bot, caplog):
    bot.privacy = True
    await idle.start(telegram_allow_users=())
    code = (await idle.until(lambda: re.search(r"t.me/egg_bot\?start=(\w+)", caplog.text)))[1]
    assert "Privacy mode is on" in caplog.text
    assert await idle.say("/start wrong") is None
    assert "Hello" in (await idle.say(f"/start {code}"))["text"]
    assert await idle.say(f"/start {code}", user=OTHER) is None
    assert code not in idle.stored()
    caplog.clear()
    await idle.restart()
    assert (await idle.say("hi"))["text"] == "Re: hi"
    assert "start=" not in caplog.text


async def test_a_stranger_runs_nothing_and_leaves_only_an_update_id(stage, bot):
    await stage.say("@egg_bot hi", chat=GROUP)
    await stage.say(TOUCH, user=987654321)
    await stage.say(TOUCH, user=987654321, chat=GROUP)
    await stage.say(f"@egg_bot {TOUCH}", chat=GROUP, sender_chat={"id": GROUP})
    assert len(bot.sent) == len(stage.app.runs.latest()) == 1
    assert not re.search("987654321|touch", stage.stored())


async def test_a_forwarded_quoted_or_edited_command_never_runs(stage, bot):
    stage.model.otherwise = TOUCH
    origin = {"type": "hidden_user", "sender_user_name": "Someone", "date": 1}
    await stage.say(TOUCH, forward_origin=origin)
    assert f'<forwarded from="Someone">\n{TOUCH}' in stage.prompt
    await stage.say("what is this?", reply_to_message=bot.message(TOUCH, user=OTHER))
    assert f'<quoted from="User{OTHER}">' in stage.prompt
    command = bot.say(",bash true")
    await stage.settled()
    bot.push(edited_message=command | {"text": TOUCH})
    await stage.settled()
    assert not (stage.workspace / "ran").exists()


async def test_the_owner_admits_promotes_and_removes(stage, bot):
    await stage.say("/allow", chat=GROUP, reply_to_message=bot.message("me?", user=OTHER))
    assert (await stage.say("hi", user=OTHER))["text"] == "Re: hi"
    assert {"bash", "send_file"}.isdisjoint(t.name for t in stage.model.requests[-1].tools)
    for typed in (TOUCH, "/bash touch ran", "/bash"):
        assert (await stage.say(typed, user=OTHER))["text"] == "Only an owner can use ,bash."
    assert len(stage.model.requests) == 1
    assert not (stage.workspace / "ran").exists()
    await stage.say(f"/allow {OTHER} trusted")
    await stage.say(TOUCH, user=OTHER)
    assert (stage.workspace / "ran").exists()
    assert "Only an owner" in (await stage.say("/allow 3 owner", user=OTHER))["text"]
    assert "with a user's id" in (await stage.say("/allow @name"))["text"]
    await stage.say(f"/remove {OTHER}")
    before = len(bot.sent)
    await stage.say("hi", user=OTHER)
    assert len(bot.sent) == before


async def test_a_guest_neither_joins_nor_stops_an_owners_run(stage, bot):
    await stage.say(f"/allow {OTHER}")
    stage.model.will(calls("bash", command="until [ -e go ]; do sleep 0.01; done"), "Done.")
    bot.say("@egg_bot work", chat=GROUP)
    await stage.until(lambda: stage.model.requests)
    bot.say("@egg_bot delete it all", chat=GROUP, user=OTHER)
    bot.say("/stop", chat=GROUP, user=OTHER)
    await stage.until(lambda: not bot.updates)
    (stage.workspace / "go").touch()
    await stage.settled()
    assert bot.texts(GROUP) == ["Done.", "Stopped."]
    assert "delete" not in repr(stage.model.requests)


async def test_an_approval_survives_a_restart_and_only_an_owner_gives_it(idle, bot):
    await idle.start(approval="ask")
    await idle.say(f"/allow {OTHER}")
    idle.model.will(calls("bash", command="echo *x* >> ran"), "Meanwhile.", "Done.")
    question = await idle.say("@egg_bot go", chat=GROUP)
    assert "echo *x* >> ran" in question["text"]
    for _ in range(4):
        await idle.restart()
        await idle.until(lambda: idle.app.runner.running)
    bot.press(question, "once", user=OTHER)
    bot.press(question, "once", user=987654321)
    bot.press(question | {"chat": {"id": OWNER}}, "once")
    assert (await idle.say("@egg_bot still there?", chat=GROUP))["text"] == "Meanwhile."
    assert not (idle.workspace / "ran").exists()
    with bot.together():
        bot.press(question, "once")
        bot.press(question, "always")
    await idle.until(lambda: "Done." in bot.texts(GROUP) and "Answered" in question["text"])
    assert question["text"].endswith("ran\n\nAnswered: Allow once")
    assert not question["reply_markup"]
    assert (idle.workspace / "ran").read_text() == "*x*\n"
    assert len(bot.texts(GROUP)) == 3


async def test_an_approval_that_is_given_before_its_receipt_is_not_asked_again(idle, bot):
    await idle.start(approval="ask")
    idle.model.will(calls("bash", command="true"), "Done.")
    bot.fail("sendMessage", "drop")
    bot.say("go")
    [question] = await idle.until(lambda: bot.sent)
    bot.press(question, "once")
    await idle.until(lambda: "Done." in bot.texts())
    assert bot.texts()[1:] == ["Done."]


@pytest.mark.parametrize("cut_off", [False, True], ids=["sent", "first copy of two"])
async def test_a_human_agent_is_answered_by_a_reply_after_a_restart(stage, bot, cut_off):
    folder = stage.config / "agents" / "asker"
    folder.mkdir(parents=True)
    front = "---\nname: asker\ndescription: Asks.\nversion: 1.0.0\npattern: human\n---\n"
    (folder / "AGENT.md").write_text(f"{front}Ask for a colour.")
    (folder / "resume.md").write_text("Confirm it.")
    stage.model.will(calls("finish", key="done", value="Which colour?"))
    # The question arrives, but its id never gets back, as when `serve` dies just then.
    bot.fail("sendMessage", "drop", cut_off)
    await stage.say("/run asker paint")
    question = next(message for message in bot.sent if "Which colour?" in message["text"])
    assert question["text"].startswith("Which colour?")
    await stage.restart()
    stage.clock.advance(days=3)
    assert (await stage.say("unrelated"))["text"] == "Re: unrelated"
    # One of Tamago's messages that has no receipt either, and whose words are in the question.
    unknown = question | {"message_id": 9999, "text": "colour"}
    assert (await stage.say("no answer", reply_to_message=unknown))["text"].endswith("no answer")
    assert "<quoted" in stage.prompt
    stage.model.will(calls("finish", key="done", value="Painted."))
    bot.say("mauve", reply_to_message=question)
    await stage.until(lambda: "Painted." in bot.texts())
    assert "mauve" in stage.prompt


async def test_a_secret_with_quotes_is_redacted_in_every_part_of_an_update(stage, bot):
    stage.app.redactor.learn([secret := 'pa"ss\\word-0123456789'])
    origin = {"type": "hidden_user", "sender_user_name": secret, "date": 1}
    await stage.say(secret, forward_origin=origin)
    await stage.say(poll={"question": "?", "options": [{"text": secret}]})
    await stage.say("this", reply_to_message=bot.message(secret, user=OTHER))
    await stage.say(secret, document=bot.file(b"x", file_name=secret))
    assert len(bot.sent) == 4
    assert "0123456789" not in stage.stored() + repr(list(stage.workspace.rglob("*")))


@pytest.mark.parametrize("fault", [401, 500, "reset"])
async def test_failed_polls_and_downloads_never_show_the_token(stage, bot, caplog, fault):
    caplog.set_level(logging.DEBUG, "tamago")
    bot.fail("getUpdates", fault, 2)
    bot.fail("download", fault, 10)
    assert "could not open" in (await stage.say(bot.token, photo=[bot.file(b"x")]))["text"]
    assert bot.token.partition(":")[2] not in caplog.text + stage.stored() + repr(bot.sent)


@pytest.mark.parametrize("role", ["guest", "trusted"])
async def test_someone_removed_leaves_no_schedule_behind(stage, role):
    await stage.say(f"/allow {OTHER} {role}")
    for user, chat in [(OTHER, OTHER), (OTHER, GROUP), (OWNER, GROUP)]:
        stage.model.will(calls("schedule", action="task", text=str(user), when="every 2h"), "Ok.")
        await stage.say("@egg_bot tidy up often", user=user, chat=chat)
    assert len(await schedules.timetable(stage.app).listed(None)) == 3
    await stage.say(f"/remove {OTHER}")
    assert [each.made.text for each in await schedules.timetable(stage.app).listed(None)] == [
        str(OWNER)
    ]


@pytest.mark.parametrize(("chat", "order"), [(OTHER, "/remove"), (GROUP, "/allow")])
async def test_losing_a_role_ends_ones_run_and_drops_ones_waiting_messages(stage, bot, chat, order):
    await stage.say(f"/allow {OTHER} trusted")
    bot.say("/bash touch began; sleep 30", user=OTHER, chat=chat)
    bot.say("/bash touch ran", user=OTHER, chat=chat)
    await stage.until((stage.workspace / "began").exists)
    await stage.say(f"{order} {OTHER}")
    assert bot.texts(chat) == ["Stopped."]
    assert not (stage.workspace / "ran").exists()
