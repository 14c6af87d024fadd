import asyncio
import re
from html import unescape

import pytest

from tamago.adapters.inspector import pages
from tamago.adapters.inspector.timeline import ROWS
from tamago.domain.agent.model import ModelAnswered
from tamago.domain.agent.questions import AskPerson, InboxChecked, PersonAnswered
from tamago.domain.chat.turn import TurnStarted
from tamago.domain.engine.events import Entry, RunEnded, RunForked
from tamago.domain.memory.records import MemoryRecord, RecordImported
from tamago.domain.messages import Image, Usage, UserMessage
from tamago.domain.patterns.shared_memory import MemoryShared
from tamago.testing import calls, says
from tamago.wiring.history import forgetting_runs
from tests.inspector.sample import disk_space, release_notes, write_project


def version_of(scenario, kind, nth=0):
    return [entry.version for entry in scenario.entries if isinstance(entry.event, kind)][nth]


async def test_conversations_are_listed_by_their_latest_run(scenario, read):
    assert "Nothing is recorded yet" in await read("")
    scenario.model.otherwise = "Fine."
    for channel, text in [("a", "first"), ("b & c/d?", "second"), ("a", "third")]:
        await scenario.when(text, channel=channel)
    when = "7 Jan 2030, 09:00"
    assert await read("", "list") == f"a {when} third finished b & c/d? {when} second finished"
    talk = await read("conversation?channel=a", "turns")
    assert talk == f"first Fine. {when} · 0 ms Inspect third Fine. {when} · 0 ms Inspect"


@pytest.mark.parametrize("path", ["runs", "runs?text=NUMBER", "conversation", "memory"])
async def test_the_links_to_older_pages_reach_everything_once(scenario, client, path):
    scenario.model.otherwise = "Fine."
    for number in range(pages.PAGE + 2):
        await scenario.when(f"number {number}.")
    seen, url = [], f"{path}{'&' if '?' in path else '?'}channel=cli"
    while url:
        html = (await client.get(url)).text
        seen += map(int, re.findall(r"number (\d+)\.", html))
        older = re.search(r'class="more" href="/\w+/([^"]*before[^"]*)"', html)
        url = older and unescape(older[1])
    assert sorted(seen) == list(range(pages.PAGE + 2))


async def test_runs_are_found_by_status_by_text_and_by_id(scenario, client, read):
    run = await disk_space(scenario)
    assert (await client.get(f"runs?text=+{run}")).headers["location"] == f"runs/{run}"
    await scenario.when("The script has run out")
    assert "disk" not in await read("runs?status=failed", "list")
    assert "run out" in await read("runs?status=failed", "list")
    assert "How full" in await read("runs?text=92%25+FULL", "list")
    assert await read("runs?text=%25_'", "list") == "No runs found."


async def test_a_step_shows_its_request_and_its_response(scenario, client, read):
    run = await disk_space(scenario)
    entry = scenario.entries[version_of(scenario, ModelAnswered, 1) - 2]
    step = await read(f"runs/{run}?at={entry.version + 1}", "step")
    assert "user How full is the server's disk? assistant bash command df -h / tool" in step
    assert "tool bash: df -h / Filesystem" in step
    assert "model answered assistant The disk is 92% full" in step
    whole = await client.get(f"events/{entry.position}/request")
    assert scenario.model.requests[1].system in whole.text
    earlier = await read(f"runs/{run}?at={entry.version}", "step")
    assert "19 GB left" not in earlier
    assert "No result yet" in earlier


async def test_the_state_counts_only_what_had_happened_by_then(scenario, read):
    def answered(cost):
        answer = says("Hi").but(usage=Usage(input=1000, cached=400, output=30))
        return ModelAnswered(model="m", answer=answer, cost=cost)

    scenario.model.will("Hi")
    await scenario.when("hi")
    run = await scenario.given(scenario.entries[0].event, *map(answered, (0.5, 0.0125, None)))
    states = [await read(f"runs/{run}?at={version}", "state") for version in (1, 3, 4)]
    assert (
        "running Time 0 ms Model calls 0 Tokens in 0 Tokens out 0 Cost $0.00 Event 1" in states[0]
    )
    assert "Model calls 2 Tokens in 2,000 800 cached Tokens out 60 Cost $0.51 Event" in states[1]
    assert "Cost $0.51 and 1,030 tokens unpriced Event 4 of 4" in states[2]


