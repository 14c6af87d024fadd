"""Rerun takes anew what tools make of a long output, a search, a file and a cleared result."""

import re
from dataclasses import replace

import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from tamago.domain.chat.message_turn import AttachmentOpened
from tamago.domain.history.edges import FileRead, LookedUp
from tamago.domain.tools import ToolReturned
from tamago.testing import Rerun
from tamago.testing.generated import source_of_test
from tamago.world.rerun import GAPS, rerun
from tests.history.test_export_lengths import reopen_the_first
from tests.history.test_rerun import layers, same, with_edges
from tests.history.test_rerun_fronts import swap
from tests.history.test_rerun_lookups import whole_chat
from tests.support.chat_day import chat_day
from tests.support.model_server import call


def read_on(seen):
    id_, offset = re.search(r"id=(\S+), offset=(\d+)", seen.results[-1]).groups()
    return call("job", action="read", id=id_, offset=int(offset))


def copies(record):
    return [edge.text for edge in record.edges if isinstance(edge, FileRead)]


async def test_a_long_output_is_cut_and_paged_anew_and_only_its_shown_parts_are_shared(tmp_path):
    async with chat_day(tmp_path, real_shell=True) as day:
        await day.say("Count", call("bash", command="seq 10000 29999"), read_on, "Done.")
        record = whole_chat(day, tmp_path / "all.jsonl")

    assert await same(record) == set()
    assert await same((await rerun(record))[1]) == set()
    assert [("12000" in text, "20000" in text) for text in copies(record)] == [(True, False)] * 2
    for number in ("29999", "12000"):
        assert "tool" in await layers(with_edges(record, FileRead, swap(number, "00000")))


async def test_a_secret_just_beyond_what_was_shown_of_an_output_is_not_shared(tmp_path):
    async with chat_day(tmp_path, real_shell=True) as day:
        lines = ["a line\n" * 1120, "DB_PASSWORD=x7Kq92mZp4Lw81\n", "a line\n" * 3000]
        (day.world.workspace / "log").write_text("".join(lines))
        await day.say("Show it", call("bash", command="cat log"), "Done.")
        record = whole_chat(day, tmp_path / "all.jsonl")

    assert "x7Kq" not in day.server.requests[-1].results[0]
    assert "x7Kq" not in (tmp_path / "all.jsonl").read_text()
    await same(record)


async def test_a_search_is_listed_and_a_file_is_sent_anew(tmp_path):
    async def results(request):
        return web.json_response({"results": [{"url": "https://tea.example/", "title": "Sencha"}]})

    async with (
        RawTestServer(results) as site,
        chat_day(tmp_path, search_url=f"{site.make_url('/')}?q={{query}}") as day,
    ):
        (day.world.workspace / "diary").write_text("Nobody was shown this.")
        sending = call("send_file", path="diary", caption="Yours")
        await day.say("Go", call("web_search", query="tea"), sending, "Done.")
        record = whole_chat(day, tmp_path / "all.jsonl")

    assert await same(record) == set()
    assert copies(record) == ["~" * 22]
    today = Rerun.of((await rerun(record))[0][0])
    assert today.uploads == [{"name": "diary", "size": 22, "caption": "Yours"}]
    for word in ("Sencha", "Yours"):
        assert "tool" in await layers(with_edges(record, LookedUp, swap(word, "Other")))


async def test_a_files_name_is_worked_out_anew_but_for_its_number(tmp_path):
    async with chat_day(tmp_path) as day:
        day.world.telegram.files["f"] = b"a,b\n"
        for _ in range(2):
            await day.say(None, "Saved.", document={"file_id": "f", "file_name": "-plan.csv"})
        record = whole_chat(day, tmp_path / "all.jsonl")

    assert "downloads/plan-2.csv" in day.server.requests[-1].user
    await same(record)
    wrong = replace(record, runs=[list(map(misnamed, run)) for run in record.runs])
    assert (
        "downloads/plan.csv" in Rerun.of((await rerun(wrong))[0][0]).requests[0].messages[-1].note
    )


def misnamed(entry):
    opened = isinstance(entry.event, AttachmentOpened)
    return replace(entry, event=entry.event.but(path="downloads/x")) if opened else entry


async def test_a_cleared_result_is_reopened_from_the_turn_that_had_it(tmp_path):
    async with chat_day(tmp_path, context_tokens=9000) as day:
        day.shell.results |= {name: f"{name} page\n" * 900 for name in "abcd"}
        await day.say("Look", *(call("bash", command=name) for name in "abcd"), "Done.")
        await day.say("The first again", reopen_the_first, "There.")
        first, second = (record := whole_chat(day, tmp_path / "all.jsonl")).runs

    lost = ToolReturned(text="Lost.", ok=False)
    second = [replace(e, event=lost) if isinstance(e.event, ToolReturned) else e for e in second]
    outcomes, _ = await rerun(replace(record, runs=[first, second]))
    assert Rerun.of(outcomes[-1]).results[0].startswith("a page")


async def test_an_exported_test_names_the_code_that_does_not_run(tmp_path):
    async with chat_day(tmp_path) as day:
        await day.say("Hello", "Hi.")
        record = whole_chat(day, tmp_path / "all.jsonl")

    assert "A fix changes nothing" not in await source_of_test("all.jsonl", record)
    source = await source_of_test("all.jsonl", replace(record, edges=[]))
    assert f"# - {GAPS['wire']}\n" in source
    compile(source, "test_all.py", "exec")


@pytest.mark.parametrize("approval", ["auto", "off"])
async def test_a_file_behind_a_link_comes_out_the_same(tmp_path, approval):
    async with chat_day(tmp_path, approval=approval) as day:
        (day.world.workspace / "plan").write_text("old")
        (day.world.workspace / "link").symlink_to("plan")
        tools = [call(name, path="link") for name in ("read_file", "send_file")]
        await day.say("Go", *tools, call("edit_file", path="link", old="old", new="new"), "Done.")
        record = whole_chat(day, tmp_path / "all.jsonl")

    assert await same(record) == set()
