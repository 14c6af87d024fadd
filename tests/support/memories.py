"""Fills a scenario's memory, and reads back what a request held of it."""

import json

from tamago.wiring.memory import import_memory, search_memory


async def imported(scenario, *records, channel="cli"):
    """A record is its fields, or only its input."""
    fields = ({"input": each} if isinstance(each, str) else each for each in records)
    lines = [json.dumps({"in_channel": channel, "output": "Noted."} | each) for each in fields]
    return await import_memory(scenario.app, lines)


def chatter(count):
    return [f"filler number {number}" for number in range(count)]


async def found(scenario, query, channel="cli", limit=10):
    return [record.input for record in await search_memory(scenario.app, query, channel, limit)]


async def said(scenario, *texts, channel="cli"):
    """A turn for each text. Gives the id of the last."""
    for text in texts:
        scenario.model.will(f"re: {text}")
        await scenario.when(text, channel=channel)
    return scenario.run_id


def window(scenario):
    """The inputs of the records in the last request's window."""
    return [message.text for message in scenario.model.requests[-1].history[::2]]


def sent(scenario):
    """All the text of the last request."""
    request = scenario.model.requests[-1]
    return "\n".join([request.system, *(m.model_dump_json() for m in request.conversation)])
