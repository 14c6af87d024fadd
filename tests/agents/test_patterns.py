import asyncio
import json

import pytest

from tamago.application.engine.run import STEPS_AT_ONCE
from tamago.domain.agent.model import ModelError
from tamago.domain.patterns.events import AgentFinished, AgentStarted
from tamago.testing import calls
from tests.support.audiences import Person
from tests.support.projects import agent, by_prompt, finish, given, task, who, write
from tests.support.requests import assert_valid

REFUSED = ModelError("denied", "No such luck.")
REACT = "pattern: react"


@pytest.fixture
def run(scenario):
    async def run(files, audience=None, **scripts):
        write(scenario.workspace, files)
        scenario.model.otherwise = by_prompt(**scripts)
        return await scenario.when(task(), audience=audience or Person("go ahead"))

    return run


def inputs(scenario, name):
    return [given(request) for request in scenario.model.requests if who(request) == name]


def holds(text, *parts):
    return all(part in text for part in parts)


async def test_oneshot_is_one_call_without_tools(scenario, run):
    ended = await run(agent("main", "oneshot"))
    (request,) = scenario.model.requests
    assert (request.system, request.tools, given(request)) == ("main", (), "the task")
    assert (ended.key, ended.output) == ("result", "main said")


async def test_a_react_agent_that_answers_at_once_costs_one_call(scenario, run):
    ended = await run(agent("main", "react"), main=finish("ok", "the answer"))
    (request,) = scenario.model.requests
    assert_valid(request)
    assert [tool.name for tool in request.tools] == ["start", "finish", "read_skill"]
    assert (request.messages[1].calls[0].name, given(request)) == ("start", "the task")
    assert (ended.key, ended.output) == ("ok", "the answer")
    assert scenario.then(AgentStarted)[0].input == "the task"
    assert scenario.then(AgentFinished) == [AgentFinished(key="ok", value="the answer")]


async def test_start_gives_the_same_input_again_and_plain_text_finishes(scenario, run):
    ended = await run(agent("main", "react"), main=[calls("start"), "Just text."])
    assert scenario.model.requests[1].messages[-1].text == "the task"
    assert (ended.key, ended.output) == ("done", "Just text.")


async def test_a_finish_that_would_lose_the_result_goes_back_to_the_model(run):
    replies = [calls("finish", key="done", answer="x"), "", calls("finish", key=1, value={"a": 1})]
    ended = await run(agent("main", "react"), main=replies)
    assert (ended.key, ended.output) == ("1", '{"a": 1}')


async def test_running_out_of_iterations_is_an_error(scenario, run):
    ended = await run(agent("main", "react", "max_iter: 2"), main=calls("start"))
    assert ended.status == "failed"
    assert "max_iter" in ended.output
    assert len(scenario.model.requests) == 2


async def test_an_agent_that_keeps_repeating_a_call_is_stopped(scenario, run):
    ended = await run(agent("main", "react", "max_iter: 100"), main=calls("start"))
    assert (ended.status, len(scenario.model.requests)) == ("failed", 3)
    assert "kept repeating" in ended.output


PAIR = agent("main", "parallel", "workers: [a, b]") | agent("a", "oneshot") | agent("b", "react")


async def test_parallel_gives_results_by_name_and_a_failure_as_text(scenario, run):
    ended = await run(PAIR, b=REFUSED)
    assert ended.key == "parallel"
    assert json.loads(ended.output) == {"a": "a said", "b": "Error: No such luck."}
    assert inputs(scenario, "a") == inputs(scenario, "b") == ["the task"]


async def test_if_every_branch_fails_the_run_fails(run):
    ended = await run(PAIR, a=REFUSED, b=REFUSED)
    assert (ended.status, "No such luck." in ended.output) == ("failed", True)


async def test_a_worker_listed_twice_runs_twice(run):
    ended = await run(PAIR | agent("main", "parallel", "workers: [a, a]"))
    assert list(json.loads(ended.output)) == ["a", "a[2]"]


SCATTER = agent("main", "scatter", "worker: w", reduce="") | agent("w", "oneshot")


@pytest.mark.parametrize(
    ("value", "items"),
    [
        ('["a", "b"]', ["a", "b"]),
        (["a", "b"], ["a", "b"]),
        ("[]", []),
        ("", []),
        ('[{"q": "é"}, 2]', ['{"q": "é"}', "2"]),
        ('Here:\n```json\n["a", "b"]\n```', ["a", "b"]),
        ("only this", ["only this"]),
    ],
)
async def test_scatter_runs_a_worker_for_each_item(scenario, run, value, items):
    ended = await run(SCATTER, main=finish("parallel", value), w=lambda r: f"did {given(r)}")
    assert inputs(scenario, "w") == items
    assert holds(inputs(scenario, "reduce")[0], "the task", *(f"did {item}" for item in items))
    assert (ended.key, ended.output) == ("result", "reduce said")


async def test_scatter_returns_at_once_on_any_other_key(scenario, run):
    ended = await run(SCATTER, main=finish("nothing", "No work."))
    assert (ended.key, ended.output, len(scenario.model.requests)) == ("nothing", "No work.", 1)


async def test_500_items_overlap_within_the_limit(scenario, run):
    under_way, most, full = 0, 0, asyncio.Event()

    async def worker(request):
        nonlocal under_way, most
        under_way += 1
        most = max(most, under_way)
        if most == STEPS_AT_ONCE:
            full.set()
        await full.wait()
        under_way -= 1
        return f"did {given(request)}."

    await run(SCATTER, main=finish("parallel", list(range(500))), w=worker)
    assert most == STEPS_AT_ONCE
    assert holds(inputs(scenario, "reduce")[0], *(f"did {n}." for n in range(500)))


