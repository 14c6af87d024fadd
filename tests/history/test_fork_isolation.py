"""A fork has the original's memory as it was, and none of anyone's grants."""

import pytest

from tamago.domain.history.describing import request_text
from tamago.domain.tools import ToolReturned
from tamago.testing import Scenario, calls
from tamago.wiring.history import forgetting_runs
from tests.history.test_fork import forked, two_commands
from tests.support.audiences import Person


async def run_of(scenario, text, *replies):
    scenario.model.will(*replies)
    await scenario.when(text)
    return scenario.entries


async def test_a_forks_search_finds_the_originals_past_and_nothing_else(scenario):
    search = calls("search_memory", query="cat")
    await run_of(scenario, "My cat is Miso.", "Noted.")
    origin = await run_of(scenario, "Look it up.", search, "The cat, found.")
    await scenario.when(",undo")
    await scenario.when(",undo")
    await run_of(scenario, "My next cat is Tofu.", "Noted.")
    for text in ("My cat is Forky.", "Again.", "And again."):
        scenario.model.will(search, "A cat.")
        await forked(scenario, origin, "model[1]", text=text)
        assert scenario.then(ToolReturned)[0].text == "[2030-01-07] My cat is Miso.\n→ Noted."
        origin = scenario.entries if text == "Again." else origin


async def test_a_fork_of_a_command_has_the_window_and_the_facts_of_its_time(scenario):
    await scenario.when(",remember I like tea")
    await run_of(scenario, "My cat is Miso.", "Noted.")
    origin = await run_of(scenario, ",help")
    await scenario.when(",facts drop 1")
    await scenario.when(",remember I like rum")
    for text in ("First fork", "Second fork"):
        scenario.model.will(calls("remember", fact="I like forks"), "Kept.")
        await forked(scenario, origin, "1", text=text)
        assert scenario.then(ToolReturned)[0].text.startswith("I will remember")
    sent = request_text(scenario.model.requests[-2])
    assert [
        word for word in ("like tea", "Miso", "like rum", "like forks", "First") if word in sent
    ] == [
        "like tea",
        "Miso",
    ]


async def test_forget_reaches_what_a_fork_found(scenario):
    secret = (await run_of(scenario, "My pin is zq4711.", "Noted."))[0].stream
    origin = await run_of(scenario, ",new")
    await forked(scenario, origin, "1", text=",search pin")
    assert "zq4711" in repr(scenario.entries)
    forgetting_runs(scenario.app, [secret]).erase()
    assert "zq4711" not in repr(scenario.entries)
    assert "Nothing" in (await forked(scenario, origin, "1", text=",search pin")).output


async def test_a_fork_cannot_undo_another_runs_turn(scenario):
    origin = await run_of(scenario, "Hello", "Hi.")
    scenario.model.will("Hi again.")
    await forked(scenario, origin, "model[1]")
    assert "cannot take back" in (await forked(scenario, origin, "1", text=",undo")).output


@pytest.mark.parametrize("yes", ["conversation", "always"])
async def test_a_yes_does_not_pass_to_a_fork_even_in_another_workspace(tmp_path, yes):
    async with Scenario(tmp_path, approval="ask") as first:
        first.model.will(calls("bash", command="make"), "Made.")
        await first.when("work", audience=Person(yes))
        origin = first.entries
    (other := tmp_path / "other").mkdir()
    async with Scenario(tmp_path, approval="ask", workspace=other) as second:
        second.model.will(calls("bash", command="make"), "Declined.")
        await forked(second, origin, "model[2]", person := Person("no"))
        assert (len(person.questions), second.shell.commands) == (1, [])


async def test_a_yes_in_a_fork_covers_that_fork_and_no_other(tmp_path):
    async with Scenario(tmp_path, approval="ask") as scenario:
        origin = await run_of(scenario, "work", "No.")
        scenario.model.otherwise = two_commands
        for _ in range(2):
            await forked(scenario, origin, "model[1]", person := Person("conversation"))
            assert len(person.questions) == 1
        assert len(scenario.shell.commands) == 4
