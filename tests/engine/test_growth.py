"""Costs that must not grow, counted in bytes and commits."""

import json
import random
import sys
from itertools import chain, count, pairwise

import pytest

from benchmarks.workload import ANSWER, FILE, MESSAGE, PAYLOAD, prose
from tamago import AsyncAgent
from tamago.adapters.recordings.files import save
from tamago.adapters.recordings.reader import Recording
from tamago.adapters.recordings.writer import record_lines
from tamago.adapters.store.content_reader import ContentReader
from tamago.adapters.store.content_store import ContentWriter
from tamago.adapters.store.mapper import Topics
from tamago.application.history.record import RecordedRuns
from tamago.application.history.replay import replay
from tamago.domain.agent.model import AskModel
from tamago.domain.agent.setup import SetupRead
from tamago.domain.messages import (
    AssistantMessage,
    ModelChoice,
    Request,
    ToolCall,
    ToolMessage,
    UserMessage,
)
from tamago.testing import Scenario, calls
from tamago.wiring.history import forgetting_runs
from tests.support.model_server import ModelServer


async def talk(scenario, turns, chance):
    for _ in range(turns):
        scenario.clock.advance(minutes=1)
        (scenario.workspace / "note").write_text(prose(FILE, chance))
        scenario.model.will(calls("read_file", path="note"), prose(ANSWER, chance))
        await scenario.when(prose(MESSAGE, chance))


def stored(scenario):
    with scenario.app.database.reading() as connection:
        pages = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        return connection.exec_driver_sql(pages).scalar()


@pytest.mark.timeout(120)
async def test_storage_is_linear_and_a_large_prompt_is_stored_once(tmp_path):
    chance = random.Random(1)
    async with Scenario(tmp_path) as scenario:
        (scenario.config / "preferences" / "PREFERENCES.md").write_text(prose(50_000, chance))
        empty = stored(scenario)
        await talk(scenario, 200, chance)
        half = stored(scenario) - empty
        assert len(scenario.model.requests[-1].system) > 50_000
        scenario.model.requests.clear()
        await talk(scenario, 200, chance)
        whole = stored(scenario) - empty
    assert 1.9 < whole / half < 2.1
    assert whole < 3 * 400 * PAYLOAD


async def test_turns_a_minute_apart_repeat_the_last_requests_prefix(scenario):
    await talk(scenario, 30, random.Random(2))
    parts = [
        [repr((request.tools, request.system)), *map(repr, request.conversation)]
        for request in scenario.model.requests
    ]
    repeated = 0
    for before, after in pairwise(parts):
        same = next(
            (n for n, (a, b) in enumerate(zip(before, after, strict=False)) if a != b), None
        )
        repeated += sum(map(len, before[:same]))
    assert repeated / sum(len(part) for request in parts for part in request) >= 0.85


async def test_the_first_request_is_small(tmp_path):
    with ModelServer("Hello.") as server:
        async with AsyncAgent(api_base=server.url, workspace=tmp_path) as agent:
            await agent.ask("x" * MESSAGE)
    assert len(json.dumps(server.requests[0].body, separators=(",", ":"))) <= 6000


async def test_a_turn_that_runs_a_command_commits_four_times(scenario):
    commits, append = [], scenario.app.log.append
    scenario.app.log.append = lambda entries: (commits.append(entries), append(entries))
    scenario.model.will(calls("bash", command="ls"), "Done.")
    await scenario.when("go")
    last = [entries[-1].event.topic for entries in commits]
    assert last == ["model.asked/1", "tool.called/1", "model.asked/1", "run.ended/1"]


async def calls_made(work):
    """How many Python functions some work calls."""
    counter = count()

    def note(frame, event, argument):
        if event == "call":
            next(counter)

    sys.setprofile(note)
    try:
        await work()
    finally:
        sys.setprofile(None)
    return next(counter)


async def long_run_costs(folder, steps):
    async with Scenario(folder, max_loop_iterations=steps + 1) as scenario:
        scenario.model.will(*(calls("bash", command=f"step {n}") for n in range(steps)), "Done.")
        await scenario.when("Go.")
        log, run, file = scenario.app.log, scenario.run_id, folder / "run.jsonl"
        entries = log.stream(run)

        async def export_and_read():
            save(file, record_lines(RecordedRuns([entries]).shareable(scenario.app.redactor)))
            assert [len(each) for each in Recording(file)] == [len(entries)]

        async def forget():
            forgetting_runs(scenario.app, [run]).erase()

        async def read_and_replay():
            assert (await replay(log.stream(run))).result == "identical"

        requests = [entry.event.request for entry in entries if isinstance(entry.event, AskModel)]
        built = len({id(message) for request in requests for message in request.messages})
        return [built, *[await calls_made(w) for w in (read_and_replay, export_and_read, forget)]]


async def test_the_work_and_the_objects_of_reading_a_run_are_linear_in_its_steps(tmp_path):
    await long_run_costs(tmp_path / "warm", 2)
    short, middle, long = [await long_run_costs(tmp_path / str(n), n) for n in (10, 50, 90)]
    for a, b, c in zip(short, middle, long, strict=True):
        assert c - b < 1.1 * (b - a)


def test_a_step_encodes_only_what_is_new_however_large_the_run_has_grown():
    writer, messages, written = ContentWriter(), (), []
    for number in range(60):
        messages += (UserMessage(text=f"{number} " * 30_000),)
        writer.fields("cli", Request(model=ModelChoice(name="m"), messages=messages))
        written.append(len(writer.new))
        writer.saved()
    assert set(written) == {2}


def test_a_whole_turn_joins_a_history_for_one_link_and_any_history_reads_back():
    chance, writer, stored = random.Random(5), ContentWriter(), {}
    reader = ContentReader(Topics(), lambda channel, digest: stored[digest])

    def links_for(history):
        asked = AskModel(request=Request(model=ModelChoice(name="m"), history=history))
        fields = json.loads(json.dumps(writer.fields("cli", asked)))
        stored.update(new := writer.new)
        writer.saved()
        assert reader.event("cli", asked.topic, fields) == asked
        return len(new)

    def turn(number, steps):
        step = (
            AssistantMessage(calls=(ToolCall(id="a", name="b"),)),
            ToolMessage(call_id="a", text=""),
        )
        asked = UserMessage(text="It is noon."), UserMessage(text=f"Do {number}.")
        return *asked, *step * steps, AssistantMessage(text=f"Did {number}.")

    turns = [turn(number, chance.randrange(4)) for number in range(12)]
    for number, each in enumerate(turns):
        links_for(each)
        assert links_for(tuple(chain(*turns[: number + 1]))) == min(number, 1)
    for _ in range(100):
        messages = tuple(chain(*chance.choices(turns, k=4)))
        links_for(messages[chance.randrange(3) : chance.randrange(3, len(messages) + 1)])


async def test_turns_that_are_read_back_share_one_setup(scenario):
    scenario.model.will("One.", "Two.")
    await scenario.when("first")
    [first] = scenario.then(SetupRead)
    await scenario.when("second")
    [second] = scenario.then(SetupRead)
    assert second.setup is first.setup
