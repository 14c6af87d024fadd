"""Asks the server without the engine in between."""

from tamago.adapters.providers.endpoints import Endpoints
from tamago.adapters.providers.hosted import HttpProvider
from tamago.domain.messages import ModelChoice, Request, ToolMessage, ToolSpec, UserMessage
from tests.support.model_server import KEY

HELLO = UserMessage(text="hello")
TOOLS = (ToolSpec(name="look", description="Look."),)


def request(model, *messages, history=(), **choice):
    return Request(
        model=ModelChoice(name=model, **choice),
        system="Be brief.",
        tools=TOOLS,
        history=history,
        messages=(HELLO, *messages),
    )


async def answers(base, *requests, on_text=lambda piece: None):
    """One process's answers."""
    endpoints = Endpoints({}, requests[0].model.name, base=base, key=KEY)
    provider = HttpProvider(endpoints, 30)
    try:
        return [await provider.complete(each, on_text) for each in requests]
    finally:
        await provider.close()


async def answer(server, model, *messages, **options):
    return (await answers(server.url, request(model, *messages, **options)))[0]


def with_results(message):
    return [message, *(ToolMessage(call_id=call.id, text="seen") for call in message.calls)]
