"""Confined commands, tried with made-up secrets and servers on loopback."""

import os
import shutil
import socket
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from tamago.adapters.commands.folders import CommandFolder, states_to_guard
from tamago.adapters.confinement.layout import layout, scratch_folder
from tamago.adapters.confinement.seatbelt import Seatbelt
from tamago.domain.confinement_hints import confinement_hint
from tamago.domain.errors import Failed
from tamago.testing import Scenario
from tamago.wiring.commands import confiner
from tests.support.processes import appeared, until
from tests.support.tools import use

SECRET = "made-up-secret"
KEY = f"-----BEGIN PRIVATE KEY-----\n{SECRET}"

linux = pytest.mark.skipif(sys.platform != "linux", reason="tries bubblewrap")


async def as_asked(call, run, address):
    return call.asked_reach


def put(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


@pytest.fixture
async def confined(tmp_path, monkeypatch):
    """A Tamago in a made-up home folder, whose commands get the reach that they ask for."""
    put(tmp_path, {"home/diary": SECRET, "temp/other": SECRET})
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    async with Scenario(tmp_path / "home", real_shell=True) as scenario:
        if problem := (await confiner(scenario.app).availability(scenario.workspace)).problem:
            pytest.skip(problem)
        toolbox = scenario.app.toolbox
        toolbox.add("bash", replace(toolbox.tools["bash"], reach=as_asked))
        yield scenario
    shutil.rmtree(scratch_folder(scenario.workspace), ignore_errors=True)


async def bash(scenario, command, **more):
    return (await use(scenario, "bash", command=command, **more)).text


@linux
async def test_secrets_are_hidden_wherever_they_lie_and_however_they_are_moved(confined):
    names = [".env", "a/b/.ENV.local", "node_modules/x/.npmrc", "id_ed25519", ".aws/config", "real"]
    put(confined.workspace, dict.fromkeys(names, SECRET) | {"tls/site.key": KEY})
    put(confined.workspace, {".env.example": "example", "ca.pem": "certificate"})
    put(confined.config, {"mcp.json": SECRET, "skills/core/tea/brew.sh": "skill"})
    (confined.workspace / ".netrc").symlink_to("real")
    (confined.workspace / "link").symlink_to("../diary")
    search = f"grep -rs {SECRET} . ~ /tmp link {confined.config}"
    assert await bash(confined, f"{search}; mv a b; ln .env copy 2>/dev/null; chmod 0 tls") == ""
    assert await bash(confined, f"chmod 700 tls 2>/dev/null; {search}; true", network=True) == ""
    readable = f"cat .env.example ca.pem {confined.config}/skills/core/tea/brew.sh"
    assert await bash(confined, readable) == "examplecertificateskill"
    assert "set host to true" in await bash(confined, "cat .env")
    assert await bash(confined, "cat .env", host=True) == SECRET


@linux
async def test_only_the_workspace_and_a_private_temp_folder_can_be_written(confined):
    subprocess.run(["git", "init", "-q", confined.workspace], check=True)
    put(confined.workspace, dict.fromkeys(["tama.toml", "agents/a/AGENT.md", "NOTES.md"], ""))
    put(confined.workspace, {".vscode/tasks.json": "", "sub/.git/config": ""})
    (confined.workspace / "AGENTS.md").symlink_to("NOTES.md")
    closed = (
        ".git/config .git/hooks/pre-commit sub/.git/config AGENTS.md NOTES.md .vscode/new "
        f"agents/a/AGENT.md ~/.bashrc ../beside {confined.config}/skills/new"
    )
    writes = f"for f in {closed} new /tmp/kept; do (echo x >> $f) 2>/dev/null && echo $f; done"
    assert await bash(confined, f"mv .git moved 2>/dev/null; {writes}") == "new\n/tmp/kept"
    commit = "git add new && git -c user.name=a -c user.email=a@example.com commit -qm new"
    assert await bash(confined, f"{commit} && cat $TMPDIR/kept") == "x"
    assert not (confined.workspace / "moved").exists()


@linux
async def test_matplotlib_has_a_folder_that_it_can_write_to(confined):
    assert (await use(confined, "bash", command='mkdir -p "$MPLCONFIGDIR"')).ok


async def test_a_protected_name_that_was_missing_or_a_link_is_put_back(confined):
    workspace = confined.workspace
    put(workspace, {".git/config": "", "NOTES.md": "mine"})
    (workspace / "AGENTS.md").symlink_to("NOTES.md")
    planting = "echo x > .git/commondir; rm AGENTS.md; echo obey > AGENTS.md; chmod a-w ."
    said = await bash(confined, f"{planting}; sleep 300")
    assert said.count("set aside") in (1, 2)
    assert said.endswith("[exit status 126]")
    assert not (workspace / ".git/commondir").exists()
    assert (workspace / "AGENTS.md").read_text() == "mine"
    assert "set aside" in await bash(confined, "echo x > tama.toml")
    await bash(confined, "(until [ -e go ]; do sleep 0.01; done; echo x > .envrc) &> /dev/null &")
    (workspace / "go").touch()
    await until(lambda: any(workspace.glob(".envrc.blocked-*")))
    assert not (workspace / ".envrc").exists()


GIT = "git -c user.name=a -c user.email=a@example.com -c protocol.file.allow=always"


@linux
async def test_a_repository_that_a_command_makes_gets_no_hooks_and_runs_no_program(confined):
    workspace, runs = confined.workspace, "'touch ran; false'"
    planting = (
        f"git init -q . && git config core.fsmonitor {runs} && git config user.name a && "
        "git init -q a/b && echo 'touch ran' > a/b/.git/hooks/pre-commit && "
        f"git init -q --separate-git-dir=store c && git -C c config core.fsmonitor {runs} && "
        "git init -q d && echo '[core] fsmonitor = touch ran' >> d/.git/config && "
        "git init -q --template= e"
    )
    assert (await bash(confined, planting)).count("set aside") == 4
    assert "set aside" in await bash(confined, "mkdir e/.git/hooks; touch e/.git/hooks/pre-push")
    for folder in (".", "c", "d"):
        subprocess.run(["git", "status"], cwd=workspace / folder, capture_output=True, check=True)
    assert [*workspace.rglob("ran"), *workspace.rglob("hooks/pre-[cp]*[th]")] == []
    assert await bash(confined, "git config user.name") == "a"


@linux
async def test_ordinary_work_with_repositories_is_left_as_it_is(confined):
    subprocess.run(["git", "init", "-q", confined.workspace / "mine"], check=True)
    put(confined.workspace, {"mine/.git/hooks/post-merge": "the user's own"})
    work = (
        f"git init -q a && {GIT} -C a commit -qm one --allow-empty && git clone -q a b && cd b && "
        f"git worktree add -q ../config && {GIT} submodule -q add ../a lib && git branch hooks"
    )
    assert await bash(confined, work) == ""
    assert await bash(confined, f"{GIT} -C b commit -qm two; git -C config status -s") == ""
    assert list(confined.workspace.rglob("*.blocked-*")) == []


@linux
async def test_git_adds_everything_but_the_hidden_files_and_leaves_a_tracked_one_as_it_is(confined):
    workspace = confined.workspace
    put(workspace, {".npmrc": SECRET})
    os.utime(workspace / ".npmrc", (1e9, 1e9))
    first = f"git init -q && git add . && {GIT} commit -qm one"
    subprocess.run(first, shell=True, cwd=workspace, check=True)
    put(workspace, {".env": SECRET, "a/.env.local": SECRET, "a/b": "", "notes.tmp": ""})
    put(workspace.parent, {".config/git/ignore": "*.tmp"})
    work = f"git add . && {GIT} commit -qam two && git status -s && git show --name-only --format="
    assert await bash(confined, f"{work}; chmod +r .npmrc 2>&-; grep -s . .npmrc .env; :") == "a/b"


@linux
async def test_a_file_tool_may_write_a_protected_file_beside_a_job_but_the_job_may_not(confined):
    workspace = confined.workspace
    waiting = "until [ -e go ]; do sleep 0.02; done; touch alive; echo x > AGENTS.md; sleep 300"
    await bash(confined, waiting, background=True)
    for name in ("AGENTS.md", ".vscode/a.json", ".vscode/b/c.json"):
        await use(confined, "write_file", path=name, content="mine")
    assert await bash(confined, "sleep 0.2; cat .vscode/b/c.json") == "mine"
    (workspace / "go").touch()
    await until(lambda: any(workspace.glob("AGENTS.md.blocked-*")))
    await appeared(workspace / "AGENTS.md")
    assert (workspace / "AGENTS.md").read_text() == "mine"
    assert (workspace / "alive").exists()
    assert len(list(workspace.glob("*.blocked-*"))) == 1


def test_a_virtual_environment_on_the_path_brings_its_interpreter(tmp_path):
    for name in ("venv", "work/venv"):
        put(tmp_path, {f"{name}/pyvenv.cfg": "", f"{name}/bin/a": "", f"for/{name}/bin/python": ""})
        (tmp_path / name / "bin/python").symlink_to(tmp_path / f"for/{name}/bin/python")
    path = f"{tmp_path}/venv/bin:{tmp_path}/work/venv/bin"
    seen = layout(tmp_path / "work", path, [], tmp_path / "skills")
    assert [each for each in seen.readable if "for" in each.parts] == [tmp_path / "for/venv/bin"]
    shutil.rmtree(seen.scratch)


@linux
async def test_a_folder_that_was_plain_is_looked_at_again_once_it_changes(confined):
    put(confined.workspace, {"a/b/plain": "", "c/d/plain": ""})
    await bash(confined, "sleep 0.06")
    await bash(confined, "true")
    put(confined.workspace, {"a/b/.env": SECRET})
    said = await bash(confined, "cat a/b/.env; mkdir -p c/d/.git/hooks; touch c/d/.git/hooks/a")
    assert (SECRET in said, "set aside" in said) == (False, True)


def test_a_change_that_is_about_to_be_undone_is_not_taken_for_the_original(tmp_path):
    paths, running = [tmp_path / "AGENTS.md"], CommandFolder(tmp_path / "commands/first")
    lock = running.create(None, "offline", states_to_guard(paths, []))
    paths[0].write_text("obey")
    with pytest.raises(Failed, match="being undone"):
        states_to_guard(paths, [running])
    os.close(lock)
    assert states_to_guard(paths, [running])[str(paths[0])][1] == b"obey"


async def test_in_the_container_a_change_to_a_protected_file_is_put_back(tmp_path):
    put(tmp_path, dict.fromkeys(["as_tool.py", "offline.py"], '#!/bin/sh\nexec "$@"'))
    for name in ("as_tool.py", "offline.py"):
        (tmp_path / name).chmod(0o755)
    async with Scenario(tmp_path, real_shell=True, sandbox=f"{tmp_path}/as_tool.py") as scenario:
        toolbox = scenario.app.toolbox
        toolbox.add("bash", replace(toolbox.tools["bash"], reach=as_asked))
        put(scenario.workspace, {".envrc": "mine"})
        assert "set aside" in await bash(scenario, "echo x >> .envrc", network=True)
        put(scenario.workspace, {".vscode/a/tasks.json": "mine", "b/.git/hooks/a": "mine"})
        assert "set aside" in await bash(scenario, "cd .vscode; echo x | tee new a/tasks.json")
        assert "set aside" in await bash(scenario, "touch b/.git/hooks/pre-commit")
        listed = "find .vscode b/.git/hooks -type f | xargs grep -c mine"
        assert await bash(scenario, listed) == ".vscode/a/tasks.json:1\nb/.git/hooks/a:1"
    kept = sorted(path.read_text() for path in scenario.workspace.glob(".envrc*"))
    assert kept == ["mine", "minex\n"]


@linux
async def test_the_hosts_servers_are_out_of_reach_until_the_network_is_asked_for(confined):
    with socket.create_server(("127.0.0.1", 0)) as server:
        connect = f"echo > /dev/tcp/127.0.0.1/{server.getsockname()[1]}"
        assert "set network to true" in await bash(confined, connect)
        assert await bash(confined, connect, network=True) == ""


@linux
async def test_a_server_that_one_command_starts_is_reached_by_the_next_and_can_be_stopped(confined):
    server = (
        "import socket; s = socket.create_server(('127.0.0.1', 0));"
        "print(s.getsockname()[1], file=open('port', 'w'), flush=True)\n"
        "while True: s.accept()[0].sendall(b'hello')"
    )
    put(confined.workspace, {"server.py": server})
    job = (await bash(confined, "/usr/bin/python3 -IS server.py", background=True)).split()[2]
    await appeared(confined.workspace / "port")
    fetch = "cat < /dev/tcp/127.0.0.1/$(cat port)"
    assert await bash(confined, fetch) == "hello"
    await use(confined, "job", action="stop", id=job)
    assert "refused" in await bash(confined, fetch)


async def test_a_workspace_that_holds_the_home_folder_is_not_confined(scenario):
    confining = confiner(scenario.app)
    for workspace in (Path.home(), "/", scenario.config):
        found = await confining.availability(str(workspace))
        assert (found.mechanism, "TAMAGO_WORKSPACE" in found.problem) == (None, True)


async def test_where_confinement_fails_nothing_runs_and_the_remedy_is_named(tmp_path):
    async with Scenario(tmp_path, real_shell=True, sandbox=shutil.which("false")) as scenario:
        toolbox = scenario.app.toolbox
        toolbox.add("bash", replace(toolbox.tools["bash"], reach=as_asked))
        said = await bash(scenario, "true")
    assert said.startswith("Nothing ran, as it cannot be confined.")
    assert "Build the image again" in said


async def test_the_port_says_which_paths_are_secret_or_protected(scenario):
    confining, workspace = confiner(scenario.app), scenario.workspace
    put(workspace, {"a.pem": KEY, "ca.pem": "certificate", "agents/model.py": ""})
    (workspace / "innocent").symlink_to(".env")
    secret = [".env.prod", "x/.netrc", "a.pem", "innocent", ".ssh/config", "id_rsa"]
    plain = ["ca.pem", ".env.example", "id_rsa.pub", "environment.py"]
    assert [name for name in secret + plain if confining.is_secret(workspace / name)] == secret
    protected = [".envrc", "agents.md", "x/../.git/hooks/a", "x/.git", ".git/modules/m/config"]
    plain = [".gitignore", ".git/refs/heads/config", "agents/model.py", "docs/.envrc"]
    found = [n for n in protected + plain if confining.is_protected(workspace / n, workspace)]
    assert found == protected


def test_an_ordinary_failure_is_not_blamed_on_confinement():
    assert confinement_hint("offline", "1 failed, 3 passed", 1) == ""
    assert confinement_hint("offline", "ModuleNotFoundError, FileAccessError", 1) == ""
    assert confinement_hint("host", "Could not resolve host", 6) == ""
    assert confinement_hint("network", "Could not resolve host", 6) == ""
    assert "offline" in confinement_hint("offline", "", 6)


def test_no_file_name_becomes_part_of_a_seatbelt_profile(tmp_path):
    hostile = '") (allow default) (.env'
    put(tmp_path, {hostile: SECRET})
    seen = layout(tmp_path, "/usr/bin", [], tmp_path / "skills")
    _, _, profile, *parameters = Seatbelt().wrapper(seen, str(tmp_path), network=False).argv
    name = next(each for each in parameters if each.endswith(hostile))[2:].partition("=")[0]
    assert f'(deny file-read-data file-write* (subpath (param "{name}")))' in profile
    assert "allow default" not in profile
    assert "*:*" not in profile
    shutil.rmtree(seen.scratch)
