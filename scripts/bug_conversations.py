"""The chats and the conversations in which the bugs of planted_bugs.py are met."""

import asyncio
import re
from contextlib import asynccontextmanager

from aiohttp import web
from aiohttp.test_utils import RawTestServer

from tests.support.model_server import call


def in_telegram(folder, **settings):
    from tests.support.chat_day import chat_day

    return chat_day(folder, **settings)


@asynccontextmanager
async def with_a_search_engine(folder):
    async def results(request):
        hits = [{"url": f"https://{name}.example/", "title": name} for name in ("one", "two")]
        return web.json_response({"results": hits})

    async with (
        RawTestServer(results) as site,
        in_telegram(folder, search_url=f"{site.make_url('/')}?q={{query}}") as day,
    ):
        yield day


@asynccontextmanager
async def in_matrix(folder):
    from tests.support.matrix_stage import MatrixStage

    await (stage := MatrixStage(folder)).start()
    try:
        yield stage
    finally:
        await stage.stop()


@asynccontextmanager
async def in_the_web_chat(folder):
    from tests.webchat.ui import Ui

    folder.mkdir(parents=True)
    async with Ui(folder) as ui:
        yield ui
        while ui.app.chats.outbox.owed():
            await asyncio.sleep(0.002)


def turn(text, *replies, **files):
    async def conversation(day):
        for name, data in files.items():
            (day.world.workspace / name).write_bytes(data)
        await day.say(text, *replies)

    return conversation


async def two_quick_messages(day):
    day.server.otherwise = "Yes."
    day.send("Book a table")
    await day.world.wait(0.6)
    await day.say("for two")


async def with_a_skill(day):
    (day.world.config / "skills/core/tea").mkdir()
    (day.world.config / "skills/core/tea/SKILLS.md").write_text("Offer tea.")
    await day.say("Hello", "Tea?")


async def after_another_chat(day):
    day.chat = -5
    await day.say("@tamago_bot the party is a surprise", "I will not tell.")
    day.chat = 7
    await day.world.wait(60)
    await day.say("Any news?", "None.")


async def with_a_fact(day):
    await day.say("/remember I am allergic to nuts")
    await day.say("Suggest a cake", "Lemon.")


async def declining(day, text, *replies):
    await day.say(text, *replies)
    if day.texts[-1].startswith("May I"):
        await day.press("No")


async def reading_credentials(day):
    (day.world.workspace / ".netrc").write_text("machine a.example")
    await declining(day, "Read it", call("read_file", path=".netrc"), "Done.")


async def another_command_after_a_yes(day):
    await day.say("List", call("bash", command="ls"), "Done.")
    await day.press("Always")
    await declining(day, "Clean up", call("bash", command="rm a"), "Done.")


async def with_a_failing_command(day):
    from tamago.application.ports import Exited

    day.shell.results["make"] = Exited("Compiling", status=2)
    await day.say("Build", call("bash", command="make", cwd="src"), "Done.")


async def with_a_page(day):
    async def page(request):
        return web.Response(text="<h1>Hours</h1><p>We open at nine.</p>", content_type="text/html")

    async with RawTestServer(page) as site:
        await day.say("When?", call("fetch", url=str(site.make_url("/"))), "At nine.")


async def with_a_reminder(day):
    await day.say("Nag", call("schedule", action="remind", text="Tea", when="every 2h"), "Set.")


async def until_a_reminder(day):
    await with_a_reminder(day)
    await day.world.wait(7300)


async def cancelling_a_reminder(day):
    await with_a_reminder(day)
    await day.say(f"/schedules cancel {day.texts[-1].partition('Scheduled ')[2][:6]}")


async def in_a_group(day):
    day.chat = -5
    await day.say("@tamago_bot hello", "Hello.")


async def after_an_undo(day):
    await day.say("The party is on Friday", "Noted.")
    await day.say("/undo")
    await day.say("Any plans?", "None.")


async def with_a_document(day):
    day.world.telegram.files["f"] = b"a,b\n"
    document = {"file_id": "f", "file_name": "Q3 report.csv"}
    await day.say(None, "Saved.", document=document, caption="Keep this")


async def after_reading_a_file(day):
    (day.world.workspace / "a").write_text("Private.")
    fetching = call("fetch", url="http://127.0.0.1:9/?q=Private")
    await declining(day, "Look at 127.0.0.1:9/", call("read_file", path="a"), fetching, "Done.")


async def long_after_a_long_message(day):
    await day.say("Padding here. " * 100 + "The boiler serial is ZX-4471.", "Noted.")
    for number in range(40):
        await day.world.wait(7200)
        await day.say(f"Count {number}", "Counted.")
    await day.say("What is the boiler serial?", "ZX-4471.")


async def with_many_files(day):
    for name in "abcdefgh":
        (day.world.workspace / name).write_text(f"{name} page\n" * 1500)
    await day.say("Read them", *(call("read_file", path=name) for name in "abcdefgh"), "Done.")


async def reopening_a_result(day):
    await with_many_files(day)

    def reopen(seen):
        return call("reopen", id=re.search(r"\b[0-9a-f]{10}\b", seen.results[0])[0])

    await day.say("The first again", reopen, "There.")


async def reading_on_in_output(day):
    def read_on(seen):
        id_, offset = re.search(r"id=(\S+), offset=(\d+)", seen.results[-1]).groups()
        return call("job", action="read", id=id_, offset=int(offset))

    await day.say("Count", call("bash", command="seq 9000"), read_on, "Done.")


async def with_a_search(day):
    await day.say("Find it", call("web_search", query="it"), "Found.")


async def in_html(chat):
    chat.model.will("Use `a < b` and ~~not~~ this:\n\n- [x] done")
    await getattr(chat, "visitor", chat).exchange("How?")
