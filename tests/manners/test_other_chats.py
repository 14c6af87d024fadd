"""An owner reaches their own other chats, and nobody else's."""

from tamago.cli.chatting import ask_once
from tamago.testing import calls
from tamago.wiring.history import forgetting_runs


async def ask(home, *replies):
    home.model.will(*replies, "Done.")
    await ask_once(home.app, "Send it", "cli", yes=False)
    await home.wait(2)


def send(to="Telegram"):
    return calls("send_message", to=to, text="Gate 4711")


async def test_a_message_and_a_reminder_go_from_the_terminal_to_the_phone_once(home):
    await home.say("/allow 8 owner")
    remind = calls("schedule", action="remind", text="Board", when="in 1h", to="telegram")
    await ask(home, send(), send(), remind)
    await home.wait(3600)
    await home.restart()
    await home.wait(3600)
    assert (home.texts()[1:], home.texts(8)) == (["Gate 4711", "Reminder: Board"], [])
    home.model.will("4711.")
    await home.say("Which gate?")
    assert "Gate 4711" in home.prompt
    forgetting_runs(home.app, [home.app.runs.latest(channel="cli")[0].id]).erase()
    home.model.will("No idea.")
    await home.say("And now?")
    assert "Gate" not in home.prompt


async def test_the_owner_who_paired_stays_the_first(home):
    await home.restart(telegram_allow_users=())
    await home.say(f"/start {await home.world.gateway.reception.pairing_code()}", user=9)
    await home.restart(telegram_allow_users=(8,))
    await ask(home, send())
    assert (home.texts(9)[1:], home.texts(8)) == (["Gate 4711"], [])


async def test_nobody_reaches_a_chat_that_is_not_their_own(home):
    for user, role in ((8, "owner"), (9, "trusted"), (10, "guest")):
        await home.say(f"/allow {user} {role}")
        remind = calls("schedule", action="remind", text="Gate", when="in 1m", to="terminal")
        home.model.will(send("telegram/chat/7"), remind, "No.")
        await home.say("Send it", user=user)
        assert "no tool named send_message" in home.prompt
        assert "not one of this user's own chats" in home.prompt
    await ask(home, send("telegram/chat/8"))
    assert "They are: telegram, terminal." in home.prompt
    await home.wait(120)
    assert not any("Gate" in message.text for message in home.telegram.messages.values())
    assert len(home.app.runs.latest(channel="cli")) == 1
