"""Reads `mcp.json`. One broken server is named, and the others still load."""

import json
import os
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any, Self
from urllib.parse import parse_qsl, urlsplit

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from tamago.domain.agent.setup import Skill

MAX_BYTES = 1_000_000

_VARIABLE = re.compile(r"\$\{(?:env:)?(\w+)(?::-([^}]*))?\}")
_SECRET_NAME = re.compile(
    r"(key|token|secret|pass(word|wd)?|auth(orization)?|cookie|credentials?|(\b|_)pat)$", re.I
)
_PAIR = re.compile(r'"([^"\n]*)"\s*:\s*"([^"\n]*)"')
_OPAQUE = re.compile(r"[A-Za-z0-9]{24}")


class Server(BaseModel):
    """Fields that other clients add are ignored."""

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


def read_config(config_base: Path) -> Config:
    """Parses the file again only when it has changed."""
    path = config_base / "mcp.json"
    try:
        with path.open("rb") as file:
            return _parsed(path, file.read(MAX_BYTES + 1))
    except FileNotFoundError:
        return Config()
    except OSError as error:
        return Config(problems=[f"{path}: {error.strerror}."])


@lru_cache(maxsize=1)
def _parsed(path: Path, data: bytes) -> Config:
    try:
        entries = _entries(data)
    except (ValueError, RecursionError) as error:
        # Someone may well ask the model to look at the broken file.
        pairs = _PAIR.findall(data.decode(errors="replace"))
        secrets = [secret for name, value in pairs for secret in _secrets({"env": {name: value}})]
        cause = f"it is not JSON: {error}" if isinstance(error, json.JSONDecodeError) else error
        return Config(problems=[f"{path}: {cause}."], secrets=secrets)
    config = Config()
    for name, entry in entries.items():
        config.secrets += _secrets(entry)
        if isinstance(entry, dict) and (entry.get("disabled") or entry.get("enabled") is False):
            continue
        try:
            expanded = _expanded(entry)
            config.secrets += _secrets(expanded)
            config.servers[name] = Server.model_validate(expanded)
        except ValidationError as error:
            fault = error.errors()[0]
            cause = fault["msg"].removeprefix("Value error, ")
            config.problems.append(": ".join(map(str, (path, name, *fault["loc"], f"{cause}."))))
        except KeyError as error:
            config.problems.append(f"{path}: {name}: the variable {error.args[0]} is not set.")
    return config


def _entries(data: bytes) -> Mapping[str, Any]:
    if len(data) > MAX_BYTES:
        raise ValueError(f"it is larger than the limit of {MAX_BYTES:,} bytes")
    document = json.loads(data.decode("utf-8-sig").strip() or "{}")
    if isinstance(document, dict):
        entries = document.get("mcpServers", None if document else {})
        if isinstance(entries, dict):
            return entries
    raise ValueError('it must have the form {"mcpServers": {"NAME": {...}}}')


def _expanded(value: Any, depth: int = 2) -> Any:
    if isinstance(value, str):
        return _VARIABLE.sub(_variable, value)
    if isinstance(value, list) and depth:
        return [_expanded(item, depth - 1) for item in value]
    if isinstance(value, dict) and depth:
        return {key: _expanded(item, depth - 1) for key, item in value.items() if item is not None}
    return value


def _variable(match: re.Match[str]) -> str:
    name, default = match.groups()
    return os.environ[name] if default is None else os.environ.get(name) or default


def _secrets(entry: object) -> Iterator[str]:
    """Values that are named or look like credentials. Hiding a path too would garble results."""
    for name, value in _named_values(entry if isinstance(entry, dict) else {}):
        last = "".join(value.split()[-1:])  # Without a scheme such as `Bearer`.
        if not _VARIABLE.search(value) and (_SECRET_NAME.search(name) or _OPAQUE.search(last)):
            yield from filter(None, (value, last))


def _named_values(entry: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    pairs = [("", entry.get("url"))]
    for table in (entry.get("env"), entry.get("headers")):
        pairs += table.items() if isinstance(table, dict) else ()
    if isinstance(entry.get("args"), list):
        words = [str(word) for word in ("", *entry["args"])]
        pairs += [(flag if flag.startswith("-") else "", word) for flag, word in pairwise(words)]
        pairs += [(m[1], m[2]) for word in words if (m := re.match(r"([\w-]+)[=:] ?(.+)", word))]
    for name, value in pairs:
        yield name, str(value)
        with suppress(ValueError):
            url = urlsplit(str(value))
            yield from [("password", url.password or ""), *parse_qsl(url.query)]
