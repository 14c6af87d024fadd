import json
import os
import subprocess
from dataclasses import replace
from xml.etree import ElementTree

import pytest

from tamago.adapters.fronts.terminal.agent_tree import TreeAudience
from tamago.adapters.projects.brewing import write_context
from tamago.adapters.projects.picture import AgentGraph
from tamago.adapters.projects.scaffold import add_to_project
from tamago.domain.patterns.project import Agent, Route, State
from tests.support.cli import PROGRAM, Cli
from tests.support.model_server import KEY, ModelServer, call
from tests.support.projects import agent, by_prompt, skill, task, write

MANIFEST = '[project]\nname = "demo"\nentrypoint = "main"\n'


@pytest.fixture
def server():
    with ModelServer() as server:
        yield server


@pytest.fixture
def cli(tmp_path, server):
    return Cli(tmp_path, **server.env)


def test_a_new_project_lints_runs_and_takes_a_piped_answer(cli, server):
    cli.ok("init", ".")
    add_to_project(cli.workspace, "human", "ask")
    assert cli.ok("lint") == "2 agents, 0 errors, 0 warnings\n"
    server.will("Red or blue?", call("finish", key="done", value="Blue, then."))
    done = cli("run", "pick one", input="blue please\n", TAMA_ENTRYPOINT_AGENT="ask")
    assert (done.returncode, done.stdout) == (0, "Blue, then.\n")
    assert "Red or blue?" in done.stderr
    assert "blue please" in server.requests[1].results[0]


def test_tamad_reads_a_task_from_standard_input_and_prints_json(cli, server):
    write(cli.workspace, agent("main", "oneshot"))
    server.will("Hello.")
    tamad = [PROGRAM.with_name("tamad"), "-", "--json", "--agent", "main"]
    done = subprocess.run(
        tamad, input=b"greet me", cwd=cli.workspace, env=os.environ | cli.env, capture_output=True
    )
    result = json.loads(done.stdout)
    assert (done.returncode, result["status"], result["value"]) == (0, "finished", "Hello.")
    assert result["usage"].keys() >= {"input", "output"}
    assert server.requests[0].user == "greet me"


def test_workers_that_finished_before_a_kill_do_not_run_again(cli, server):
    files = agent("main", "scatter", "worker: w", reduce="") | skill("kit", "tama_bash")
    write(
        cli.workspace,
        files | agent("w", "react", "call: {uses: [kit]}") | {"tama.toml": MANIFEST},
    )
    killed = False

    def model(seen):
        if not seen.system.startswith("w\n"):
            return call("finish", key="parallel", value='["a", "b", "c"]') if seen.tools else "All."
        if seen.results == ["c"] and not killed:
            server.closing.wait()
        append = call("tama_bash", command=f"echo {seen.results[0]} >> lines")
        return [call("read_skill", name="kit"), append, "Added."][len(seen.results) - 1]

    server.otherwise = model
    with cli.start("run", "go", "--yes", warm=True) as process:
        finished = (line for line in process.stderr if line.startswith("✓ main/w["))
        next(finished), next(finished)
        process.kill()
    killed = True
    resumed = cli("resume")
    assert (resumed.returncode, resumed.stdout) == (0, "All.\n")
    assert "✓ main/w[" in resumed.stderr
    assert sorted((cli.workspace / "lines").read_text().split()) == ["a", "b", "c"]


def test_a_key_goes_to_a_projects_base_url_only_once_that_is_trusted(tmp_path, server):
    cli = Cli(tmp_path, OPENAI_API_KEY=KEY)
    toml = f'{MANIFEST}[providers.openai]\nbase_url = "{server.url}"'
    write(cli.workspace, agent("main", "oneshot") | {"tama.toml": toml})
    server.otherwise = "Hello."
    assert "tamago trust" in cli("run", "hi", "--yes").stderr
    cli.ok("trust")
    cli.ok("run", "hi")
    assert [seen.key == KEY for seen in server.requests] == [False, True]


def test_trust_can_be_withdrawn_from_a_broken_project(cli, server):
    toml = f'{MANIFEST}[providers.openai]\nbase_url = "{server.url}"'
    write(cli.workspace, {"tama.toml": toml})
    cli.ok("trust")
    write(cli.workspace, {"tama.toml": "[project"})
    assert cli.ok("trust", "--revoke") == f"No longer trusted: {server.url}\n"


