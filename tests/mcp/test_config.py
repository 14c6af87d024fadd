import json
import re

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from tamago.adapters.mcp.config import Server, read_config
from tamago.adapters.mcp.servers import tool_name


def read(folder, **servers):
    text = json.dumps({"mcpServers": servers}, indent=1)
    (folder / "mcp.json").write_text(text, encoding="utf-8-sig", newline="\r\n")
    return read_config(folder)


def test_variables_are_filled_in_and_other_clients_fields_ignored(tmp_path, monkeypatch):
    monkeypatch.setenv("NOTES", "/notes")
    entry = {"command": "x", "args": ["${NOTES}/a", "${NO_ZONE:-UTC}", 80], "autoApprove": []}
    config = read(tmp_path, a=entry, b={"command": "x", "disabled": True})
    assert config.servers == {"a": Server(command="x", args=("/notes/a", "UTC", "80"))}
    assert config.problems == []


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ({}, 'give either "command" or "url".'),
        ({"command": "x", "args": "-y"}, "args: "),
        ({"url": "localhost"}, '"url" must start with http'),
        ({"command": "${NO_SUCH}"}, "the variable NO_SUCH is not set."),
        ("x", "Input should be"),
    ],
)
def test_a_broken_server_is_named_and_the_others_load(tmp_path, entry, cause):
    config = read(tmp_path, bad=entry, good={"command": "x"})
    assert list(config.servers) == ["good"]
    assert config.problems[0].startswith(f"{tmp_path / 'mcp.json'}: bad: {cause}")


@pytest.mark.parametrize(
    ("text", "cause"),
    [('{\n"a": 1 2\n}', "line 2"), ("[]", "mcpServers"), ("[" * 9999, "recursion")],
    ids=["comma", "list", "deep"],
)
def test_a_broken_file_is_one_problem(tmp_path, text, cause):
    (tmp_path / "mcp.json").write_text(text)
    (problem,) = read_config(tmp_path).problems
    assert cause in problem


def test_credentials_are_secrets_wherever_they_are_written_and_plain_values_are_not(tmp_path):
    local = {
        "command": "x",
        "args": ["--api-key", "s1", "--token=s2", "postgres://al:s3@db/x", "/home/al/notes"],
        "env": {"GH_PAT": "s4", "TZ": "America/Vancouver", "X": "ghp_" + "a1" * 18},
    }
    remote = {"url": "https://a.example/?key=s5", "headers": {"Authorization": "Bearer s6"}}
    secrets = set(read(tmp_path, local=local, remote=remote).secrets)
    assert secrets == {"s1", "s2", "s3", "s4", "s5", "s6", "Bearer s6", "ghp_" + "a1" * 18}


def test_a_broken_files_credentials_are_still_secrets(tmp_path):
    (tmp_path / "mcp.json").write_text('{"mcpServers": {"a": {"env": {"API_KEY": "s1" }}')
    assert set(read_config(tmp_path).secrets) == {"s1"}


names = st.text("aB_-.1 é", max_size=80)


@given(names, names, names, names)
@example("a", "_b", "a_", "b")
@example("a", "b.c", "a", "b_c")
@example("a", "b__c", "a__b", "c")
def test_tool_names_suit_every_provider_and_never_collide(server, tool, other_server, other_tool):
    name = tool_name(server, tool)
    assert re.fullmatch(r"[A-Za-z_][A-Za-z0-9_-]{0,63}", name)
    assert name.startswith(tool_name(other_server, "")) == (server == other_server)
    if (server, tool) != (other_server, other_tool):
        assert name != tool_name(other_server, other_tool)


EDITORS_FILE = """// Shared by the team
{
  "inputs": [
    {"type": "promptString", "id": "wiki-login", "password": true},
    {"type": "promptString", "id": "region", "default": "eu"},
  ],
  "servers": {
    "wiki": {"type": "http", "url": "https://wiki.example//${input:region}", /* a, ] */
             "headers": {"X-Login": "${input:wiki-login}"}},
    "notes": {"type": "stdio", "command": "notes", "envFile": "${workspaceFolder}/.env",
              "args": ["${workspaceFolder}${/}a", "${userHome}", "x,]"], "env": {"FAST": true}},
    "line": {"command": "npx -y 'a b'", "args": ["c"]},
    "asks": {"command": "x", "args": ["${input:other.id}"]},
    "editor": {"command": "${config:python.path}"},
  },
}"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_an_editors_file_works_unchanged(tmp_path, monkeypatch, encoding):
    monkeypatch.setenv("WIKI_LOGIN", "s1")
    monkeypatch.setenv("HOME", "/home/al")
    monkeypatch.delenv("REGION", raising=False)
    (tmp_path / ".env").write_text("# keys\nexport DB_PWD='s2'\n")
    (tmp_path / "mcp.json").write_text(EDITORS_FILE, encoding)
    config = read_config(tmp_path, tmp_path)
    notes_args, notes_env = (f"{tmp_path}/a", "/home/al", "x,]"), {"DB_PWD": "s2", "FAST": "true"}
    assert config.servers == {
        "wiki": Server(type="http", url="https://wiki.example//eu", headers={"X-Login": "s1"}),
        "notes": Server(type="stdio", command="notes", args=notes_args, env=notes_env),
        "line": Server(command="npx", args=("-y", "a b", "c")),
    }
    assert set(config.secrets) == {"s1", "s2"}
    assert "asks: the variable OTHER_ID, which stands for ${input:other.id}," in config.problems[0]
    assert "editor: only VS Code knows" in config.problems[1]


@pytest.mark.parametrize("form", ["%s", '{"mcp": {"servers": %s}}', '{"mcpServers": %s}'])
def test_each_clients_outer_form_is_read(tmp_path, form):
    (tmp_path / "mcp.json").write_text(form % '{"a": {"serverUrl": "https://a.example"}}')
    assert read_config(tmp_path).servers == {"a": Server(url="https://a.example")}


def test_an_env_file_in_the_workspace_cannot_link_out_of_it(tmp_path):
    (work := tmp_path / "work").mkdir()
    (tmp_path / "private").write_text("A=b")
    (work / ".env").symlink_to(tmp_path / "private")
    read(tmp_path, a={"command": "x", "envFile": ".env"})
    assert "leads out" in read_config(tmp_path, work).problems[0]


def test_a_program_and_its_folder_may_start_at_home(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", "/home/ann")
    config = read(tmp_path, a={"command": "~/bin/ssh nas", "args": ["~/serve"], "cwd": "~"})
    expected = Server(command="/home/ann/bin/ssh", args=("nas", "~/serve"), cwd="/home/ann")
    assert config.servers == {"a": expected}
