import httpx2
import pytest

from tests.inspector.serving import serving


@pytest.fixture
async def link(scenario):
    async with serving(scenario.app) as printed:
        yield printed


@pytest.fixture
async def client(link):
    """Has opened the link, and takes paths such as `runs`."""
    async with httpx2.AsyncClient(base_url=link.partition("?")[0], trust_env=False) as opened:
        await opened.get(link)
        yield opened
