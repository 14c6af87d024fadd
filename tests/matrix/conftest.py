import pytest

from tests.support.matrix_stage import MatrixStage


@pytest.fixture
async def stage(tmp_path):
    """The bot is listening, and has a direct chat with its owner. Whatever happens must replay."""
    stage = MatrixStage(tmp_path)
    await stage.start()
    yield stage
    try:
        await stage.assert_that_all_replays()
    finally:
        await stage.stop()
