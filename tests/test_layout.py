"""What the layers may know, and the names that programs written for 0.2.0 import."""

import pkgutil
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent

SHOWN_BY_0_2_0 = {
    "tamago": "Agent Answer AssistantMessage AsyncAgent MemoryRecord ModelError Provider Request "
    "Result RunFailed TamagoError ToolCall Usage UsageError builtin_tools",
    "tamago.domain.memory": "TurnRemembered",
    "tamago.domain.tools": "CallTool",
    "tamago.testing": "FakeClock FakeShell Replayed Scenario ScriptedModel calls replay_file "
    "replay_file_now says",
}


@pytest.mark.parametrize("module", SHOWN_BY_0_2_0)
def test_the_names_that_the_docs_of_0_2_0_show_still_import(module):
    for name in SHOWN_BY_0_2_0[module].split():
        assert pkgutil.resolve_name(f"{module}:{name}").__name__ == name


@pytest.mark.parametrize("layer", ["domain", "application", "projections"])
def test_an_inner_layer_names_no_front_but_in_its_old_topics(layer):
    fronts = {path.parent.name for path in ROOT.glob("adapters/fronts/*/__init__.py")}
    # These two are plain words too. The import contracts keep their adapters out.
    named = re.compile("|".join(fronts - {"terminal", "web"}), re.IGNORECASE)
    modules = [path for path in (ROOT / layer).rglob("*.py") if path.name != "old_topics.py"]
    assert modules
    assert [path for path in modules if named.search(path.read_text("utf-8"))] == []


def test_the_architecture_page_names_only_files_that_exist():
    page = (ROOT / "docs/architecture.md").read_text("utf-8")
    named = set(re.findall(r"`([\w/]+(?:\.py|/))`", page))
    layers = ("domain", "application", "projections", "adapters", "src", "tests", "scripts")
    paths = [f"/{path}/" for layer in layers for path in (ROOT / layer).rglob("*")]
    assert named
    assert [n for n in named if not any(f"/{n.rstrip('/')}/" in path for path in paths)] == []
