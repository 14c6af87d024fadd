import json

import pytest

from tamago.application.engine.runner import NOBODY
from tamago.domain.agent.model import AskModel
from tamago.domain.chat.turn import TurnStarted
from tamago.domain.engine.events import RunStarted
from tamago.domain.errors import TamagoError, UsageError
from tamago.domain.history.describing import request_text
from tamago.domain.history.steps import steps_of
from tamago.domain.workspace_copies import original_of
from tamago.testing import Scenario, calls
from tamago.wiring.agents import task_for
from tamago.wiring.history import forks
from tests.history.helpers import project, skill
from tests.support.audiences import Person
from tests.support.model_server import ModelServer
from tests.support.projects import EXAMPLES, obliging


async def forked(scenario, entries, at, audience=NOBODY, yes=False, **changes):
    running = (await forks(scenario.app, yes=yes).fork(entries, at, **changes))(audience)
    scenario.run_id = running.run.id
    return await running.ended


def two_commands(request):
    done = sum(message.role == "tool" for message in request.messages)
    return calls("bash", command=f"step {done + 1}") if done < 2 else "Done."


@pytest.fixture
async def origin(scenario):
    scenario.model.will("Noted.")
    await scenario.when("My cat is Miso.")
    scenario.model.otherwise = two_commands
    await scenario.when(TurnStarted(input="work", deliver=True))
    scenario.shell.commands.clear()
    return scenario.entries


@pytest.fixture
async def asking(tmp_path):
    async with Scenario(tmp_path / "asking", approval="ask") as opened:
        opened.model.otherwise = two_commands
        yield opened
        assert {verdict.result for verdict in await opened.replayed()} == {"identical"}


async def test_a_fork_at_any_step_repeats_only_what_comes_from_there(scenario, origin):
    steps = steps_of(origin)
    for step in steps:
        scenario.shell.commands.clear()
        assert (await forked(scenario, origin, str(step.number))).output == "Done."
        later = [each for each in steps[step.number - 1 :] if "tool" in each.address]
        assert len(scenario.shell.commands) == len(later)
        assert "My cat is Miso." in request_text(scenario.model.requests[-1])


async def test_the_origin_and_its_chat_are_untouched(scenario, origin):
    scenario.model.will("Only the fork says this.")
    await forked(scenario, origin, "model[3]", text="fork input")
    assert scenario.entries[0].channel == "fork/cli"
    assert not scenario.then(RunStarted)[0].deliver
    assert scenario.app.log.stream(origin[0].stream) == origin
    await scenario.when("fork input says")
    assert "Only the fork" not in request_text(scenario.model.requests[-1])


async def test_another_model_input_and_skill_reach_the_next_request(scenario, origin):
    skill(scenario.config, "Brew for five minutes.")
    await forked(scenario, origin, "model[3]")
    assert "Brew" not in scenario.model.requests[-1].system
    await forked(scenario, origin, "model[3]", model="ollama:x", text="rest", current=True)
    request = scenario.model.requests[-1]
    assert (request.model.name, request.messages[1].text) == ("ollama:x", "rest")
    assert "Brew for five minutes." in request.system
    assert scenario.shell.commands == []


async def test_a_fork_can_be_forked(scenario, origin):
    await forked(scenario, origin, "model[2]", text="other")
    await forked(scenario, scenario.entries, "model[3]")
    assert scenario.entries[0].channel == "fork/cli"
    assert scenario.model.requests[-1].messages[1].text == "other"
    assert scenario.shell.commands == ["step 2"]


async def test_a_change_that_leaves_the_record_is_refused(scenario, origin):
    with pytest.raises(UsageError, match=r"does not take its step 3, model\[1\]"):
        await forks(scenario.app).fork(origin, "model[2]", text=",bash other")


async def test_a_run_recorded_without_approvals_asks_for_new_calls_only(origin, asking):
    person = Person("once")
    await forked(asking, origin, "model[2]/call[1]/tool[1]", person)
    assert person.questions == ["May I run a command?\nstep 2"]
    assert asking.shell.commands == ["step 2"]
    assert original_of(asking.then(RunStarted)[0].workspace) == origin[0].event.workspace


async def test_the_origins_yes_does_not_cover_the_forks_call(asking):
    await asking.when("work", audience=Person("once", "once"))
    await forked(asking, asking.entries, "model[2]/call[1]/tool[1]", Person("no"))
    assert asking.shell.commands == ["step 1", "step 2"]


