import signal

from tests.support.bot_server import OWNER, BotServer
from tests.support.cli import Cli
from tests.support.model_server import ModelServer, call


def test_serve_delivers_reminders_from_its_own_chat_and_from_another_process(tmp_path):
    def remind(text):
        return call("schedule", action="remind", text=text, when="in 1s"), "Set."

    with BotServer() as bot, ModelServer(*remind("tea"), *remind("cake")) as model:
        cli = Cli(tmp_path, **bot.environment | model.env, TAMAGO_TELEGRAM_ALLOW_USERS=str(OWNER))
        with cli.start("serve", warm=True) as serve:
            try:
                bot.say("remind me of tea")
                bot.wait_for(lambda: "Reminder: tea" in bot.texts())
                cli.ok("ask", "remind me of cake", "--channel", f"telegram/chat/{OWNER}")
                bot.wait_for(lambda: "Reminder: cake" in bot.texts())
            finally:
                serve.send_signal(signal.SIGTERM)
        lines = [text.partition("\n")[0] for text in bot.texts()]
        assert lines == ["Set.", "Reminder: tea", "Reminder: cake"]
        assert len(model.requests) == 4
    assert cli.ok("replay", "--all").strip().endswith("4 runs replayed, 0 diverged")
