"""100 chats at once with 1 s of model latency, and the memory of `tamago serve`.

uv run python -m benchmarks.chats [--chats 100] [--rounds 5] [--turns 10000]
"""

import argparse
import statistics
import tempfile
import time
from pathlib import Path

from benchmarks.harness import resident_mib
from tamago.adapters.fronts.telegram.front import TelegramFront
from tamago.domain.chat.batching import MENTION_DEBOUNCE
from tests.support.bot_server import OWNER, BotServer
from tests.support.cli import Cli
from tests.support.model_server import ModelServer

LATENCY = 1.0


class Bench:
    def __init__(self):
        self.bot, self.model = BotServer(), ModelServer(otherwise=self.respond)
        self.asked = {}

    def respond(self, seen):
        chat = int(seen.user.split()[0])
        self.asked[chat] = time.monotonic()
        time.sleep(LATENCY)
        return "An answer of an ordinary length. " * 12

    def round(self, chats, spread):
        """Milliseconds behind a bot that takes no time: for each reply, and for each request."""
        bot, said = self.bot, {}
        for kept in (bot.calls, bot.sent, self.model.requests):
            kept.clear()
        for chat in range(1, chats + 1):
            said[chat] = time.monotonic()
            bot.say(f"{chat} asks something at {said[chat]}", chat=chat)
            time.sleep(spread / chats)
        bot.wait_for(lambda: sum("…" not in m["text"] for m in bot.sent) == chats, 120)
        sends = [(p["chat_id"], at) for method, p, at in bot.calls if method == "sendMessage"]
        (count, seconds), ideal = TelegramFront.limits.overall_rate, []
        for due in sorted(at + MENTION_DEBOUNCE + LATENCY for at in said.values()):
            ideal.append(max(due, ideal[-count] + seconds) if len(ideal) >= count else due)
        late = [1000 * (at - best) for (_, at), best in zip(sends, ideal, strict=True)]
        return late, [1000 * (self.asked[c] - said[c] - MENTION_DEBOUNCE) for c in said]

    def measure(self, options, pid):
        self.bot.wait_for(lambda: self.bot.called("getUpdates"), 60)
        print(f"idle after start: {resident_mib(pid):.0f} MiB")
        self.round(1, 0)
        print(f"idle after one turn: {resident_mib(pid):.0f} MiB")
        at_the_limit = options.chats / TelegramFront.limits.overall_rate[0]
        for spread, name in ((0, "in the same instant"), (at_the_limit, "at 30 a second")):
            replies, requests = [], []
            for _ in range(options.rounds):
                time.sleep(1)
                late, asked = self.round(options.chats, spread)
                replies, requests = replies + late, requests + asked
            print(f"{options.chats} chats {name}: replies {_spread(replies)}")
            print(f"  requests to the model {_spread(requests)}")
        print(f"idle after those: {resident_mib(pid):.0f} MiB")
        for number in range(1, options.turns // options.chats + 1):
            self.round(options.chats, 0)
            if number % 10 == 0:
                print(f"after {number * options.chats} more turns: {resident_mib(pid):.0f} MiB")


def _spread(times):
    p50, p95 = statistics.median(times), statistics.quantiles(times, n=20)[-1]
    return f"p50 {p50:.0f} ms, p95 {p95:.0f} ms"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in {"chats": 100, "rounds": 5, "turns": 0}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options, bench = parser.parse_args(), Bench()
    with tempfile.TemporaryDirectory() as folder, bench.bot, bench.model:
        settings = {"TAMAGO_TELEGRAM_ALLOW_USERS": str(OWNER), "TAMAGO_DAILY_BUDGET_USD": "0"}
        cli = Cli(Path(folder), **bench.bot.environment, **bench.model.env, **settings)
        with cli.start("serve") as process:
            try:
                bench.measure(options, process.pid)
            finally:
                process.kill()


if __name__ == "__main__":
    main()
