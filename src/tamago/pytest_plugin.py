"""Fixtures for pytest, which loads this module in every run. So Tamago is imported on first use."""

from collections.abc import AsyncIterator, Callable
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from tamago.testing import Replayed, Rerun, Scenario


@pytest.fixture
def replay_recording() -> Callable[..., list["Replayed"]]:
    """Replays a recording at its recorded times, and gives its runs. A divergence fails."""
    from tamago.testing import replay_file_now

    return replay_file_now


@pytest.fixture
def rerun_recording() -> Callable[..., list["Rerun"]]:
    """Puts a recording's inputs through today's whole program, and gives today's runs."""
    from tamago.testing import rerun_file_now

    return rerun_file_now


@pytest.fixture
def scenario_settings() -> dict[str, Any]:
    """What `scenario` is opened with. Override this fixture to change it."""
    return {}


if find_spec("pytest_asyncio"):
    import pytest_asyncio

    @pytest_asyncio.fixture
    async def scenario(
        tmp_path: Path, scenario_settings: dict[str, Any]
    ) -> AsyncIterator["Scenario"]:
        """A Tamago with a scripted model, shell and clock. All that a test does must replay."""
        from tamago.testing import Scenario
        from tamago.testing.recorded import explained

        async with Scenario(tmp_path, **scenario_settings) as opened:
            yield opened
            for verdict in await opened.replayed():
                assert verdict.result != "diverged", explained(verdict)
