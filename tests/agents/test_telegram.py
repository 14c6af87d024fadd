"""The `human` pattern in a Telegram chat, through the installed daemon."""

from contextlib import contextmanager

from tests.support.bot_server import OWNER, BotServer
from tests.support.cli import Cli
from tests.support.model_server import ModelServer
from tests.support.projects import agent, write


@contextmanager
def serving_until_killed(cli):
    with cli.start("serve", warm=True) as process:
        yield
        process.kill()


def test_a_question_outlasts_a_kill_and_takes_a_reply_sent_meanwhile(tmp_path):
    def said(text):
        return bot.wait_for(lambda: [sent for sent in bot.sent if sent["text"].startswith(text)])

    with BotServer() as bot, ModelServer("Which colour?", "Hello.", "Painted.") as model:
        cli = Cli(tmp_path, **bot.environment, **model.env, TAMAGO_TELEGRAM_ALLOW_USERS=str(OWNER))
        write(cli.config, agent("ask", "human", resume=""))
        with serving_until_killed(cli):
            bot.say("/run ask paint the shed")
            (question,) = said("Which colour?")
            # Messages go out in order, so this answer also shows that the question was recorded.
            bot.say("hi")
            said("Hello.")
        bot.say("mauve", reply_to_message=question)
        with serving_until_killed(cli):
            said("Painted.")
    assert said("Which colour?") == [question]
    (answered,) = model.requests[2:]
    assert all(text in answered.results[0] for text in ("Which colour?", "mauve"))
    assert cli.ok("replay", "--all") == "2 runs replayed, 0 diverged\n"
    assert bot.violations == []
