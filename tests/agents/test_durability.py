import asyncio
import json
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given as drawn
from hypothesis import settings
from hypothesis import strategies as st

from tamago.adapters.projects.scaffold import add_to_project
from tamago.adapters.projects.shapes import SHAPES
from tamago.application.history.replay import replay
from tamago.domain.agent.model import ModelAnswered
from tamago.domain.patterns.events import AgentFinished, AgentStarted
from tamago.domain.tools import CallTool
from tamago.testing import Scenario, calls
from tamago.wiring.agents import open_folder, task_for
from tests.support.audiences import Person
from tests.support.projects import (
    EXAMPLES,
    agent,
    by_prompt,
    finish,
    given,
    obliging,
    skill,
    task,
    turns,
    write,
)


def crashed(scenario, entries):
    """Makes these the only events of a new run, whose owner died."""
    stream = scenario.clock.new_id()
    scenario.given_entries([replace(entry, stream=stream) for entry in entries])
    scenario.model.requests.clear()
    scenario.shell.commands.clear()


def count(entries, kind):
    return sum(isinstance(entry.event, kind) for entry in entries)


@pytest.mark.parametrize("pattern", SHAPES)
async def test_a_crash_at_any_event_resumes_to_the_same_result(scenario, pattern):
    add_to_project(scenario.workspace, pattern, "main")
    scenario.model.otherwise = obliging
    whole = await scenario.when(task(), audience=Person("go ahead"))
    entries = scenario.entries
    assert whole.status == "finished"
    for cut in range(1, len(entries)):
        crashed(scenario, entries[:cut])
        assert await scenario.when_resumed(Person("go ahead")) == whole
        assert len(scenario.model.requests) == count(entries[cut:], ModelAnswered)
        assert count(scenario.entries, AgentFinished) == count(entries, AgentFinished)


WORKERS = (
    agent("main", "scatter", "worker: w", reduce="call: {uses: [kit]}")
    | agent("w", "react", "call: {uses: [kit]}")
    | skill("kit", "tama_bash, tama_mem_append, tama_mem_get")
)
READ = calls("read_skill", name="kit")


def worker(request):
    item = given(request)
    work = calls("tama_mem_append", calls("tama_bash", command=item), key="done", item=item)
    return [READ, work, "Appended."][turns(request)]


def reducer(request):
    return [READ, calls("tama_mem_get", key="done"), request.messages[-1].text][turns(request)]


SCRIPT = by_prompt(main=finish("parallel", list("abc")), w=worker, reduce=reducer)


async def test_after_any_crash_each_worker_has_acted_once(scenario):
    write(scenario.workspace, WORKERS)
    scenario.model.otherwise = SCRIPT
    await scenario.when(task())
    entries = scenario.entries
    for cut in range(1, len(entries)):
        crashed(scenario, entries[:cut])
        ended = await scenario.when_resumed()
        begun = [json.loads(e.event.arguments) for e in entries[:cut] if type(e.event) is CallTool]
        assert sorted([call["command"] for call in begun] + scenario.shell.commands) == list("abc")
        assert sorted(json.loads(ended.output.split("\n")[0])) == list("abc")


@settings(max_examples=15)
@drawn(st.permutations("abc"), st.sampled_from(["main", "many", "both"]), st.randoms())
async def test_replay_holds_whatever_order_branches_finish_in(order, entry, random):
    files = WORKERS | agent("many", "best-of-n", "n: 3", judge="")
    files |= agent("both", "debate", "agents: [main, many]\nrounds: 2\njudge: many")
    script = by_prompt(main=finish("parallel", order), w=worker, reduce=reducer)

    async def unevenly(request):
        await asyncio.sleep(random.randrange(3) / 1000)
        return script(request)

    with tempfile.TemporaryDirectory() as folder:
        async with Scenario(Path(folder)) as scenario:
            write(scenario.workspace, files)
            scenario.model.otherwise = unevenly
            assert (await scenario.when(task(entry))).status == "finished"
            assert (await replay(scenario.entries)).result == "identical"


async def test_editing_or_deleting_the_files_spares_resume_and_replay(scenario):
    write(scenario.workspace, agent("main", "human", resume=""))
    scenario.model.otherwise = by_prompt()
    await scenario.when(task())
    (scenario.workspace / "agents").rename(scenario.workspace / "gone")
    assert (await scenario.when_resumed(Person("go ahead"))).output == "resume said"
    assert (await replay(scenario.entries)).result == "identical"


async def test_the_examples_run_and_together_use_every_pattern(scenario):
    scenario.model.otherwise, used = obliging, set()
    for manifest in EXAMPLES.glob("*/tama.toml"):
        folder = open_folder(scenario.app, manifest.parent)
        folder.read_all()
        assert folder.problems == []
        started, channel = task_for(scenario.app, "a task", project=manifest.parent)
        running = scenario.app.runner.start(started, channel, Person("go ahead"))
        assert (await running.ended).status == "finished"
        used |= {e.event.pattern for e in running.run.entries if type(e.event) is AgentStarted}
    assert used == set(SHAPES)
