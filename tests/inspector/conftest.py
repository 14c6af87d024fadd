import re
from html import unescape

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


@pytest.fixture
def read(client):
    """The words of a page, or of one of its regions."""

    async def words(path, region=None):
        answer = await client.get(path)
        assert answer.status_code == 200, answer.text
        html = answer.text
        if region:
            html = html.partition(f'id="{region}"')[2].partition("data-region>")[2]
            html = html.partition("data-region>")[0].rpartition("<")[0]
        return " ".join(unescape(re.sub(r"<[^>]*>", " ", html)).split())

    return words
