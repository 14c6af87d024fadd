"""Tools and commands on an input and on ten times as much: `python -m benchmarks.large_inputs JOB`.

JOB is `documents`, `workspace`, `jobs`, `library` or `web`. Turns run in this process, with a
scripted model. Lines that begin with `tamago` start the installed command, and count its start.
"""

import argparse
import asyncio
import json
import resource
import threading
import time
from collections import defaultdict
from contextlib import contextmanager
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import large_files
from benchmarks.harness import instant_model
from benchmarks.rewind import fill
from benchmarks.workload import FILE_NAME
from tamago.domain.background.events import BackgroundJobEnded, BackgroundJobStarted
from tamago.domain.chat.events import RoleChanged
from tamago.domain.chat.persons import UsersLinked
from tamago.domain.tools import ToolReturned
from tamago.testing import Scenario, calls
from tests.support.cli import Cli
from tests.webchat.ui import CHANNEL, Ui

results = defaultdict(list)


def cpu_seconds():
    """Of this process and of the children that have ended."""
    uses = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(use.ru_utime + use.ru_stime for use in uses)


@contextmanager
def timed(name):
    clock, cpu = time.perf_counter(), cpu_seconds()
    yield
    results[name] += [time.perf_counter() - clock, cpu_seconds() - cpu]


async def say(scenario, text, name=""):
    with timed(name or text):
        ended = await scenario.when(text)
    assert ended.status == "finished", ended


async def use(scenario, name, tool, **arguments):
    scenario.model.will(calls(tool, **arguments), "Done.")
    await say(scenario, "Go on.", name)
    assert (returned := scenario.then(ToolReturned)[0]).ok, returned.text


async def write_on_telegram(scenario, name, text, **fields):
    sent = len(scenario.telegram.texts())
    with timed(name):
        scenario.telegram.send(text, **fields)
        await scenario.wait(3)
    assert len(scenario.telegram.texts()) > sent


def command(cli, *arguments):
    with timed(f"tamago {' '.join(arguments)}"[:44]):
        cli.ok(*arguments)


class Site(SimpleHTTPRequestHandler):
    def log_message(self, *details):
        pass


async def documents(folder, cli, scale):
    files = {
        "PDF, 50 pages": ("a.pdf", large_files.pdf(50 * scale)),
        "docx, 50 pages": ("a.docx", large_files.docx(50 * scale)),
        "xlsx, 10,000 rows": ("a.xlsx", large_files.xlsx(10_000 * scale)),
        "pptx, 50 slides": ("a.pptx", large_files.pptx(50 * scale)),
        "JPEG, 5 megapixels": ("a.jpg", large_files.picture(5 * scale, "JPEG")),
        "PNG, 1 megapixel": ("a.png", large_files.picture(scale, "PNG")),
        "HTML, 200 kB": ("a.html", large_files.web_page(200 * scale)),
    }
    site = HTTPServer(("127.0.0.1", 0), partial(Site, directory=cli.workspace))
    threading.Thread(target=site.serve_forever, daemon=True).start()
    url = f"http://127.0.0.1:{site.server_port}/a.html"
    async with Scenario(folder, web_allow=("127.0.0.1",)) as scenario:
        for name, (path, data) in files.items():
            (scenario.workspace / path).write_bytes(data)
            await use(scenario, f"read {name}", "read_file", path=path, page=1)
            if not path.endswith(("jpg", "png")):
                await use(scenario, f"read {name}, further on", "read_file", path=path, page=2)
            await scenario.when(",new")
        await use(scenario, "fetch HTML, 200 kB", "fetch", url=url)
        await use(scenario, "fetch HTML, 200 kB, further on", "fetch", url=url, start=16_000)
        scenario.model.otherwise = "Read."
        document = scenario.telegram.file(files["PDF, 50 pages"][1], file_name="a.pdf")
        await write_on_telegram(scenario, "Telegram: that PDF", "Read it.", document=document)
    site.shutdown()
    command(cli, "ask", "-f", "a.pdf", "Read it.")


async def workspace(folder, cli, scale):
    """10,000 files of 2 kB, in folders of 20."""
    fill(cli.workspace, 10_000 * scale)
    async with Scenario(folder, real_shell=True, real_store=True, approval="auto") as scenario:
        await use(scenario, "read a file", "read_file", path=FILE_NAME)
        for nth in ("first", "second", "third", "fourth"):
            await use(scenario, f"the {nth} command", "bash", command="echo x >> log")
        await use(scenario, "write a file", "write_file", path="new", content="Some text.")
        await use(scenario, "delete 400 files", "bash", command="rm -r package0")
        for text in (",diff", ",undo", ",redo"):
            await say(scenario, text)
    command(cli, "ask", ",bash true")
    command(cli, "fork", "last", "--at", "1")


