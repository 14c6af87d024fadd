"""A loopback model with no latency: it asks for the file, then answers. Prints its URL.

`GET /stats` says what it has received since the last such request.
"""

import asyncio
import json
import os
import random
import time
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from benchmarks.workload import ANSWER, FILE_NAME, SUMMARY, prose
from tests.support.model_cache import as_cached

READERS = {"read_file", "fs_read"}

chance = random.Random(2)


class Call(NamedTuple):
    name: str
    arguments: str


def responses(request, said, serial):
    if isinstance(said, Call):
        item = {"type": "function_call", "call_id": serial, **said._asdict()}
        events = []
    else:
        part = {"type": "output_text", "text": said, "annotations": []}
        item = {"type": "message", "role": "assistant", "content": [part]}
        events = [{"type": "response.output_text.delta", "delta": said, "output_index": 0}]
    item |= {"id": f"item_{serial}", "status": "completed"}
    usage = {
        "input_tokens": 10,
        "output_tokens": 10,
        "total_tokens": 20,
        "input_tokens_details": {"cached_tokens": 0},
        "output_tokens_details": {"reasoning_tokens": 0},
    }
    whole = {"id": serial, "object": "response", "model": request["model"], "created_at": 0}
    whole |= {"status": "completed", "output": [item], "usage": usage}
    events.append({"type": "response.output_item.done", "item": item, "output_index": 0})
    return whole, [*events, {"type": "response.completed", "response": whole}]


def completions(request, said, serial):
    if isinstance(said, Call):
        call = {"index": 0, "id": serial, "type": "function", "function": said._asdict()}
        message, reason = {"tool_calls": [call]}, "tool_calls"
    else:
        message, reason = {"content": said}, "stop"
    choice = {"index": 0, "finish_reason": reason}
    usage = {"prompt_tokens": 10, "completion_tokens": 10, "total_tokens": 20}
    common = {"id": serial, "created": 0, "model": request["model"], "usage": usage}
    message["role"] = "assistant"
    whole = common | {"object": "chat.completion", "choices": [choice | {"message": message}]}
    chunk = common | {"object": "chat.completion.chunk", "choices": [choice | {"delta": message}]}
    return whole, [chunk]


def reply(path, request, said):
    """Gives the content type and the body of a response with a call or a text."""
    speak = responses if path.endswith("/responses") else completions
    whole, events = speak(request, said, f"call_{chance.getrandbits(96):024x}")
    if not request.get("stream"):
        return "application/json", json.dumps(whole)
    stream = "".join(f"data: {json.dumps(event)}\n\n" for event in events)
    return "text/event-stream", stream + "data: [DONE]\n\n" * (speak is completions)


def tool_names(request):
    return [tool.get("function", tool)["name"] for tool in request.get("tools", [])]


def last_message(request):
    return (request.get("input") or request["messages"])[-1]


def asks_for_summary(request):
    last = last_message(request)
    told = last.get("role") == "user" and "<summarize>" in str(last["content"])
    return told or not request.get("tools")


class Model:
    """Reads a file in each turn, and keeps the requests."""

    def __init__(self):
        self.received = []

    def answer(self, path, body):
        self.received.append((time.time(), body))
        request = json.loads(body)
        if asks_for_summary(request):
            return reply(path, request, prose(SUMMARY, chance))
        if last_message(request).get("role") != "user":
            return reply(path, request, prose(ANSWER, chance))
        (reader,) = READERS.intersection(tool_names(request))
        return reply(path, request, Call(reader, json.dumps({"path": FILE_NAME})))

    def stats(self):
        received, self.received = self.received, []
        texts = [as_cached(json.loads(body)) for _, body in received]
        return {
            "first_at": received[0][0] if received else None,
            "first_bytes": len(received[0][1]) if received else 0,
            "requests": len(received),
            "bytes": sum(map(len, texts)),
            "repeated": sum(len(os.path.commonprefix(p)) for p in pairwise(texts)),  # noqa: RUF071
        }


async def serve(model, reader, writer):
    try:
        while head := (await reader.readuntil(b"\r\n\r\n")).decode().lower():
            path = head.split()[1]
            length = head.partition("content-length:")[2].partition("\r")[0]
            body = await reader.readexactly(int(length or 0))
            if body:
                kind, text = model.answer(path, body)
            else:
                kind, text = "application/json", json.dumps(model.stats())
            start = f"HTTP/1.1 200 OK\r\ncontent-type: {kind}\r\ncontent-length: {len(text)}"
            writer.write(f"{start}\r\n\r\n{text}".encode())
    except (asyncio.IncompleteReadError, ConnectionError):
        writer.close()


async def listen(model):
    server = await asyncio.start_server(partial(serve, model), "127.0.0.1", 0)
    print(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1", flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(listen(Model()))
