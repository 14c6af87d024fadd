"""Plays the bot's user, the model and other sites."""

import threading
from contextlib import contextmanager
from dataclasses import replace
from functools import partial

from scripts.container.deployment import until
from tests.web.conftest import Site


def talk(bot, model, text, *calls):
    """Has the model make these calls. Gives the last request, less earlier turns' results."""
    reply = f"Answer {len(model.requests)}"
    model.will(*calls, reply)
    bot.say(text)
    bot.wait_for(lambda: any(reply in sent for sent in bot.texts()), timeout=90)
    seen = model.requests[-1]
    asked = max(n for n, (role, _) in enumerate(seen.turns) if role == "user")
    turns = [turn for n, turn in enumerate(seen.turns) if turn[0] != "tool" or n > asked]
    return replace(seen, turns=turns)


def refuse(bot, model, *steps):
    """Has the model take these steps, each of which must ask, and says no to them all."""
    earlier, reply = len(bot.sent), f"Refusal {len(model.requests)}"
    model.will(*steps, reply)
    bot.say("Go on.")
    for refused in range(len(steps)):
        bot.press(until(partial(question, bot, earlier, refused)), "No")
    bot.wait_for(lambda: reply in bot.texts(), timeout=90)


def start_anew(bot):
    earlier = len(bot.sent)
    bot.say("/new")
    bot.wait_for(lambda: "new conversation" in str(bot.sent[earlier:]), timeout=90)


def question(bot, earlier, number):
    """Gives one of the approvals that were asked after the `earlier` messages, once it is there."""
    asked = [each for each in bot.sent[earlier:] if each.get("text", "").startswith("May I")]
    return asked[number] if number < len(asked) else None


@contextmanager
def serving(pages):
    with Site() as site:
        site.pages = {path: (200, {}, text.encode()) for path, text in pages.items()}
        threading.Thread(target=site.serve_forever, daemon=True).start()
        try:
            yield site
        finally:
            site.shutdown()