async def test_a_fork_is_not_charged_for_what_it_copied(scenario, read):
    origin = await disk_space(scenario)
    copied = scenario.entries[: version_of(scenario, ModelAnswered)]
    scenario.model.will("Nearly full.")
    fork = scenario.app.runner.fork(copied, RunForked(origin=origin, at="model[2]"), "fork")
    await fork.ended
    state = await read(f"runs/{fork.run.id}", "state")
    assert "Model calls 1 " in state
    assert f"Forked from {origin}" in state


async def test_an_fsm_is_drawn_with_the_path_taken_so_far(scenario, client, read):
    run = await release_notes(scenario)
    html = (await client.get(f"runs/{run}")).text
    assert "gather → draft → review → draft → review → publish" in html
    edges = re.findall(r'class="edge (\w*)"><path[^>]*><path[^>]*><text[^>]*>(\w+)<', html)
    assert edges == [("taken", "approved"), ("taken", "revise"), ("", "unclear"), ("", "rejected")]
    path = f"runs/{run}?at={version_of(scenario, ModelAnswered, 2)}"
    states = re.findall(r'class="node (\w+)"><title>(\w+)', (await client.get(path)).text)
    assert states == [("taken", "gather"), ("current", "draft")]
    assert re.search(
        r"2:draft oneshot 2\.6 s \d+ \S+ 3:review react 4:", await read(path, "agents")
    )


async def test_nested_fsms_that_a_chat_started_are_each_drawn(scenario, read):
    agents = {
        "outer": ("pattern: fsm\ninitial: inner\nstates:\n  inner: end\n  end: ~", ""),
        "inner": ("pattern: fsm\ninitial: try\nstates:\n  try:\n  - again: try\n  - ok: ~", ""),
        "try": ("pattern: react", "Try."),
    }
    write_project(scenario, agents)
    scenario.model.will(*(calls("finish", key=key, value="x") for key in ("again", "ok")))
    await scenario.when(",run outer go")
    page = await read(f"runs/last?at={version_of(scenario, ModelAnswered, 1)}")
    assert re.search("FSM · outer .* inner FSM · 1:inner .* try → try$", page)
    assert re.search(r"inner → end FSM · 1:inner .* try → try → \(stop\)$", await read("runs/last"))


async def test_shared_memory_and_waiting_are_part_of_the_state(scenario, read):
    events = [
        ("", TurnStarted(input="go")),
        ("share[1]", MemoryShared(verb="append", key="found", text="one")),
        ("ask[1]", AskPerson(question="More?")),
        ("ask[1]", PersonAnswered(text="yes")),
        ("share[2]", MemoryShared(verb="append", key="found", text="two")),
        ("", RunEnded(status="failed", abandoned=True)),
    ]
    now = scenario.clock.now()
    entries = [Entry("r1", n, "cli", now, *each) for n, each in enumerate(events, 1)]
    scenario.given_entries(entries)
    statuses = [(await read(f"runs/r1?at={n}", "state")).split()[1] for n in (2, 3, 4, 6)]
    assert statuses == ["running", "parked", "running", "failed"]
    assert await read("runs/r1?at=4", "shared") == 'Shared memory found ["one"]'
    assert await read("runs/r1", "shared") == 'Shared memory found ["one", "two"]'
    forgetting_runs(scenario.app, ["r1"]).erase()
    assert await read("runs/r1", "shared") == ""


