import pytest

from tests.webchat.ui import Ui


@pytest.fixture
async def ui(tmp_path):
    """A started web chat. Whatever happens in it must replay."""
    async with Ui(tmp_path) as started:
        yield started
