"""Which agents a chat can start, found at next to no cost when there are none."""

import os
from functools import lru_cache
from pathlib import Path

from tamago.adapters.library.documents import FileProblem, read_text
from tamago.adapters.library.front_matter import parse_page
from tamago.adapters.projects.files import MANIFEST, agent_files, bound_of
from tamago.application.engine.store import require_thread
from tamago.domain.text import brief


def described_agents(config_base: Path, workspace: str) -> tuple[dict[str, str], list[str]]:
    """Gives the descriptions by name, and a line for each file that cannot be read.

    A workspace counts as a project only if it has a tama.toml.
    """
    roots = [config_base] if os.access(f"{config_base}/agents", os.F_OK) else []
    roots += [Path(workspace)] if os.access(f"{workspace}/{MANIFEST}", os.F_OK) else []
    described, problems = {}, []
    for root in roots:
        require_thread()
        for name, path in agent_files(root).items():
            try:
                text = read_text(path, root=bound_of(root, config_base))
                described[name] = _description(text, path)
            except FileProblem as problem:
                described[name] = f"(cannot be read: {problem})"
                problems.append(str(problem))
    return described, problems


@lru_cache(maxsize=512)
def _description(text: str, path: Path) -> str:
    description = parse_page(text, path).fields.get("description")
    return brief(description, 200) if isinstance(description, str) else ""
