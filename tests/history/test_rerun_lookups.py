"""Rerun takes verdicts, comma commands and pictures anew, on what they had looked up."""

import json
import shutil
from dataclasses import replace
from io import BytesIO

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from PIL import Image

from tamago.application.ports import Exited
from tamago.domain.history.edges import FileRead, LookedUp
from tamago.domain.schedules.jobs import ScheduleMoved
from tamago.domain.tools import RiskAssessed
from tamago.testing import Rerun
from tamago.wiring.guards import grants
from tamago.wiring.history import record_of
from tamago.world.rerun import GAPS, rerun
from tests.history.test_rerun import exported, layers, same, with_edges
from tests.support.chat_day import chat_day
from tests.support.model_server import call


def whole_chat(day, path):
    return exported(day, day.app.runs.ids(day.channel), path)


def answered(change):
    return lambda edge: edge.but(body=(change(edge.text),))


async def test_the_guards_see_the_links_and_keys_that_were_there(tmp_path):
    async with chat_day(tmp_path / "day", approval="auto") as day:
        workspace = day.world.workspace
        (workspace / "notes").symlink_to(tmp_path / "elsewhere")
        (workspace / "server.pem").write_text("-----BEGIN PRIVATE KEY-----")
        await day.say("Write", call("write_file", path="plain", content="x"), "Done.")
        for risky in (
            call("read_file", path="server.pem"),
            call("write_file", path="notes", content="x"),
        ):
            await day.say("Go on", risky, "Then not.")
            await day.press("No")
        record = whole_chat(day, tmp_path / "all.jsonl")
    shutil.rmtree(workspace)

    assert await same(record) == set()
    assert await same((await rerun(record))[1]) == set()
    without = with_edges(record, LookedUp, answered(lambda text: "{}"))
    assert (await layers(without)).count("guard") == 2
    [gap] = await same(with_edges(record, LookedUp, answered(lambda text: "[")))
    assert "no lookups" in gap


async def test_a_call_that_had_passed_wrongly_is_asked_about_today(tmp_path):
    async with chat_day(tmp_path, approval="ask") as day:
        await day.say("Write", call("write_file", path=".profile", content="x"), "Done.")
        await day.press("once")
        record = record_of(day.app, [day.last_run])

    def passed(entry):
        judged = isinstance(entry.event, RiskAssessed)
        return replace(entry, event=RiskAssessed()) if judged else entry

    steps = [passed(entry) for entry in record.runs[0] if "/ask[" not in entry.address]
    [outcome], _ = await rerun(replace(record, runs=[steps]))
    assert Rerun.of(outcome).questions[0].startswith("May I write a dotfile?")
    assert Rerun.of(outcome).files == {}


async def test_a_grant_counts_only_where_the_record_has_all_of_its_story(tmp_path):
    async with chat_day(tmp_path, approval="ask") as day:
        await day.say("List", call("bash", command="ls"), "None.")
        await day.press("Always")
        covered = await day.say("Again", call("bash", command="ls"), "None.")
        await day.say("/grants")
        await grants(day.app).revoke("all", await grants(day.app).listed())
        await day.say("Once more", call("bash", command="ls"), "Then not.")
        await day.press("No")

        assert day.shell.commands == ["ls", "ls"]
        assert await same(whole_chat(day, tmp_path / "all.jsonl")) == set()
        assert await same(exported(day, [covered], tmp_path / "one.jsonl")) == set()