async def jobs(folder, cli, scale):
    """36 days, each with two scheduled tasks and ten background jobs."""
    async with Scenario(folder) as scenario:
        order = {"action": "task", "text": "Read the note.", "when": "every 12h"}
        scenario.model.will(calls("schedule", **order), "Set.")
        await scenario.when("Read the note twice a day.")
        for day in range(36 * scale):
            for _ in range(2):
                scenario.model.will(calls("read_file", path=FILE_NAME), f"Day {day}.")
                scenario.clock.advance(hours=12)
                await scenario.wait()
            assert not scenario.model.replies
            scenario.model.requests.clear()
            for job in (f"{scenario.run_id}-{number}" for number in range(10)):
                ended = BackgroundJobEnded(job=job, outcome="succeeded", summary="exit status 0")
                for event in (BackgroundJobStarted(job=job, kind="command", title="make"), ended):
                    await scenario.app.store.publish("cli", event, stream=event.stream)
        await use(scenario, "a turn", "read_file", path=FILE_NAME)
        await use(scenario, "reopen by words", "reopen", id=FILE_NAME)
        for text in (",jobs", ",schedules", ",trace", ",facts", ",summary", ",grants", ",undo"):
            await say(scenario, text)
        await write_on_telegram(scenario, "Telegram: /jobs", "/jobs")
        with timed("serve's start"):
            await scenario.restart()
        with timed("serve's sweeps of 100 seconds"):
            for chore in scenario.world.chores * 100:
                await chore()
    for name in ("jobs", "schedules", "grants", "held", "resume"):
        command(cli, name)
    command(cli, "ask", "Hello.")
    command(cli, "export", "last", "-o", "last.jsonl")
    command(cli, "export", "--channel", "cli", "-o", "all.jsonl")


async def library(folder, cli, scale):
    """50 skills, and 100 people who have each linked two accounts."""
    for number, text in enumerate(large_files.sentences(50 * scale, 200)):
        (skill := cli.config / f"skills/core/skill-{number}").mkdir(parents=True)
        head = f"name: skill-{number}\ndescription: {json.dumps(text)}"
        (skill / "SKILL.md").write_text(f"---\n{head}\n---\n{text * 20}")
    async with Scenario(folder) as scenario:
        for user in (f"telegram:{1000 + number}" for number in range(100 * scale)):
            events = (
                RoleChanged(user=user, role="trusted"),
                UsersLinked(user=user, other=f"{user}0"),
            )
            await scenario.app.store.publish("telegram", *events)
        await asyncio.sleep(2)  # Files that have only just changed are read again at each turn.
        scenario.model.otherwise = "Hello."
        for name in ("the first turn", "a later turn"):
            await say(scenario, "Hello.", name)
            await write_on_telegram(scenario, f"Telegram: {name}", "Hello.")
        for text in ("/users", "/skills", "/status", "/link", "/invite"):
            await write_on_telegram(scenario, f"Telegram: {text}", text)
    command(cli, "ask", "Hello.")
    command(cli, "skills")


async def web(folder, cli, scale):
    """50 conversations in the web chat, and one of 20 turns."""
    async with Scenario(folder) as scenario:
        scenario.model.otherwise = lambda request: large_files.sentences(1, 400)[0]
        channels = [f"webchat/{n:016x}" for n in range(50 * scale)] + [CHANNEL] * 20 * scale
        for channel in channels:
            await scenario.when("Tell me something.", channel=channel)
    command(cli, "eval", "--channel", CHANNEL)
    await (ui := Ui(folder)).start()
    for name in ("the first look", "a later look"):
        with timed(name):
            (await ui.visitor.post("look")).raise_for_status()
    with timed("a look at every turn"):
        (await ui.visitor.post("look", count=20 * scale)).raise_for_status()
    with timed("a turn"):
        await ui.visitor.exchange("Hello.")
    ui.model.will("\n\n".join(large_files.sentences(10 * scale, 400)))
    with timed("a reply of 4 kB"):
        await ui.visitor.exchange("Say more.")
    await ui.stop()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    named = {job.__name__: job for job in (documents, workspace, jobs, library, web)}
    parser.add_argument("job", choices=named)
    parser.add_argument("--scales", type=int, nargs="+", default=[1, 10])
    options = parser.parse_args()
    with instant_model() as url:
        for scale in options.scales:
            with TemporaryDirectory() as name:
                model = {"TAMAGO_LLM_API_BASE": url, "TAMAGO_LLM_API_KEY": "none"}
                cli = Cli(Path(name), cold=True, TAMAGO_COPY_FOLDER=f"{name}/copies", **model)
                (cli.workspace / FILE_NAME).write_text("A note. " * 250)
                asyncio.run(named[options.job](Path(name), cli, scale))
    print(f"{'milliseconds':44}", *(f"{f'{n} times':>9} {'CPU':>9}" for n in options.scales))
    for name, times in results.items():
        print(f"{name:44}", *(f"{seconds * 1000:9,.0f}" for seconds in times))


if __name__ == "__main__":
    main()
