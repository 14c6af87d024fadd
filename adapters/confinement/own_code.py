"""Where the running Tamago's own code lies, which may be inside the workspace.

Tamago loads modules late, and starts each command's supervisor from its source. Whatever could
change that code would be out of the sandbox by the next command.
"""

import json
import sys
from functools import lru_cache
from pathlib import Path

from tamago.application.lookups import look_up

_IN_A_CLONE = (
    *("src", "domain", "application", "projections", "adapters"),
    *("pyproject.toml", "uv.lock", "uv.toml", ".python-version"),
)
"""The source, and the files by which `uv run` installs it at the next start."""


def own_code_in(workspace: Path) -> list[Path]:
    """Gives the files and folders of Tamago and its Python that lie within a workspace."""
    names = look_up("Tamago's code in the workspace", lambda: _names_within(workspace), "[]")
    return [workspace / name for name in json.loads(names)]


@lru_cache(maxsize=16)
def _names_within(workspace: Path) -> str:
    """Gives the relative paths as JSON, which is how a rerun can look them up."""
    root, workspace = Path(__file__).resolve().parents[2], workspace.resolve()
    source = [root / name for name in _IN_A_CLONE] if (root / "src").is_dir() else [root]
    paths = [*source, Path(sys.prefix).resolve(), Path(sys.base_prefix).resolve()]
    inside = (path for path in paths if workspace in path.parents)
    return json.dumps(sorted({str(path.relative_to(workspace)) for path in inside}))
