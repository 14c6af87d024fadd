"""Fills in the `${…}` variables of `mcp.json`, as Claude, Cursor and VS Code write them."""

import io
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tamago.adapters.library.documents import read_text

VARIABLE = re.compile(r"\$\{(?:(env|input|config|command):(?!-))?([\w./-]+)(?::-([^}]*))?\}")


@dataclass(eq=False, repr=False)
class Variables:
    """Fills in variables. `inputs` are the values that VS Code would prompt for, by their ids."""

    workspace: Path
    inputs: Mapping[str, Mapping[str, Any]]

    def filled(self, value: Any, depth: int = 2) -> Any:
        """Gives the value with its variables filled in. Raises ValueError if one has no value."""
        if isinstance(value, str):
            return VARIABLE.sub(self._value, value)
        if isinstance(value, list) and depth:
            return [self.filled(item, depth - 1) for item in value]
        if isinstance(value, dict) and depth:
            given = {key: item for key, item in value.items() if item is not None}
            return {key: self.filled(item, depth - 1) for key, item in given.items()}
        return value

    def env_file(self, name: str) -> dict[str, str]:
        """Reads an entry's `envFile`. Tools write to the workspace, so no link may leave it."""
        from dotenv import dotenv_values

        path = self.workspace / os.path.expanduser(name)  # noqa: PTH111 (Path's raises for `~typo`)
        text = read_text(path, root=self.workspace if path.is_relative_to(self.workspace) else None)
        values = dotenv_values(stream=io.StringIO(text), interpolate=False)
        return {key: value for key, value in values.items() if value is not None}

    @property
    def passwords(self) -> list[str]:
        hidden = (name for name, described in self.inputs.items() if described.get("password"))
        return list(filter(None, (os.environ.get(_input_variable(name)) for name in hidden)))

    def _value(self, match: re.Match[str]) -> str:
        kind, name, default = match.groups()
        if kind in ("config", "command"):
            raise ValueError(f"only VS Code knows {match[0]}. Write its value instead")
        if kind == "input":
            name, default = _input_variable(name), self.inputs.get(name, {}).get("default")
        elif kind is None and name in (places := self._places()):
            return places[name]
        if default is not None:
            return os.environ.get(name) or str(default)
        if name not in os.environ:
            purpose = f", which stands for {match[0]}," if kind == "input" else ""
            raise ValueError(f"the variable {name}{purpose} is not set")
        return os.environ[name]

    def _places(self) -> dict[str, str]:
        names = ("workspaceFolder", "workspaceRoot", "cwd", "CLAUDE_PROJECT_DIR")
        return dict.fromkeys(names, str(self.workspace)) | {
            "workspaceFolderBasename": self.workspace.name,
            "userHome": os.path.expanduser("~"),  # noqa: PTH111
            "pathSeparator": os.sep,
            "/": os.sep,
        }


def _input_variable(name: str) -> str:
    """Names the environment variable that stands for an input: API_KEY for `api-key`."""
    return re.sub(r"\W", "_", name).upper()