async def test_too_wide_a_fan_out_fails_before_any_worker_starts(scenario, run):
    ended = await run(SCATTER, main=finish("parallel", list(range(2001))))
    assert "the limit is 2,000" in ended.output
    assert len(scenario.model.requests) == 1


async def test_refine_sees_the_draft_and_the_critique(scenario, run):
    ended = await run(agent("main", "critic", draft="", critique=REACT, refine=""), draft="a < b")
    assert inputs(scenario, "critique") == ["a < b"]
    assert holds(inputs(scenario, "refine")[0], "the task", "a < b", "critique said")
    assert (ended.key, ended.output) == ("done", "refine said")


@pytest.mark.parametrize(
    ("front", "verdicts"),
    [
        ("", ["Too long.", "**Done**: fine"]),
        (REACT, [finish("no", "Too long."), finish("DONE", "")]),
    ],
)
async def test_reflexion_acts_again_on_feedback_until_accepted(scenario, run, front, verdicts):
    files = agent("main", "reflexion", act="", reflect=front)
    ended = await run(files, act=["first", "second"], reflect=list(verdicts))
    assert holds(inputs(scenario, "act")[1], "the task", "first", "Too long.")
    assert (ended.key, ended.output) == ("done", "second")


async def test_nothing_reflects_on_the_last_attempt(scenario, run):
    await run(agent("main", "reflexion", act="", reflect=""))
    assert [who(r) for r in scenario.model.requests] == ["act", "reflect"] * 3 + ["act"]


async def test_constitutional_revise_sees_request_response_and_critique(scenario, run):
    ended = await run(agent("main", "constitutional", critique="", revise=""))
    assert holds(inputs(scenario, "revise")[0], "the task", "main said", "critique said")
    assert (ended.key, ended.output) == ("done", "revise said")


async def test_each_claim_is_checked_at_the_same_time(scenario, run):
    both = asyncio.Barrier(2)

    async def check(request):
        await both.wait()
        return f"{given(request)} holds"

    files = agent("main", "chain-of-verification", verify="", check="", revise="")
    ended = await run(files, verify="# Claims\r\nA\r\n\r\n B \n", check=check)
    assert holds(inputs(scenario, "revise")[0], "the task", "main said", "A holds", "B holds")
    assert (ended.key, ended.output) == ("done", "revise said")


PLANNER = agent("main", "plan-execute", execute="", verify="")


async def test_each_step_of_a_plan_sees_the_earlier_results(scenario, run):
    plans = ["no list here", 'As in [1], do ["dig", "plant"] in order.']
    ended = await run(
        PLANNER, main=plans, execute=["x", "dug", "planted"], verify=["More.", "done"]
    )
    assert "More." in inputs(scenario, "main")[1]
    assert "no list here" in inputs(scenario, "execute")[0]
    assert holds(inputs(scenario, "execute")[2], "dug", "plant")
    assert (ended.key, ended.output) == ("done", "### 1. dig\ndug\n\n### 2. plant\nplanted")


async def test_planning_stops_after_three_cycles_and_says_so(scenario, run):
    ended = await run(PLANNER)
    assert len(inputs(scenario, "main")) == 3
    assert (ended.status, "had not accepted" in ended.output) == ("finished", True)


async def test_debaters_see_earlier_rounds_and_the_judge_sees_all(scenario, run):
    files = PAIR | agent("main", "debate", "agents: [a, b]\nrounds: 2\njudge: j")
    files |= agent("j", "react")
    ended = await run(files, a=["a1", "a2"], b=["b1", "b2"], j=finish("a", "A wins."))
    first, second = inputs(scenario, "b")
    assert first == "the task"
    assert holds(second, "the task", "a1", "b1")
    assert "a2" not in second
    assert holds(inputs(scenario, "j")[0], "the task", "a1", "b1", "a2", "b2")
    assert (ended.key, ended.output) == ("a", "A wins.")


async def test_the_judge_sees_every_variant(scenario, run):
    ended = await run(agent("main", "best-of-n", "n: 3", judge=""), main=["v1", REFUSED, "v3"])
    assert holds(inputs(scenario, "judge")[0], "the task", "v1", "No such luck.", "v3")
    assert (ended.key, ended.output) == ("done", "judge said")


async def test_human_resumes_with_the_answer_and_what_was_shown(scenario, run):
    person = Person("the blue one")
    ended = await run(agent("main", "human", resume=""), person, resume=finish("chosen", "Blue."))
    assert person.questions == ["main said"]
    assert holds(inputs(scenario, "resume")[0], "main said", "the blue one")
    assert (ended.key, ended.output) == ("chosen", "Blue.")


async def test_a_question_waits_through_any_number_of_restarts(scenario):
    write(scenario.workspace, agent("main", "human", resume=""))
    scenario.model.otherwise = by_prompt()
    assert (await scenario.when(task())).status == "parked"
    for _ in range(5):
        scenario.clock.advance(days=2)
        assert (await scenario.when_resumed()).status == "parked"
    assert (await scenario.when_resumed(Person("go ahead"))).output == "resume said"
    assert len(scenario.model.requests) == 2


async def test_stopping_a_run_ends_every_branch(scenario, run):
    async def hang(request):
        scenario.app.chats.stop("cli")
        await asyncio.Event().wait()

    assert (await run(PAIR, a=hang, b=hang)).status == "stopped"
    assert {each.status for each in scenario.then(AgentFinished)} == {"stopped"}
