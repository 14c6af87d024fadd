from contextlib import AsyncExitStack

import pytest

from tamago.adapters.providers.hosted import HttpProvider
from tamago.settings import Settings
from tamago.testing import Scenario
from tamago.wiring.models import endpoints
from tests.support.model_server import ModelServer

MODELS = {"responses": "openai:gpt-6.2-sol", "chat": "openrouter:m", "messages": "anthropic:m"}


@pytest.fixture
def server():
    with ModelServer() as started:
        yield started


@pytest.fixture(params=list(MODELS))
def model(request):
    """One model of each wire format."""
    return MODELS[request.param]


@pytest.fixture
async def online(tmp_path, server):
    """Opens a scenario whose model is the server. Each is a new process to the same log."""
    opened = []
    async with AsyncExitStack() as stack:

        async def open(model=MODELS["responses"], *, timeout=30, **settings):
            settings = server.settings | {"llm_model": model} | settings
            provider = HttpProvider(endpoints(Settings.load(**settings)), timeout)
            stack.push_async_callback(provider.close)
            scenario = Scenario(tmp_path, model=provider, **settings)
            scenario.clock.advance(seconds=600 * len(opened))
            opened.append(await stack.enter_async_context(scenario))
            return scenario

        yield open
        if opened:
            assert [v for v in await opened[-1].replayed() if v.result == "diverged"] == []
