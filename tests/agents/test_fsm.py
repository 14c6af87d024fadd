from tamago.domain.patterns.events import StateChanged
from tamago.domain.patterns.tree import AgentTree
from tamago.projections.agents import Agents
from tests.support.audiences import Person
from tests.support.projects import (
    agent,
    by_prompt,
    finish,
    given,
    keys_offered,
    task,
    write,
)


def machine(name, initial, states):
    lines = "".join(f"\n  {line}" for line in states)
    return agent(name, "fsm", f"initial: {initial}\nstates:{lines}")


AGENTS = agent("a", "react") | agent("b", "react")


async def test_keys_route_as_words_in_any_case_and_values_pass_along(scenario):
    states = ["a: [no: a, on: a, 1: a, Yes: b]", "b:"]
    write(scenario.workspace, machine("main", "a", states) | AGENTS)
    scenario.model.will(*(finish(key, f"by {key}") for key in ("NO", "on", "1", "yes", "end")))
    ended = await scenario.when(task())
    assert [given(r) for r in scenario.model.requests[1:]] == ["by NO", "by on", "by 1", "by yes"]
    assert (ended.key, ended.output) == ("end", "by end")
    assert scenario.then(StateChanged)[-1] == StateChanged(source="a", key="yes", target="b")


async def test_an_exact_key_beats_the_star_wherever_that_stands(scenario):
    write(scenario.workspace, machine("main", "a", ['a: ["*": a, stop: ~]']) | AGENTS)
    scenario.model.will("plain text", finish("stop", "over"))
    assert (await scenario.when(task())).output == "over"
    assert keys_offered(scenario.model.requests[0]) is None


async def test_a_wrong_key_or_plain_text_goes_back_to_the_model(scenario):
    write(scenario.workspace, machine("main", "a", ["a: [good: end, bad: a]", "end:"]) | AGENTS)
    scenario.model.will(finish("fine", "x"), "It is good.", finish("good", "y"))
    ended = await scenario.when(task())
    assert keys_offered(scenario.model.requests[0]) == ["good", "bad"]
    assert all("good, bad" in request.messages[-1].text for request in scenario.model.requests[1:])
    assert (ended.key, ended.output) == ("good", "y")


async def test_an_inner_machines_last_agent_is_offered_the_outer_keys(scenario):
    files = machine("main", "inner", ["inner: [ship: b, redo: inner]", "b:"]) | AGENTS
    write(scenario.workspace, files | machine("inner", "a", ["a: end", "end:"]))
    scenario.model.will(finish("redo", "1"), finish("ship", "2"), "shipped")
    assert (await scenario.when(task())).output == "shipped"
    assert keys_offered(scenario.model.requests[0]) == ["ship", "redo"]


async def test_a_key_that_no_model_chose_and_no_route_takes_names_state_and_key(scenario):
    write(scenario.workspace, machine("main", "a", ["a: [good: ~]"]) | agent("a", "oneshot"))
    scenario.model.will("text")
    ended = await scenario.when(task())
    assert "the state a finished with the key 'result', but only routes good" in ended.output


async def test_a_machine_stops_after_fifty_steps(scenario):
    write(scenario.workspace, machine("main", "a", ["a: [again: a, stop: ~]"]) | AGENTS)
    scenario.model.otherwise = finish("again", "x")
    assert (await scenario.when(task())).status == "failed"
    assert len(scenario.model.requests) == 50


async def test_the_projection_has_the_current_state_and_the_tree(scenario):
    files = machine("main", "a", ["a: inner", "inner: end", "end:"]) | AGENTS
    write(
        scenario.workspace, files | machine("inner", "h", ["h:"]) | agent("h", "human", resume="")
    )
    scenario.model.otherwise = by_prompt()
    agents = Agents(scenario.app.database)
    await scenario.when(task())
    assert agents.state(scenario.run_id) == "inner/h"
    assert [(row.place, row.status) for row in agents.tree(scenario.run_id)] == [
        ("main", "running"),
        ("main/1:a", "finished"),
        ("main/2:inner", "running"),
        ("main/2:inner/1:h", "running"),
        ("main/2:inner/1:h/prepare", "finished"),
    ]
    await scenario.when_resumed(Person("go ahead"))
    live = agents.tree(scenario.run_id)
    (root,) = AgentTree(scenario.entries).roots
    assert agents.state(scenario.run_id) == root.state == "end"
    assert [(n.place, n.key) for _, n in root.walk()] == [(row.place, row.key) for row in live]
    scenario.app.database.rebuild()
    assert agents.tree(scenario.run_id) == live
