"""Every dependency is pinned, and these tests run on the pinned versions."""

import tomllib
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

SETTINGS = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text())
EXTRAS = SETTINGS["project"]["optional-dependencies"]
TO_RUN = EXTRAS["pinned"]
PINS = TO_RUN + SETTINGS["tool"]["uv"]["constraint-dependencies"]
ADVICE = "Run `uv run --no-project scripts/pin.py`."


def names(needs):
    return {canonicalize_name(Requirement(need).name) for need in needs}


def test_every_dependency_is_pinned():
    assert not names(SETTINGS["project"]["dependencies"]) - names(TO_RUN), ADVICE
    for group in [*EXTRAS.values(), *SETTINGS["dependency-groups"].values()]:
        assert not names(group) - names(PINS) - {"tamago"}, ADVICE


def test_the_installed_versions_are_the_pinned_ones():
    for pin in map(Requirement, TO_RUN):
        if pin.marker is None or pin.marker.evaluate():
            assert str(pin.specifier) == f"=={metadata.version(pin.name)}", pin.name
