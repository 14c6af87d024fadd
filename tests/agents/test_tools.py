import json

import pytest

from tamago.domain.patterns.variables import names_origin, origin_of
from tamago.testing import calls
from tests.support.audiences import Person
from tests.support.model_server import ModelServer, Raw
from tests.support.projects import agent, skill, task, write

READ = calls("read_skill", name="kit")
TOKEN = "tok-4f9c2b7e11d0"


@pytest.fixture
def use(scenario):
    async def use(tools, *made, body="How to.", front=""):
        """What an agent that has read the skill gets for these calls."""
        files = agent("main", "react", f"call: {{uses: [kit]}}\n{front}") | skill(
            "kit", tools, body
        )
        write(scenario.workspace, files)
        scenario.model.will(READ, *made, "Done.")
        assert (await scenario.when(task())).output == "Done."
        return [m.text for m in scenario.model.requests[-1].messages if m.role == "tool"][2:]

    return use


@pytest.fixture
def site():
    with ModelServer(routes={"/page": Raw(f"You sent {TOKEN}.")}) as server:
        yield server


async def test_a_skills_text_and_tools_stay_out_until_it_is_read(scenario):
    files = agent("main", "react", "call: {uses: [kit]}") | skill("kit", "tama_bash", "The method.")
    write(scenario.workspace, files | skill("other", "bash"))
    ls = calls("tama_bash", command="ls")
    scenario.model.will(ls, calls("read_skill", name="other"), READ, ls, "Done.")
    await scenario.when(task())
    first, locked, unknown, unlocked, _ = scenario.model.requests
    assert "kit: About kit." in first.system
    assert "The method." not in first.system
    assert "locked" in locked.messages[-1].text
    assert unknown.tools == first.tools
    assert unlocked.messages[-1].text.startswith("The method.")
    assert unlocked.tools[-1].name == "tama_bash"
    assert scenario.shell.commands == ["ls"]


async def test_file_tools_work_under_tamas_names(scenario, use):
    made = calls("tama_files_write", path="out.md", content="é"), calls("read_file", path="out.md")
    assert (await use("tama_files_write, read_file", *made))[1] == "é"


async def test_a_command_needs_approval_and_the_user_hears_when_nobody_could_give_it(scenario):
    write(
        scenario.workspace,
        agent("main", "react", "call: {uses: [kit]}") | skill("kit", "bash"),
    )
    for audience, commands in ((Person(None), []), (Person("once"), ["ls"])):
        scenario.model.will(READ, calls("bash", command="ls"), "Done.")
        started = task(workspace=str(scenario.workspace), approval="ask")
        ended = await scenario.app.runner.start(started, "cli", audience).ended
        assert (scenario.shell.commands, "--yes" in ended.output) == (commands, not commands)


async def test_shared_memory_sets_gets_and_builds_arrays(use):
    get = calls("tama_mem_get", key="k")
    results = await use(
        "tama_mem_get, tama_mem_set, tama_mem_append",
        get,
        calls("tama_mem_set", key="k", value="x" * 40_000),
        get,
        calls("tama_mem_set", key="k", value="first"),
        calls("tama_mem_append", key="k", item='{"a": 1}'),
        calls("tama_mem_append", key="k", item="NaN"),
        calls("tama_mem_append", key="k"),
        get,
    )
    assert results[0] == "[no value stored for key 'k']"
    assert results[2] == "x" * 40_000
    assert results[6] == "Error: tama_mem_append needs key and item."
    assert json.loads(results[7]) == ["first", {"a": 1}, "NaN"]


async def test_shared_memory_belongs_to_one_run(use):
    await use("tama_mem_set", calls("tama_mem_set", key="k", value="v"))
    assert await use("tama_mem_get", calls("tama_mem_get", key="k")) != ["v"]


def fetch(url, value="${SITE_PASS}", **more):
    headers = [{"X-Auth": value}, {"Host": "elsewhere.invalid"}]
    return calls("tama_http_get", url=f"{url}/page", headers=headers, **more)


async def test_a_named_variable_reaches_a_named_host_unseen(scenario, use, site, monkeypatch):
    monkeypatch.setenv("SITE_PASS", TOKEN)
    body = f"Send ${{SITE_PASS}} to {site.root}/page."
    post = calls("tama_http_post", url=f"{site.root}/page", body={"a": 1})
    made = fetch(site.root, "$$5 ${SITE_PASS}")
    assert await use("tama_http_get", made, body=body) == ["You sent ${SITE_PASS}."]
    assert site.others[0].headers["x-auth"] == f"$5 {TOKEN}"
    assert site.others[0].headers["host"] in site.root
    assert TOKEN not in repr(scenario.entries)
    await use("tama_http_post", post, body=body)
    assert site.others[1].raw == b'{"a": 1}'


async def test_a_variable_is_hidden_however_the_server_spells_it(use, monkeypatch):
    monkeypatch.setenv("SITE_PASS", "a b/c")
    with ModelServer(routes={"/page": Raw(r"a+b%2Fc a b\/c")}) as site:
        echoed = await use("tama_http_get", fetch(site.root), body=f"${{SITE_PASS}} {site.root}")
    assert echoed == ["${SITE_PASS} ${SITE_PASS}"]


async def test_an_agents_env_names_variables_too(use, site, monkeypatch):
    monkeypatch.setenv("SITE_PASS", TOKEN)
    await use("tama_http_get", fetch(site.root), body=site.root, front="env: [SITE_PASS]")
    assert site.others[0].headers["x-auth"] == TOKEN


async def test_nothing_is_sent_with_a_variable_or_host_the_files_do_not_name(
    use, site, monkeypatch
):
    for name in ("SITE_PASS", "UNNAMED", "OPENAI_API_KEY"):
        monkeypatch.setenv(name, TOKEN + name)
    with ModelServer() as other:
        results = await use(
            "tama_http_get",
            fetch(site.root, "${UNNAMED}"),
            fetch(site.root, "${OPENAI_API_KEY}"),
            fetch(other.root),
            fetch(other.root, "plain", named=True),
            body=f"${{SITE_PASS}} and ${{OPENAI_API_KEY}} are for {site.root}",
        )
    assert [result.partition(":")[0] for result in results] == ["Refused"] * 4
    assert site.others == other.others == []


@pytest.mark.parametrize(
    ("url", "named"),
    [
        ("https://api.example.com/v1?q=1", True),
        ("HTTPS://API.example.com:443", True),
        ("https://bare.example.org/x", True),
        ("${BASE}/search", True),
        ("http://api.example.com/", False),
        ("https://api.example.com:8443/", False),
        ("https://api.example.com.other.example/", False),
        ("https://api.example.com@other.example/", False),
        ("https://example.org/", False),
        ("https://inner.example.net/", False),
        ("https://${BASE}/", False),
        ("${BASE}.other.example/", False),
    ],
)
def test_a_host_is_named_only_by_its_exact_origin(url, named):
    text = "Use https://api.example.com/https://inner.example.net/a, `${BASE}/x`, bare.example.org."
    assert names_origin([text], origin_of(url)) is named
