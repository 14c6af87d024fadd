"""Milliseconds from a message to its reply's first visible text, less the model's own time.

uv run python -m benchmarks.first_text [web terminal telegram] [--turns 2000] [--conversations 200]

Each front is the installed command. The web chat is timed inside Chromium, from the Enter key to
the text's arrival in the page: in a new log, and then in a long conversation among many others.
"""

import argparse
import asyncio
import os
import pty
import statistics
import tempfile
import time
from pathlib import Path

from benchmarks.big_log import Author
from tamago.domain.agent.setup import SetupRead
from tamago.domain.chat.batching import MENTION_DEBOUNCE
from tamago.testing import Scenario
from tests.inspector.chromium import chromium
from tests.support.bot_server import OWNER, BotServer
from tests.support.cli import Cli
from tests.support.model_server import ModelServer
from tests.webchat.ui import CHANNEL, CHAT

ROUNDS = 20
LATENCY = 0.2
"""Seconds that the model takes. Its whole reply then comes at once."""

REST = 0.15
"""Seconds before each message, so that one turn's end is not charged to the next."""

_TIME_REPLY = """(awaited) => {
    window.timed = new Promise((done) => addEventListener("keydown", ({ timeStamp }) => {
        const turns = document.getElementById("turns");
        new MutationObserver((changes, observer) => {
            if (!turns.lastChild.textContent.includes(awaited)) return;
            done(performance.now() - timeStamp);
            observer.disconnect();
        }).observe(turns, { childList: true, subtree: true });
    }, { capture: true, once: true }));
}"""
_TIME_OPENING = """new MutationObserver(() => {
    if (document.querySelector(".turn")) window.opened ??= performance.now();
}).observe(document, { childList: true, subtree: true });"""


def exchanges():
    """Gives each message with its reply's mark. The first also loads the model's client."""
    return [(f"question {n}.", f"Answer to question {n}.") for n in range(ROUNDS + 1)]


def respond(seen):
    time.sleep(LATENCY)
    return f"Answer to {seen.user.splitlines()[-1]}"


def report(name, times):
    first, *rest = (each - 1000 * LATENCY for each in times)
    median, worst = statistics.median(rest), statistics.quantiles(rest, n=20)[-1]
    print(f"{name}: median {median:.0f} ms, p95 {worst:.0f} ms, first after a start {first:.0f} ms")


def terminal(cli, options):
    def read_until(text):
        seen = b""
        while text.encode() not in seen:
            seen += os.read(ours, 65536)

    (ours, theirs), times = pty.openpty(), []
    with cli.start(streams=theirs, TERM="xterm") as process:
        read_until(">")
        for message, mark in exchanges():
            os.write(ours, message.encode())
            time.sleep(REST if times else 2)
            began = time.perf_counter()
            os.write(ours, b"\r")
            read_until(mark)
            times.append(1000 * (time.perf_counter() - began))
        process.kill()
    report("terminal", times)


def telegram(cli, options):
    times, owner = [], {"TAMAGO_TELEGRAM_ALLOW_USERS": str(OWNER)}
    with BotServer() as bot, cli.start("serve", **bot.environment, **owner) as process:
        bot.wait_for(lambda: bot.called("getUpdates"), 60)
        for message, mark in exchanges():
            began = time.monotonic()
            bot.say(message)
            bot.wait_for(lambda mark=mark: mark in bot.texts())
            sent = next(at for _, given, at in bot.calls if mark in given.get("text", ""))
            times.append(1000 * (sent - began - MENTION_DEBOUNCE))
            time.sleep(REST)
        process.kill()
    report(f"Telegram, beyond the {MENTION_DEBOUNCE:.0f} s that it waits for more", times)


def web(cli, options):
    asyncio.run(_in_browser(cli, "web"))
    asyncio.run(_fill(cli.config.parent, options.turns, options.conversations))
    name = f"web, {options.turns:,} turns among {options.conversations} conversations"
    asyncio.run(_in_browser(cli, name))


async def _in_browser(cli, name):
    times = []
    with cli.start("ui", "--port", 0) as process:
        async with chromium() as browser:
            page = await browser.new_page()
            await page.add_init_script(_TIME_OPENING)
            await page.goto(f"{process.stdout.readline().strip()}#{CHAT}")
            await asyncio.sleep(2)
            if opened := await page.evaluate("window.opened"):
                print(f"{name}: shown {opened:.0f} ms after its link is opened")
            for message, mark in exchanges():
                await page.keyboard.insert_text(message)
                await page.evaluate(_TIME_REPLY, mark)
                await asyncio.sleep(REST)
                await page.keyboard.press("Enter")
                times.append(await page.evaluate("window.timed"))
                await page.locator("#stop").wait_for(state="hidden")
        process.kill()
    report(name, times)


async def _fill(folder, turns, conversations):
    async with Scenario(folder) as scenario:
        scenario.model.will("Hello.")
        await scenario.when("Hello.")
        author = Author(scenario, scenario.then(SetupRead)[0].setup)
        others = [f"webchat/{number:016x}" for number in range(conversations)]
        for channel in (*others, *others, *[CHANNEL] * turns):
            await author.turn(channel, tools=author.chance.choice((0, 1, 2)))
        scenario.app.log.append(author.entries)
        scenario.app.database.catch_up()


FRONTS = {"web": web, "terminal": terminal, "telegram": telegram}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("fronts", nargs="*", help=f"any of {', '.join(FRONTS)}; by default all")
    parser.add_argument("--turns", type=int, default=2000)
    parser.add_argument("--conversations", type=int, default=200)
    options = parser.parse_args()
    for name in options.fronts or FRONTS:
        model = ModelServer(otherwise=respond)
        with tempfile.TemporaryDirectory() as folder, model:
            cli = Cli(Path(folder), TAMAGO_DAILY_BUDGET_USD="0", **model.env)
            FRONTS[name](cli, options)


if __name__ == "__main__":
    main()
