import asyncio

import pytest

from tamago.domain.engine.run_state import RunState
from tamago.domain.tools import CallTool
from tamago.testing import Scenario, calls
from tests.support.audiences import Person


@pytest.fixture
async def asking(tmp_path):
    async with Scenario(tmp_path, approval="ask") as scenario:
        yield scenario
        assert all(verdict.result != "diverged" for verdict in await scenario.replayed())


async def run(scenario, command, person, channel="cli"):
    scenario.model.will(calls("bash", command=command), "Done.")
    return await scenario.when("go", audience=person, channel=channel)


async def test_with_nobody_to_ask_a_command_is_refused_and_the_user_hears_of_yes(asking):
    asking.model.will(calls("bash", command="ls"), ",bash pwd", "I could not.")
    assert "--yes" in (await asking.when("go")).output
    assert asking.shell.commands == []


async def test_the_users_own_command_never_asks(asking):
    await asking.when(",bash ls")
    assert asking.shell.commands == ["ls"]


async def test_once_and_no_hold_for_one_call(asking):
    person = Person("once", "no", "anything else")
    for _ in range(3):
        await run(asking, "ls", person)
    assert asking.shell.commands == ["ls"]
    assert person.questions[0].endswith("\nls")


async def test_a_conversations_grant_ends_at_new_and_stays_in_its_channel(asking):
    person = Person("conversation", "no", "no")
    await run(asking, "first", person)
    await run(asking, "second", person)
    await run(asking, "elsewhere", person, "other")
    await asking.when(",new")
    await run(asking, "third", person)
    assert asking.shell.commands == ["first", "second"]


async def test_always_covers_exactly_that_command(asking):
    person = Person("always", "no")
    await run(asking, "ls", person)
    await asking.when(",new")
    await run(asking, "ls", person)
    await run(asking, "ls; rm x", person)
    assert asking.shell.commands == ["ls", "ls"]


async def test_a_parked_run_holds_no_channel_and_has_no_intent_yet(asking):
    person = Person()
    parked = asyncio.create_task(run(asking, "ls", person))
    await person.asked.wait()
    assert asking.then(CallTool) == []
    assert asking.app.runs.find(asking.run_id).status == "parked"
    assert "Model" in (await asking.when(",status")).output
    person.will_answer("once")
    assert (await parked).output == "Done."


async def test_waiting_through_many_restarts_spends_no_resumes(asking):
    person = Person()
    parked = asyncio.create_task(run(asking, "ls", person))
    for _ in range(6):
        await person.asked.wait()
        await asking.app.runner.close()
        await asyncio.wait([parked])
        person.asked.clear()
        parked = asyncio.create_task(asking.when_resumed(person))
    person.will_answer("once")
    assert (await parked).output == "Done."
    assert (RunState.of(asking.entries).resumes, asking.shell.commands) == (0, ["ls"])
