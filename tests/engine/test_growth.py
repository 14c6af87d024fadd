"""Costs that must not grow, counted in bytes and commits."""

import json
import random
from itertools import pairwise

import pytest

from benchmarks.workload import ANSWER, FILE, MESSAGE, PAYLOAD, prose
from tamago import AsyncAgent
from tamago.testing import Scenario, calls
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


@pytest.mark.timeout(240)
async def test_storage_is_linear_and_a_large_prompt_is_stored_once(tmp_path):
    chance = random.Random(1)
    async with Scenario(tmp_path) as scenario:
        (scenario.config / "preferences" / "PREFERENCES.md").write_text(prose(50_000, chance))
        empty = stored(scenario)
        await talk(scenario, 500, chance)
        half = stored(scenario) - empty
        assert len(scenario.model.requests[-1].system) > 50_000
        scenario.model.requests.clear()
        await talk(scenario, 500, chance)
        whole = stored(scenario) - empty
    assert 1.9 < whole / half < 2.1
    assert whole < 3 * 1000 * PAYLOAD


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
    assert len(json.dumps(server.requests[0].body, separators=(",", ":"))) <= 4600


async def test_a_turn_that_runs_a_command_commits_four_times(scenario):
    commits, append = [], scenario.app.log.append
    scenario.app.log.append = lambda entries: (commits.append(entries), append(entries))
    scenario.model.will(calls("bash", command="ls"), "Done.")
    await scenario.when("go")
    last = [entries[-1].event.topic for entries in commits]
    assert last == ["model.asked/1", "tool.called/1", "model.asked/1", "run.ended/1"]
