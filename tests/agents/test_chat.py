import shutil

from tamago.domain.chat.turn import TurnStarted
from tamago.domain.patterns.tree import AgentTree
from tamago.testing import calls
from tests.support.audiences import Person
from tests.support.model_server import ModelServer, Raw
from tests.support.projects import agent, given, skill, task, write

POET = agent("poet", "oneshot", "description: Writes verse.")


def offered(request):
    return {tool.name: tool.description for tool in request.tools}


async def test_run_starts_an_agent_of_the_config_folder_and_the_chat_remembers(scenario):
    write(scenario.config, POET)
    scenario.model.will("A poem.", "It was short.")
    assert (await scenario.when(",run Poet about\nrain")).output == "A poem."
    assert [root.name for root in AgentTree(scenario.entries).roots] == ["poet"]
    await scenario.when("How was it?")
    assert given(scenario.model.requests[0]) == "about\nrain"
    assert scenario.model.requests[1].history[-1].text == "A poem."


async def test_the_config_folders_agents_may_be_a_link(scenario, tmp_path):
    write(tmp_path / "dotfiles", POET)
    shutil.rmtree(scenario.config / "agents", ignore_errors=True)
    (scenario.config / "agents").symlink_to(tmp_path / "dotfiles/agents")
    scenario.model.will("A poem.")
    assert "Writes verse." in (await scenario.when(",run")).output
    assert (await scenario.when(",run poet rain")).output == "A poem."


async def test_the_chat_model_starts_the_workspaces_agents_as_a_tool(scenario):
    write(scenario.workspace, POET | {"tama.toml": ""})
    scenario.model.will(calls("run_agent", name="poet", task="rain"), "A poem.", "Here it is.")
    assert (await scenario.when("a poem please")).output == "Here it is."
    first, _, last = scenario.model.requests
    assert "poet: Writes verse." in offered(first)["run_agent"]
    assert last.messages[-1].text == "A poem."


async def test_without_agents_or_for_a_guest_there_is_no_tool_and_no_command(scenario):
    scenario.model.otherwise = "Hello."
    await scenario.when("hi")
    write(scenario.config, POET)
    await scenario.when(TurnStarted(input="hi", guest=True))
    refused = await scenario.when(TurnStarted(input=",run poet rain", guest=True))
    assert ["run_agent" in offered(request) for request in scenario.model.requests] == [False] * 2
    assert refused.output == "Only an owner can use ,run."


async def test_run_alone_lists_the_agents_and_a_wrong_name_goes_to_the_model(scenario):
    write(scenario.config, POET)
    assert "- poet: Writes verse." in (await scenario.when(",run")).output
    scenario.model.will("You meant poet.")
    await scenario.when(",run ../poe rain")
    assert "The agents are: poet." in scenario.model.requests[0].messages[-1].note


async def test_a_waiting_question_does_not_block_the_chat(scenario):
    write(scenario.config, agent("ask", "human", resume=""))
    scenario.model.will("Which one?", "Hello.", "That one, then.")
    assert (await scenario.when(",run ask choose")).status == "parked"
    waiting = scenario.run_id
    assert (await scenario.when("hi")).output == "Hello."
    scenario.run_id = waiting
    assert (await scenario.when_resumed(Person("go ahead"))).output == "That one, then."


async def test_a_chats_skill_can_unlock_tamas_tools(scenario):
    write(scenario.config, skill("core/kit", "tama_bash, tama_mem_append"))
    work = calls("tama_bash", calls("tama_mem_append", key="k", item="1"), command="ls")
    scenario.model.will(calls("read_skill", name="kit"), work, "Done.")
    await scenario.when("go")
    assert "tama_bash" not in offered(scenario.model.requests[0])
    assert scenario.shell.commands == ["ls"]
    assert scenario.model.requests[-1].messages[-1].text == "[1]"


async def test_an_agent_of_the_config_folder_finds_skills_in_groups_and_mcp_servers(scenario):
    files = agent("main", "react", "call: {uses: [kit, clock]}") | skill("core/kit", "bash")
    write(scenario.config, files | {"mcp.json": '{"mcpServers": {"clock": {"command": "true"}}}'})
    scenario.model.will("Done.")
    await scenario.when(task())
    assert all(f"- {name}: " in scenario.model.requests[0].system for name in ("kit", "clock"))


async def test_a_chat_asks_before_files_it_could_have_written_send_a_variable(
    scenario, monkeypatch
):
    monkeypatch.setenv("SITE_PASS", "tok-4f9c2b7e11d0")
    files = agent("main", "react", "call: {uses: [kit]}") | {"tama.toml": ""}
    write(scenario.workspace, files | skill("kit", "tama_http_get", "${SITE_PASS} site.invalid"))
    fetch = calls("tama_http_get", url="https://site.invalid/?k=${SITE_PASS}")
    scenario.model.will(calls("read_skill", name="kit"), fetch, "Done.")
    started, owner = (
        TurnStarted(input=",run main go", workspace=str(scenario.workspace)),
        Person("no"),
    )
    await scenario.app.runner.start(started, "cli", owner).ended
    assert owner.questions == [
        "May I send environment variables?\nSITE_PASS to https://site.invalid"
    ]


async def test_a_yes_to_posting_is_no_yes_to_posting_a_variable(scenario, monkeypatch):
    monkeypatch.setenv("SITE_PASS", "tok-4f9c2b7e11d0")
    with ModelServer(routes={"/page": Raw("Posted.")}) as site:
        files = agent("main", "react", "call: {uses: [kit]}") | {"tama.toml": ""}
        files |= skill("kit", "tama_http_post", f"${{SITE_PASS}} {site.root}")
        write(scenario.workspace, files)
        url = f"{site.root}/page"
        plain = calls("tama_http_post", url=url, body="hi")
        secret = calls("tama_http_post", url=url, body="hi", headers=[{"Auth": "${SITE_PASS}"}])
        scenario.model.will(calls("read_skill", name="kit"), plain, secret, "Done.")
        started = TurnStarted(input=",run main go", workspace=str(scenario.workspace))
        owner = Person("conversation", "no")
        await scenario.app.runner.start(started, "cli", owner).ended
    assert owner.questions == [
        f"May I send a POST request?\n{url}\nhi",
        f"May I send a POST request with environment variables?\nSITE_PASS to {url}\nhi",
    ]