async def test_commands_are_carried_out_anew_and_no_real_file_is_put_back(tmp_path):
    async with chat_day(tmp_path) as day:
        await day.say("Remind", call("schedule", action="remind", text="Tea", when="in 9h"), "Ok")
        await day.say("Write", call("write_file", path="a", content="x"), "Done.")
        await day.say("Which?", call("schedule", action="list"), "Tea.")
        commands = ("undo", "undo", "redo", "status", "model", "model nowhere:x", "model default")
        commands += ("usage", "usage 0", "allow 8", "users", "remove 8", "remove 7", "schedules")
        for command in (*commands, "summary", "quit", "nonsense"):
            await day.say(f"/{command}")
        record = whole_chat(day, tmp_path / "all.jsonl")
    (day.world.workspace / "a").write_text("mine")

    assert await same(record) == set()
    assert (day.world.workspace / "a").read_text() == "mine"
    outcomes, _ = await rerun(with_edges(record, LookedUp, answered(lambda text: "{}")))
    changed = {Rerun.of(each).input.split()[0][1:] for each in outcomes if each.differences}
    assert changed >= {each.split()[0] for each in commands}


async def test_a_command_keeps_no_more_of_other_turns_than_it_showed(tmp_path):
    async with chat_day(tmp_path) as day:
        await day.say("Remind", call("schedule", action="remind", text="Tea", when="in 9h"), "Ok")
        run = await day.say("/schedules cancel zz")
        [edge] = [each for each in record_of(day.app, [run]).edges if isinstance(each, LookedUp)]

    assert len(edge.answers["schedules"]["found"]) == 1
    assert "Tea" not in json.dumps(edge.answers)


@pytest.mark.parametrize("place", ["", "Taken at home"])
async def test_a_photo_is_converted_anew_but_leaves_with_no_metadata(tmp_path, place):
    exif = Image.Exif()
    exif[0x010E] = place
    Image.new("RGB", (8, 8)).save(photo := BytesIO(), "JPEG", exif=exif if place else b"")
    async with chat_day(tmp_path) as day:
        day.world.telegram.files["p"] = photo.getvalue()
        await day.say("", "Dark.", photo=[{"file_id": "p", "width": 8, "height": 8}])
        record = whole_chat(day, tmp_path / "all.jsonl")

    [copy] = [edge for edge in record.edges if isinstance(edge, FileRead)]
    assert copy.data == (b"" if place else photo.getvalue())
    assert await same(record) == ({GAPS["files"]} if place else set())


async def test_a_command_and_a_page_are_handled_anew_though_nothing_is_run(tmp_path):
    async def page(request):
        text = "<p>Open at nine.</p>" + "<p>Zq and more.</p>" * 2000 * (request.path == "/long")
        return web.Response(text=f"<!-- source -->{text}", content_type="text/html")

    async with chat_day(tmp_path, web_allow=("127.0.0.1",)) as day, RawTestServer(page) as site:
        day.shell.results["make"] = Exited("Compiling", status=2)
        fetches = (call("fetch", url=str(site.make_url(path))) for path in ("/", "/long"))
        await day.say("Go", call("bash", command="make", cwd="src"), *fetches, "Done.")
        record = whole_chat(day, tmp_path / "all.jsonl")

    # The source of the long page is left out, since the model saw only its start.
    assert (tmp_path / "all.jsonl").read_text().count("<!-- source -->") == 1
    [gap] = await same(record)
    assert "no lookups" in gap
    for old, new in (("/src", "/other"), ('"status": 2', '"status": 3'), ("nine", "ten")):
        change = answered(lambda text, old=old, new=new: text.replace(old, new))
        assert "tool" in await layers(with_edges(record, LookedUp, change))


async def test_the_next_due_time_of_a_schedule_is_worked_out_anew(tmp_path):
    async with chat_day(tmp_path) as day:
        await day.say("Nag", call("schedule", action="remind", text="Tea", when="every 2h"), "Ok")
        await day.world.wait(7300)
        record = whole_chat(day, tmp_path / "all.jsonl")

    def ended(entry):
        is_move = isinstance(entry.event, ScheduleMoved)
        return replace(entry, event=entry.event.but(due="")) if is_move else entry

    assert await same(record) == set()
    assert await layers(replace(record, runs=[[*map(ended, run)] for run in record.runs])) == [
        "tool"
    ]