def test_models_shows_the_projects_roles_from_a_folder_within_it(cli):
    toml = f'{MANIFEST}[models]\nworker = "openai:own"'
    write(cli.workspace, agent("main", "oneshot") | {"tama.toml": toml})
    rows = cli.json("models", cwd=cli.workspace / "agents/main")
    assert {row["role"]: row["model"] for row in rows}["worker"] == "openai:own"


def test_a_missing_key_stops_a_run_before_any_model_is_paid_for(tmp_path, server):
    cli = Cli(tmp_path, TAMA_PROVIDER_OPENAI_BASE_URL=server.url)
    files = agent("main", "fsm", "initial: a\nstates: {a: b, b: ~}") | agent("a", "oneshot")
    write(cli.workspace, files | agent("b", "oneshot", "call: {model: {name: 'google:g'}}"))
    done = cli("run", "hi", "--agent", "main")
    assert (done.returncode, server.requests) == (2, [])
    assert "GEMINI_API_KEY" in done.stderr


async def test_a_resumed_run_prints_the_entry_agents_value_alone(scenario, capsys):
    write(scenario.workspace, agent("main", "plan-execute", execute="", verify=""))
    scenario.model.otherwise = by_prompt(main='["step"]', verify="Not yet.")
    await scenario.when(task())
    stream = scenario.clock.new_id()
    scenario.given_entries([replace(entry, stream=stream) for entry in scenario.entries[:-8]])
    progress = TreeAudience(scenario.clock.now)
    assert await progress.follow(await scenario.app.runner.resume(stream, progress)) == 0
    shown = capsys.readouterr()
    assert shown.out == "### 1. step\nexecute said\n"
    assert "✓ main  " in shown.err
    assert "had not accepted" in shown.err


def test_the_debugger_edits_a_prompt_and_runs_an_agent_again_from_a_clean_memory(cli, server):
    files = agent("main", "parallel", "workers: [w]") | skill("kit", "tama_mem_append")
    write(cli.workspace, files | agent("w", "react", "call: {uses: [kit]}"))
    work = call("read_skill", call("tama_mem_append", key="k", item="1"), name="kit")
    server.will(work, "first", work, "second")
    typed = "e\nBe brief.\n.\n\nr\nf\n"
    assert (
        cli.ok("run", "go", "--agent", "main", "--break", "w", input=typed) == '{"w": "second"}\n'
    )
    assert [seen.system == "Be brief." for seen in server.requests] == [True, True, False, False]
    assert server.requests[-1].results[-1] == "[1]"
    assert cli.ok("replay", "--all").endswith("0 diverged\n")


def test_names_and_keys_stay_text_in_a_picture():
    state = State(name="a", routes=(Route(key='"><b>'),))
    machine = Agent(name="end", pattern="fsm", initial="a", states=(state,))
    picture = AgentGraph([machine, Agent(name="a", pattern="react")])
    assert 'n1 -->|"#34;#62;#60;b#62;"| n2' in picture.mermaid()
    assert '"><b>' in "".join(ElementTree.fromstring(picture.svg()).itertext())


def test_build_files_hold_the_dependencies_as_words_and_no_private_file(tmp_path):
    files = agent("main", "oneshot") | {"tama.toml": MANIFEST, "notes": "", "agents/.env": ""}
    write(tmp_path / "p", files)
    depends = {"apt": ["git"], "uv": ["pypdf>=3"], "bins": ["a;b"]}
    write_context(tmp_path / "p", depends, "base", tmp_path / "out")
    dockerfile = (tmp_path / "out/Dockerfile").read_text()
    assert all(part in dockerfile for part in (" git ", " 'pypdf>=3'", "command -v 'a;b'"))
    packed = {path.name for path in (tmp_path / "out/project").rglob("*") if path.is_file()}
    assert packed == {"tama.toml", "AGENT.md"}
    assert (tmp_path / "out/engine/tamago/domain/prompts/patterns.md").is_file()


def test_brew_needs_a_manifest_and_names_the_links_that_the_image_cannot_follow(cli):
    write(cli.workspace, agent("main", "oneshot") | {"notes.md": ""})
    refused = cli("brew", "-o", "out")
    assert (refused.returncode, "needs a tama.toml" in refused.stderr) == (2, True)
    write(cli.workspace, {"tama.toml": MANIFEST})
    links = {"inside": "AGENT.md", "beside": "../../notes.md", "whole": cli.workspace / "tama.toml"}
    for name, target in links.items():
        (cli.workspace / "agents/main" / name).symlink_to(target)
    warned = cli("brew", "-o", "out").stderr
    assert [name for name in links if f"agents/main/{name} " in warned] == ["beside", "whole"]