async def test_a_refused_call_stays_refused_unless_the_fork_is_at_it(asking):
    await asking.when("work", audience=Person("no", "once"))
    origin, asking.shell.commands = asking.entries, []
    await forked(asking, origin, "model[2]", yes=True)
    assert asking.shell.commands == ["step 2"]
    assert "declined" in request_text(asking.model.requests[-1])
    await forked(asking, origin, "model[1]/call[1]/ask[1]", yes=True)
    assert asking.shell.commands == ["step 2", "step 1", "step 2"]


async def test_facts_outside_steps_are_not_copied(scenario):
    scenario.model.will(calls("remember", fact="Likes tea."), "Kept.", "Kept again.")
    await scenario.when("remember it")
    assert "fact.kept/1" in [entry.event.topic for entry in scenario.entries]
    await forked(scenario, scenario.entries, "model[2]")
    assert "fact.kept/1" not in [entry.event.topic for entry in scenario.entries]


async def test_an_agent_graph_goes_on_from_a_later_agent(scenario):
    project(scenario.workspace)
    scenario.model.will("Rough.", "Smooth.", "Smoother.")
    started, channel = task_for(scenario.app, "a poem")
    await scenario.when(started, channel=channel)
    origin = scenario.entries
    at = [step.address for step in steps_of(origin) if step.address.endswith("model[1]")][-1]
    assert (await forked(scenario, origin, at, model="ollama:x")).output == "Smoother."
    request = scenario.model.requests[-1]
    assert (request.model.name, request.messages[-1].text) == ("ollama:x", "Rough.")
    with pytest.raises(UsageError, match="holds the run's input"):
        await forks(scenario.app).fork(origin, at, text="a song")


@pytest.mark.parametrize(
    "manifest", sorted(EXAMPLES.glob("*/tama.toml")), ids=lambda p: p.parent.name
)
async def test_every_pattern_forks_with_its_earlier_answers_reused(scenario, manifest):
    scenario.model.otherwise = obliging
    started, channel = task_for(scenario.app, "the task", project=manifest.parent)
    person = Person(*["go on"] * 50)
    ended = await scenario.app.runner.start(started, channel, person).ended
    origin = scenario.app.log.stream(scenario.app.runs.find("last").id)
    asked = [step for step in steps_of(origin) if isinstance(step.intent, AskModel)]
    for reused, step in list(enumerate(asked))[1::3]:
        scenario.model.requests.clear()
        assert await forked(scenario, origin, step.address, person, model="ollama:x") == ended
        assert [r.model.name for r in scenario.model.requests] == ["ollama:x"] * (
            len(asked) - reused
        )


async def test_a_task_runs_again_in_its_own_project(scenario, tmp_path):
    project(tmp_path / "poems", draft="Write a poem.")
    project(scenario.workspace, draft="Write an invoice.")
    scenario.model.otherwise = "Fine."
    started, channel = task_for(scenario.app, "go", project=tmp_path / "poems")
    running = scenario.app.runner.start(started, channel)
    await running.ended
    await (await forks(scenario.app).retry(running.run.entries))(NOBODY).ended
    assert "Write a poem." in request_text(scenario.model.requests[2])


async def test_a_retry_takes_this_processs_approval_and_spares_a_remote_chat(origin, asking):
    running = (await forks(asking.app).retry(origin))(NOBODY)
    assert "--yes" in (await running.ended).output
    assert (running.run.channel, asking.shell.commands) == ("fork/cli", [])


async def test_a_run_with_a_programs_own_tools_cannot_run_again(scenario):
    stream = await scenario.given(TurnStarted(input="hi", functions=("add",)))
    with pytest.raises(TamagoError, match="has its tools: add"):
        await forks(scenario.app).retry(scenario.app.log.stream(stream))


def test_fork_and_retry_from_the_command_line(desk):
    run = desk.turn("hi", "Hello.")
    with ModelServer("Forked.", "Retried.") as server:
        options = ("--at", 3, "--model", "openai:other", "--input", "hey")
        assert desk("fork", run, *options, env=server.env) == "Forked.\n"
        assert desk("runs", "retry", run, env=server.env) == "Retried.\n"
        assert "provider" in desk("fork", run, "--at", 3, "--model", "nope:x", status=2)
    assert [seen.user for seen in server.requests] == ["hey", "hi"]
    assert server.requests[0].body["model"] == "other"
    assert [row["channel"] for row in json.loads(desk("runs", "--json"))] == [
        "cli",
        "fork/cli",
        "cli",
    ]
    assert desk("replay", "--all") == "3 runs replayed, 0 diverged\n"


async def test_a_model_that_would_not_be_asked_is_refused(scenario):
    scenario.model.will("Hello.")
    await scenario.when("hi")
    with pytest.raises(UsageError, match="No model is asked"):
        await forks(scenario.app).fork(scenario.entries, "memory[1]", model="openai:other")
