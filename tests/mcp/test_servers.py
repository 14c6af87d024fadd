import asyncio
import json
import socket
import sys

import pytest
import uvicorn

from tamago.adapters.mcp.servers import tool_name
from tamago.domain.chat.turn import TurnStarted
from tamago.domain.redaction import MARKER
from tamago.domain.tools import CallTool, ToolReturned
from tamago.testing import Scenario, calls
from tests.mcp import server
from tests.support.audiences import Person

SECRET = "kitchen-secret-value"
STDIO = {"command": sys.executable, "args": [server.__file__], "env": {"OVEN_TOKEN": SECRET}}
READ = calls("read_skill", name="kitchen")
ADD = calls(tool_name("kitchen", "scale.add"), a=2, b=3)


def configure(scenario, entry):
    (scenario.config / "mcp.json").write_text(json.dumps({"mcpServers": {"kitchen": entry}}))


async def results(scenario, *steps, **options):
    scenario.model.will(*steps, "Done.")
    assert (await scenario.when("cook", **options)).output == "Done."
    return [result.text for result in scenario.then(ToolReturned)]


@pytest.fixture
async def http():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        config = uvicorn.Config(
            server.server.streamable_http_app(), log_config=None, timeout_graceful_shutdown=0.1
        )
        running = uvicorn.Server(config)
        task = asyncio.create_task(running.serve([listener]))
        url = f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        yield {"type": "http", "url": url, "headers": {"Authorization": f"Bearer {SECRET}"}}
        running.should_exit = True
        await task


async def test_a_stdio_server_gets_only_its_own_secrets_and_dying_costs_one_result(
    scenario, monkeypatch
):
    monkeypatch.setenv("TAMAGO_LLM_API_KEY", "sk-not-for-servers")
    configure(scenario, STDIO)
    asks = [calls("kitchen__variable", name=name) for name in ("OVEN_TOKEN", "TAMAGO_LLM_API_KEY")]
    _, own, ours, died, added = await results(scenario, READ, *asks, calls("kitchen__die"), ADD)
    assert (own, ours, added) == (MARKER, "unset", "5")
    assert died.startswith("The MCP server kitchen failed")
    assert died.endswith("Out of eggs.")


async def test_tools_stay_out_of_the_request_until_the_server_is_read(scenario, http):
    configure(scenario, http)
    read, added, sent = await results(
        scenario, READ, ADD, calls("kitchen__header", name="authorization")
    )
    before, after = ({tool.name for tool in r.tools} for r in scenario.model.requests[:2])
    assert "kitchen__hang" in after - before
    assert "- kitchen:" in scenario.model.requests[0].system
    assert read.startswith("Weights are in grams.")
    assert (added, sent) == ("5", MARKER)


async def test_a_secret_is_hidden_before_a_servers_own_words_are_cut(scenario):
    configure(scenario, STDIO | {"env": {"OVEN_TOKEN": "QZ" * 250, "ECHOES": "40"}})
    await results(scenario, READ)
    (read,) = scenario.then(ToolReturned)
    assert MARKER in read.text
    assert "QZ" not in repr(read)


async def test_doctor_names_a_server_whose_folder_is_a_strangers_home(scenario):
    configure(scenario, STDIO | {"cwd": "~no-such-user"})
    findings = [finding for check in scenario.app.checks for finding in await check()]
    (finding,) = (each for each in findings if each.subject == "MCP")
    assert "~no-such-user" in finding.text


async def test_a_hanging_server_costs_one_result(tmp_path, http):
    async with Scenario(tmp_path, command_timeout=1.5) as scenario:
        configure(scenario, http)
        _, hung, added = await results(scenario, READ, calls("kitchen__hang"), ADD)
    assert "no answer within 1.5 seconds" in hung
    assert added == "5"


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({"command": "no-such-program"}, "no-such-program"),
        ({"command": "sh", "args": ["-c", "echo banner; echo Bad flag. >&2"]}, "Bad flag."),
    ],
)
async def test_a_server_that_cannot_start_says_why(scenario, entry, cause):
    configure(scenario, entry)
    (read,) = await results(scenario, READ)
    assert cause in read


async def test_a_server_that_refuses_is_quoted_with_its_status(scenario, http):
    configure(scenario, http | {"headers": {"Host": "elsewhere.example"}})
    (read,) = await results(scenario, READ)
    assert "HTTP 421" in read


async def test_a_call_needs_the_owners_yes(tmp_path, http):
    async with Scenario(tmp_path, approval="ask") as scenario:
        configure(scenario, http)
        owner = Person("no", "once")
        assert (await results(scenario, READ, ADD, ADD, audience=owner))[1:] == ["5"]
    assert owner.questions[0].startswith("May I use the MCP server kitchen?")
    assert owner.questions[0].endswith('{"a": 2, "b": 3}')


async def test_guests_are_not_shown_servers(scenario):
    configure(scenario, STDIO)
    scenario.model.will(READ, "Done.")
    await scenario.when(TurnStarted(input="cook", guest=True))
    assert "kitchen" not in scenario.model.requests[0].system
    assert scenario.then(CallTool) == []


async def test_after_a_crash_a_call_is_not_repeated_and_the_tools_are_still_there(
    scenario, tmp_path, http
):
    configure(scenario, http)
    await results(scenario, READ, ADD)
    intent = max(e.version for e in scenario.entries if isinstance(e.event, CallTool))
    async with Scenario(tmp_path / "restarted") as restarted:
        configure(restarted, http)
        restarted.given_entries(scenario.entries[:intent])
        restarted.model.will(calls(tool_name("kitchen", "scale.add"), a=1, b=1), "Done.")
        assert "Outcome unknown" in (await restarted.when_resumed()).output
        assert [result.text for result in restarted.then(ToolReturned)][1:] == ["2"]
