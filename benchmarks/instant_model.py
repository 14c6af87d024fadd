"""A loopback model with no latency: it asks for the file, then answers. Prints its URL.

`GET /stats` says what it has received since the last such request.
"""

import argparse
import asyncio
import json
import os
import random
import time
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from benchmarks.workload import ANSWER, FILE, FILE_NAME, SUMMARY, prose, second_of
from tests.support.model_cache import PromptCache, as_cached, format_of

CACHED, WRITTEN = 0.05, 1.25
"""What a token costs that is read from the cache, or written to it, beside a plain one."""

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


class Model:
    """Reads a file in each turn, or `steps` files. It may hand off bub's tape every so many steps.

    A `billed` one keeps a bill, as if its turns came at the times of `second_of`, and no requests.
    """

    def __init__(self, steps, handoff, billed):
        self.steps, self.handoff = steps, handoff
        self.cache = PromptCache(lambda: second_of(self.turn)) if billed else None
        self.turn, self.step, self.handed_off_at = -1, 0, 0
        self.received = []

    def answer(self, path, body):
        arrived, request = time.time(), json.loads(body)
        said = self._next(request)
        if self.cache:
            self.cache.bill(format_of(request), request)
        else:
            self.received.append((arrived, body))
        speak = responses if path.endswith("/responses") else completions
        whole, events = speak(request, said, f"call_{chance.getrandbits(96):024x}")
        if not request.get("stream"):
            return "application/json", json.dumps(whole)
        stream = "".join(f"data: {json.dumps(event)}\n\n" for event in events)
        return "text/event-stream", stream + "data: [DONE]\n\n" * (speak is completions)

    def stats(self):
        report = self._bill() if self.cache else self._traffic()
        self.received.clear()
        return "application/json", json.dumps(report)

    def _next(self, request):
        """Gives a call or a text."""
        last = (request.get("input") or request["messages"])[-1]
        names = [tool.get("function", tool)["name"] for tool in request.get("tools", [])]
        from_user = last.get("role") == "user"
        if not names or (from_user and "<summarize>" in str(last["content"])):
            return prose(SUMMARY, chance)
        (reader,) = READERS.intersection(names)
        if self.cache and not from_user and self.step != (self.handed_off_at or None):
            result = str(last.get("output") or last["content"])
            assert len(result) >= FILE, f"The file was not read: {result}"
        if not self.steps:
            self.turn += from_user
            call = Call(reader, json.dumps({"path": FILE_NAME}))
            return call if from_user else prose(ANSWER, chance)
        if self.step == self.steps:
            return prose(ANSWER, chance)
        if self.handoff and self.step == self.handed_off_at + self.handoff:
            self.handed_off_at = self.step
            return Call("tape_handoff", json.dumps({"summary": prose(SUMMARY, chance)}))
        self.step += 1
        return Call(reader, json.dumps({"path": f"{self.step}.txt"}))

    def _bill(self):
        bills = self.cache.bills
        return {
            "billed": sum(
                b.input + (CACHED - 1) * b.cached + (WRITTEN - 1) * b.written for b in bills
            ),
            "cached": self.cache.cached_share,
            "largest": max(bill.input for bill in bills),
            "requests": len(bills),
        }

    def _traffic(self):
        received = self.received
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
            kind, text = model.answer(path, body) if body else model.stats()
            start = f"HTTP/1.1 200 OK\r\ncontent-type: {kind}\r\ncontent-length: {len(text)}"
            writer.write(f"{start}\r\n\r\n{text}".encode())
    except (asyncio.IncompleteReadError, ConnectionError):
        writer.close()


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=0)
    parser.add_argument("--handoff", type=int, default=0)
    parser.add_argument("--billed", action="store_true")
    model = Model(**vars(parser.parse_args()))
    server = await asyncio.start_server(partial(serve, model), "127.0.0.1", 0)
    print(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1", flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main())
