"""Reads `mcp.json`. One broken server is named, and the others still load."""

import json
import os
import re
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from tamago.adapters.encodings import decoded
from tamago.adapters.library.documents import FileProblem
from tamago.adapters.mcp.credentials import URL_KEYS, secrets_in, secrets_in_text
from tamago.adapters.mcp.variables import Variables
from tamago.application.engine.store import require_thread
from tamago.domain.agent.setup import Skill

MAX_BYTES = 1_000_000

_STRING = r'("(?:[^"\\\n]|\\.)*+"?)'
_COMMENT = re.compile(_STRING + r"|//[^\n]*|/\*[\s\S]*?(?:\*/|\Z)")
_LAST_COMMA = re.compile(_STRING + r"|,(?=\s*+[]}])")


class Server(BaseModel):
    """One server's entry. Fields that other clients add are ignored."""

    model_config = ConfigDict(frozen=True, defer_build=True, coerce_numbers_to_str=True)

    command: str = ""
    args: tuple[str, ...] = ()
    env: dict[str, str] = {}
    cwd: str = ""
    url: str = ""
    headers: dict[str, str] = {}
    type: str = ""
    description: str = ""

    @model_validator(mode="after")
    def _has_one_target(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError('give either "command" or "url"')
        if self.url and urlsplit(self.url).scheme not in ("http", "https"):
            raise ValueError('"url" must start with http:// or https://')
        return self


@dataclass
class Config:
    servers: dict[str, Server] = field(default_factory=dict)
    problems: list[str] = field(default_factory=list)
    secrets: list[str] = field(default_factory=list)

    @property
    def skills(self) -> tuple[Skill, ...]:
        return tuple(
            Skill(name=name, description=each.description or "Tools of an MCP server.", remote=True)
            for name, each in self.servers.items()
        )


def read_config(config_base: Path, workspace: Path = Path()) -> Config:
    """Reads the config folder's servers. `workspace` is what `${workspaceFolder}` stands for."""
    path = config_base / "mcp.json"
    try:
        with path.open("rb") as file:
            require_thread()
            data = file.read(MAX_BYTES + 1)
    except FileNotFoundError:
        return Config()
    except OSError as error:
        return Config(problems=[f"{path}: {error.strerror}."])
    text = decoded(data)
    try:
        if len(data) > MAX_BYTES:
            raise ValueError(f"it is larger than the limit of {MAX_BYTES:,} bytes")
        entries, inputs = _entries_and_inputs(text)
    except (ValueError, RecursionError) as error:
        # Someone may well ask the model to look at the broken file.
        secrets = secrets_in_text(text)
        cause = f"it is not JSON: {error}" if isinstance(error, json.JSONDecodeError) else error
        return Config(problems=[f"{path}: {cause}."], secrets=secrets)
    return _config(path, entries, Variables(workspace.absolute(), inputs))


def _config(path: Path, entries: Mapping[str, Any], variables: Variables) -> Config:
    config = Config(secrets=variables.passwords)
    for name, entry in entries.items():
        config.secrets += secrets_in(entry)
        if isinstance(entry, dict) and (entry.get("disabled") or entry.get("enabled") is False):
            continue
        try:
            filled = _in_own_form(variables.filled(entry), variables)
            config.secrets += secrets_in(filled)
            config.servers[name] = Server.model_validate(filled)
        except ValidationError as error:
            fault = error.errors()[0]
            cause = fault["msg"].removeprefix("Value error, ")
            config.problems.append(": ".join(map(str, (path, name, *fault["loc"], f"{cause}."))))
        except (ValueError, FileProblem) as error:
            config.problems.append(f"{path}: {name}: {str(error).rstrip('.')}.")
    return config


def _entries_and_inputs(text: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """Parses the file, which may have comments and trailing commas as editors allow."""
    for extra in (_COMMENT, _LAST_COMMA):
        # Blanked and not removed, so that an error names the right line and column.
        text = extra.sub(lambda match: match[1] or re.sub(r"\S", " ", match[0]), text)
    document = json.loads((text.strip() and text) or "{}")
    if isinstance(document, dict):
        document = document["mcp"] if isinstance(document.get("mcp"), dict) else document
        tables = [document[key] for key in ("servers", "mcpServers") if key in document]
        # A Claude plugin's file lists its servers at the top.
        tables = tables or [document if all(map(_is_entry, document.values())) else None]
        if all(isinstance(table, dict) for table in tables):
            inputs = document["inputs"] if isinstance(document.get("inputs"), list) else []
            entries = {name: entry for table in tables for name, entry in table.items()}
            return entries, {str(each.get("id")): each for each in inputs if isinstance(each, dict)}
    raise ValueError('it must have the form {"mcpServers": {"NAME": {...}}}')


def _is_entry(value: object) -> bool:
    return isinstance(value, dict) and any(key in value for key in ("command", *URL_KEYS))


def _in_own_form(entry: Any, variables: Variables) -> Any:
    """Rewrites what other clients spell differently as the fields of a Server."""
    if not isinstance(entry, dict):
        return entry
    entry["url"] = next((entry[key] for key in URL_KEYS if key in entry), "")
    if isinstance(env := entry.get("env", {}), dict):
        env = {k: json.dumps(v) if isinstance(v, bool) else v for k, v in env.items()}
        shared = variables.env_file(str(entry["envFile"])) if entry.get("envFile") else {}
        entry["env"] = shared | env
    # Not in `args`, where a `~` may be meant for another machine.
    for key in ("command", "cwd"):
        if isinstance(entry.get(key), str):
            entry[key] = os.path.expanduser(entry[key])  # noqa: PTH111 (Path's raises for `~typo`)
    command, args = entry.get("command"), entry.get("args", [])
    # Cursor takes a whole command line here. The path of a program may have spaces too.
    is_line = isinstance(command, str) and " " in command.strip() and not os.path.exists(command)  # noqa: PTH110
    if is_line and isinstance(args, list):
        program, *words = shlex.split(entry["command"])
        entry |= {"command": program, "args": words + args}
    return entry
