"""Kills `tamago serve` again and again amid traffic and faults, then checks what the chats saw.

uv run python -m scripts.soak [--messages 2000] [--chats 20] [--kills 100] [--outages 10] [--seed 1]

Some messages run a command, and some start a background job. In an outage the model is down for
ten minutes by the daemon's clock, which is put forward meanwhile, and a kill falls in the middle.
"""

import argparse
import os
import random
import re
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

from scripts.fast_clock import put_forward
from tamago.application.chat.outbox import REPEAT
from tests.support.bot_server import OWNER, BotServer
from tests.support.cli import Cli
from tests.support.model_server import ModelServer, Reply, call, refusal

TAG = re.compile(r"m\d{6}")
JOB_END = re.compile(r"Job \S+ \(echo (j\d{6})[^\n]*\) has ended: ([^\n]*)")
OUTAGE_SECONDS, LEAP_SECONDS = 600, 20
FAULTS = (429, 500, 502, "reset", "drop")
FAULT_RATE = 0.1


def jobs_of(tags):
    """Gives the names of the jobs that these messages start."""
    return [f"j{tag[1:]}" for tag in tags if tag.endswith("1")]


class Soak:
    command_seconds = 0.1

    def __init__(self, options, folder):
        self.options, self.folder = options, folder
        self.random = random.Random(options.seed)
        self.bot = self.service()
        self.bot.chaos = self.chaos
        self.model = ModelServer(otherwise=self.respond)
        settings = {
            "TAMAGO_TELEGRAM_ALLOW_USERS": str(OWNER),
            "TAMAGO_APPROVAL": "off",
            "TAMAGO_MAX_LOOP_ITERATIONS": "100",
            "TAMAGO_SEARCH_URL": self.model.root,
        }
        self.cli = Cli(folder, **self.bot.environment, **self.model.env, **settings)
        self.chats = [-n if n % 4 == 0 else n for n in range(1, options.chats + 1)]
        self.said, self.faults = {}, Counter()
        self.fuse, self.blown = 0, threading.Event()
        self.down, self.leaps = False, folder / "leaps"
        self.leaps.touch()
        self.job_endings = {}
        lives = range(1, options.kills, 2)
        self.before_outages = self.random.sample(lives, min(options.outages, len(lives)))

    def service(self):
        return BotServer(rate_limits=True)

    def polls(self):
        return len(self.bot.called("getUpdates"))

    def prepare(self):
        """Does what a service needs before the first message."""

    def burn(self):
        """The kill comes after a random number of requests, so it falls amid real work."""
        self.fuse -= 1
        if self.fuse <= 0:
            self.blown.set()

    def chaos(self, method):
        if method in ("sendMessage", "editMessageText"):
            self.burn()
        if self.random.random() < FAULT_RATE:
            self.faults[fault := self.random.choice(FAULTS)] += 1
            return fault
        return None

    def respond(self, seen):
        """Runs a command for every third message and a job for every tenth, then names them all."""
        if self.down:
            self.faults["model down"] += 1
            return refusal(503)
        self.burn()
        self.model.requests.clear()
        if self.random.random() < FAULT_RATE / 2:
            self.faults["model 500"] += 1
            return refusal(500)
        time.sleep(self.random.choice([0, 0, 0.05, 0.3, 1.2]))
        start = max((n for n, (_, t) in enumerate(seen.turns) if "<now>" in t), default=None)
        if start is None or not seen.tools:
            return "A summary."
        said = " ".join(text for role, text in seen.turns[start:] if role == "user")
        said = said.rpartition("</memory>")[2]
        tags, ended = TAG.findall(said), JOB_END.findall(said)
        self.job_endings.update(ended)
        rest = f">> ran; sleep {self.command_seconds}"
        commands = [f"echo {tag} {rest}" for tag in tags if int(tag[1:]) % 3 == 0]
        fresh = [call("bash", command=c) for c in commands if c.encode() not in seen.raw]
        jobs = [f"echo {job} >> ran; sleep {int(job[1:]) % 7}" for job in jobs_of(tags)]
        fresh += [
            call("bash", command=c, background=True) for c in jobs if c.encode() not in seen.raw
        ]
        if fresh:
            return Reply(calls=tuple(c.calls[0] for c in fresh))
        return " ".join(["ack", *tags, *(job for job, _ in ended)])

    def say(self, count):
        for _ in range(min(count, self.options.messages - len(self.said))):
            chat, tag = self.random.choice(self.chats), f"m{len(self.said):06}"
            self.said[tag] = chat
            self.bot.say(f"@egg_bot {tag}", chat=chat)
            time.sleep(self.random.uniform(0, 0.1))

    def answers(self):
        """Every message that answers, with the messages and the ended jobs that it names."""
        replies = (m for m in list(self.bot.sent) if m["text"].startswith("ack"))
        return [(m, re.findall(r"[mj]\d{6}", m["text"].partition("\n")[0])) for m in replies]

    def unanswered(self):
        whole = (tags for m, tags in self.answers() if not m["text"].endswith("…"))
        due = {*self.said, *jobs_of(list(self.said))}
        return due - {tag for tags in whole for tag in tags}

    def catch_up(self, tags, seconds=180):
        deadline = time.monotonic() + seconds
        while tags & self.unanswered() and time.monotonic() < deadline:
            time.sleep(0.05)

    def leap(self, seconds):
        """Lets time pass quickly for the daemon, and for the bot's rate limits."""
        for _ in range(seconds // LEAP_SECONDS):
            with self.bot.time_passing():
                put_forward(self.leaps, LEAP_SECONDS)
            time.sleep(0.2)

    def start(self):
        polls = self.polls()
        with (self.folder / "serve.log").open("a") as log:
            env = os.environ | self.cli.env
            command = [sys.executable, Path(__file__).with_name("fast_clock.py"), self.leaps]
            process = subprocess.Popen(command, cwd=self.cli.workspace, env=env, stderr=log)
        return process, lambda: self.polls() > polls

    def life(self, number):
        """Every third life clears the backlog first: a run is only resumed three times."""
        share = -(-self.options.messages // self.options.kills)
        backlog = self.unanswered() if number % 3 == 0 else set()
        process, polling = self.start()
        try:
            self.say(share // 2)
            self.bot.wait_for(polling, 120)
            if self.down:
                self.leap(OUTAGE_SECONDS // 2)
                self.down = False
                # The next try is at most a quarter of the outage away.
                self.leap(OUTAGE_SECONDS // 3)
            self.catch_up(backlog)
            if number in self.before_outages:
                self.down = True
                self.say(share - share // 2)
                self.leap(OUTAGE_SECONDS // 2)
                return
            self.fuse = self.random.randint(1, 2 * share)
            self.blown.clear()
            talk = threading.Thread(target=self.say, args=[share - share // 2])
            talk.start()
            self.blown.wait(self.random.choice([0.3, 8, 8, 8, 8]))
            time.sleep(self.random.choice([0, 0.002, 0.01, 0.05]))
            assert process.poll() is None, "serve ended by itself"
        finally:
            process.kill()
            process.wait()
        talk.join()

    def run(self):
        with self.bot, self.model:
            self.prepare()
            for number in range(1, self.options.kills + 1):
                self.life(number)
                print(f"kill {number}: {len(self.unanswered())} waiting", file=sys.stderr)
            process, polling = self.start()
            try:
                self.bot.wait_for(polling, 120)
                self.catch_up(self.unanswered())
            finally:
                process.terminate()
            # A kill can cut a request short, which is no fault of the request.
            self.model.rejected = [e for e in self.model.rejected if "JSONDecodeError" not in e]
            return self.verdict(process.wait())

    def verdict(self, status):
        (noted := self.cli.workspace / "ran").touch()
        answers, ran = self.answers(), Counter(noted.read_text().split())
        unmarked = Counter(t for m, tags in answers if REPEAT not in m["text"] for t in tags)
        orders = (
            list(dict.fromkeys(t for m, tags in answers if m["chat"]["id"] == chat for t in tags))
            for chat in self.chats
        )
        orders = [[tag for tag in order if tag in self.said] for order in orders]
        jobs = jobs_of(self.said)
        commands = [tag for tag in self.said if int(tag[1:]) % 3 == 0]
        replayed = self.cli("replay", "--all", timeout=600)
        print(f"{len(self.said)} messages, {len(self.chats)} chats, {self.options.kills} SIGKILLs")
        print(f"{len(jobs)} background jobs, {len(self.before_outages)} ten-minute outages")
        print(f"faults injected: {dict(self.faults)}")
        marked = sum(REPEAT in message["text"] for message, _ in answers)
        print(f"{len(answers)} replies, {marked} marked as repeats")
        print(f"{len(ran)} commands ran; {replayed.stdout.strip().splitlines()[-1]}")
        return {
            "unanswered": len(self.unanswered()),
            "chats out of order": sum(order != sorted(order) for order in orders),
            "in the wrong chat": sum(
                self.said[f"m{t[1:]}"] != m["chat"]["id"] for m, ts in answers for t in ts
            ),
            "commands run twice": sum(count > 1 for count in ran.values()),
            "commands not run": sum(name not in ran for name in [*commands, *jobs]),
            "jobs that ended badly": sum(
                "exit status 0" not in e for e in self.job_endings.values()
            ),
            "unmarked duplicates": sum(count > 1 for count in unmarked.values()),
            "calls that the service refused": len(self.bot.violations),
            "tracebacks": (self.folder / "serve.log").read_text().count("Traceback"),
            "exit status of replay": replayed.returncode,
            "exit status after SIGTERM": status,
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    defaults = {"messages": 2000, "chats": 20, "kills": 100, "outages": 10, "seed": 1}
    for name, default in defaults.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    conclude(Soak, parser.parse_args())


def conclude(kind, options):
    """Runs a soak, prints its faults, and exits with an error if there are any."""
    folder = Path(tempfile.mkdtemp(prefix="tamago-soak-"))
    faults = kind(options, folder).run()
    for name, count in faults.items():
        print(f"{name}: {count}")
    if any(faults.values()):
        sys.exit(f"Failed. The database and the log are in {folder}.")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
