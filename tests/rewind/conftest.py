import pytest

from tamago.testing import Scenario


@pytest.fixture
async def real(tmp_path):
    """A scenario whose commands really run."""
    async with Scenario(tmp_path, real_shell=True) as scenario:
        yield scenario
