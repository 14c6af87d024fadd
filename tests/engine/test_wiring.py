"""Features work whatever the order in which they are installed, and scan files off the loop."""

import json
import threading

from tamago.adapters.library.watching import Watched
from tamago.bootstrap import FEATURES, open_app
from tamago.domain.chat.turn import TurnStarted
from tamago.domain.messages import Usage
from tamago.settings import Settings
from tamago.testing import Scenario, ScriptedModel, says


async def test_the_budget_and_the_setup_hold_with_the_features_in_reverse(tmp_path):
    config = tmp_path / "config"
    (skill := config / "skills/core/notes").mkdir(parents=True)
    header = "name: notes\ndescription: Notes.\ntools: [tama_files_read]"
    (skill / "SKILL.md").write_text(f"---\n{header}\n---\nRead them.")
    (config / "mcp.json").write_text(json.dumps({"mcpServers": {"notes": {"command": "true"}}}))
    settings = Settings.load(workspace=tmp_path, llm_model="openai:gpt-4o", daily_budget_usd=1)
    model = ScriptedModel(otherwise=says("Dear.").but(usage=Usage(input=10**7, output=1)))
    async with open_app(settings, provider=model, features=FEATURES[::-1]) as app:
        turns = [app.runner.start(app.here(TurnStarted(input="Hi")), "cli") for _ in range(2)]
        assert [(await turn.ended).key for turn in turns] == ["", "budget"]
        setup = app.setups.for_chat(turns[0].run.origin)
    assert setup.tool("tama_files_read")
    assert any("a skill has that name" in problem for problem in setup.problems)


async def test_spending_under_a_clock_that_ran_ahead_is_not_todays(tmp_path):
    async with Scenario(tmp_path, llm_model="openai:gpt-4o", daily_budget_usd=1) as scenario:
        scenario.model.otherwise = says("Dear.").but(usage=Usage(input=10**7, output=1))
        scenario.clock.advance(days=365)
        await scenario.when("Hi")
        scenario.clock.advance(days=-365)
        assert (await scenario.when(",usage")).output.startswith("Today: $0")
        assert (await scenario.when("Hi")).output == "Dear."


async def test_a_setup_stage_that_scans_leaves_the_event_loop_free(scenario):
    threads, watched = [], Watched()

    def stage(setup, origin):
        watched.get(len(threads), lambda paths: threads.append(threading.current_thread()))
        return setup

    scenario.app.setups.stages.insert(0, stage)
    for _ in range(3):
        await scenario.when(",help")
    assert len(threads) == 3
    assert threading.current_thread() not in threads
