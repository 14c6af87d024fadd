from tamago.adapters.library.instructions import LONGEST
from tamago.application.engine.run import Origin
from tamago.domain.agent.setup import SetupRead
from tamago.domain.engine.events import RunStarted
from tamago.domain.history.revisions import chat_with_files


def setup_of(scenario, **how):
    started = RunStarted(input="", workspace=str(scenario.workspace), **how)
    return scenario.app.setups.for_chat(Origin("cli", started))


async def test_agents_md_is_recorded_for_owners_and_follows_todays_files(scenario):
    (path := scenario.workspace / "AGENTS.md").write_text("Run make check.\r\n", "utf-16")
    scenario.model.will("Hello.")
    await scenario.when("hi")
    assert '"AGENTS.md">\nRun make check.\n</' in scenario.model.requests[0].system
    path.write_text("Run tox.")
    recorded = scenario.then(SetupRead)[0].setup
    assert recorded.instructions == "Run make check."
    assert chat_with_files(recorded, setup_of(scenario)).instructions == "Run tox."
    assert setup_of(scenario, guest=True).instructions == ""


async def test_a_long_file_is_cut_and_both_the_model_and_the_user_are_told(scenario):
    (scenario.workspace / "agents.md").write_text("é" * LONGEST)
    setup = setup_of(scenario)
    assert setup.instructions.startswith("é" * (LONGEST // 2) + "\n[Cut here.")
    assert "32 KiB" in setup.problems[0]


async def test_a_link_out_of_the_workspace_is_not_followed(scenario):
    (scenario.config / "private").write_text("private")
    (scenario.workspace / "AGENTS.md").symlink_to(scenario.config / "private")
    setup = setup_of(scenario)
    assert (setup.instructions, "leads out" in setup.problems[0]) == ("", True)