async def test_a_long_run_shows_the_steps_around_the_event(scenario, client):
    scenario.app.setups.base = scenario.app.setups.base.but(max_iterations=ROWS)
    scenario.model.will(*(calls("bash", command=f"echo {n}.") for n in range(ROWS // 2)), "Done.")
    await scenario.when("count")
    first, last = [(await client.get(f"runs/last{query}")).text for query in ("?at=1", "")]
    assert first.count('id="step') == last.count('id="step') == ROWS + 2
    assert ("echo 0." in first, "Later steps" in first, "Earlier steps" in first) == (1, 1, 0)
    assert ("echo 0." in last, "Later steps" in last, "Earlier steps" in last) == (0, 0, 1)


async def test_a_long_text_is_cut_with_a_link_to_all_of_it(scenario, client):
    scenario.model.will(reply := "<b>long</b> " * 5000 + "end")
    await scenario.when("talk")
    page = (await client.get("runs/last")).text
    whole = await client.get(re.search(r'href="/\w+/([^"]+)">All 60,003 characters', page)[1])
    assert len(page) < len(reply)
    assert (whole.text, whole.headers["content-type"]) == (reply, "text/plain; charset=utf-8")


async def test_only_plain_pictures_are_served_as_pictures(scenario, client):
    images = tuple(Image(mime=mime, data=b"\xff\x00") for mime in ("image/png", "image/svg+xml"))
    await scenario.given(InboxChecked(messages=(UserMessage(text="look", images=images),)))
    answers = [await client.get(f"events/1/messages/0/images/{n}") for n in (0, 1)]
    kinds = [answer.headers["content-type"] for answer in answers]
    assert kinds == ["image/png", "application/octet-stream"]
    assert answers[0].content == b"\xff\x00"
    assert (await client.get("events/1/messages")).json()[0]["text"] == "look"


async def test_memory_shows_branches_and_imported_records(scenario, read):
    old = MemoryRecord(
        id="x", in_channel="cli", input="Q", output="A", timestamp="2020-01-02T03:04Z"
    )
    await scenario.given(RecordImported(record=old))
    scenario.model.will("One.", "Two.")
    await scenario.when("count")
    await scenario.when(",retry")
    now = "7 Jan 2030, 09:00"
    assert await read("memory?channel=cli", "dag") == (
        f"count {now} Two. head count {now} One. undone Q 2 Jan 2020, 03:04 A imported"
    )


async def verdict(read, path):
    while (words := await read(path, "verdict")).startswith("replaying"):
        await asyncio.sleep(0.02)
    return words


async def test_a_replay_with_todays_files_shows_each_new_edit(scenario, read):
    run = await disk_space(scenario)
    assert (await verdict(read, f"runs/{run}/replay?current=1")).startswith("identical")
    for rule in ("Answer in French.", "Answer in <Dutch>."):
        (scenario.config / "preferences" / "PREFERENCES.md").write_text(rule)
        words = await verdict(read, f"runs/{run}/replay?current=1")
        assert words.startswith("diverged")
        assert "The first difference is at model[1]" in words
        assert f"+{rule}" in words
    assert (await verdict(read, f"runs/{run}/replay")).startswith("identical")


async def test_a_forgotten_run_leaves_every_page_even_those_seen_before(scenario, client, read):
    run = await release_notes(scenario)
    paths = ["", "runs", "conversation?channel=project/notes", f"runs/{run}", f"runs/{run}?at=9"]
    assert all(["release notes for" in await read(path) for path in paths])
    assert (await verdict(read, f"runs/{run}/replay")).startswith("identical")
    pulse = (await client.get("pulse")).text
    forgetting_runs(scenario.app, [run]).erase()
    assert (await client.get("pulse")).text != pulse
    for path in paths:
        assert "forgotten" in (words := await read(path))
        assert not re.search("release notes|legacy|Sync", words)
    assert (await verdict(read, f"runs/{run}/replay")).startswith("forgotten")


async def test_a_wrong_address_gets_a_page_that_says_so(scenario, client):
    await disk_space(scenario)
    for path, status, words in [
        ("runs/zz", 404, "No run has an id that starts with zz"),
        ("runs/%3Cb%3E", 404, "is not a run id"),
        ("runs/last?at=-1", 400, "whole number"),
        (f"runs?before={'9' * 30}", 400, "whole number"),
        ("events/1/__class__", 404, "no such part"),
        ("events/99999/", 404, "no such event"),
        ("elsewhere", 404, "Not Found"),
        ("runs/last?at=99999", 200, "run.ended"),
    ]:
        answer = await client.get(path)
        assert (answer.status_code, words in answer.text) == (status, True), path


async def test_the_wire_page_shows_each_edge_as_text(scenario, read):
    (scenario.workspace / "page.html").write_text("<b>bold</b>")
    scenario.model.will(calls("read_file", path="page.html"), "Read.", "Hello.")
    await scenario.when("Read it")
    assert "<b>bold</b>" in await read(f"runs/{scenario.run_id}/wire", "edge")
    await scenario.when("Hi")
    assert "No edges are kept" in await read(f"runs/{scenario.run_id}/wire")
