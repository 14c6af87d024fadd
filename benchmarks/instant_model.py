"""A loopback model with no latency: it asks for the file, then answers. Prints its URL.

`GET /stats` says what it has received since the last such request.
"""

import asyncio
import json
import os
import random
import time
from itertools import pairwise

from benchmarks.workload import ANSWER, FILE_NAME, prose
from tests.support.model_cache import as_cached

ARGUMENTS = json.dumps({"path": FILE_NAME})
chance = random.Random(2)
received: list[tuple[float, bytes]] = []


def responses(request, tool, serial):
    if tool:
        item = {"type": "function_call", "call_id": serial, "name": tool, "arguments": ARGUMENTS}
        events = []
    else:
        text = prose(ANSWER, chance)
        part = {"type": "output_text", "text": text, "annotations": []}
        item = {"type": "message", "role": "assistant", "content": [part]}
        events = [{"type": "response.output_text.delta", "delta": text, "output_index": 0}]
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


def completions(request, tool, serial):
    function = {"name": tool, "arguments": ARGUMENTS}
    call = {"index": 0, "id": serial, "type": "function", "function": function}
    message = {"tool_calls": [call]} if tool else {"content": prose(ANSWER, chance)}
    choice = {"index": 0, "finish_reason": "tool_calls" if tool else "stop"}
    usage = {"prompt_tokens": 10, "completion_tokens": 10, "total_tokens": 20}
    common = {"id": serial, "created": 0, "model": request["model"], "usage": usage}
    message["role"] = "assistant"
    whole = common | {"object": "chat.completion", "choices": [choice | {"message": message}]}
    chunk = common | {"object": "chat.completion.chunk", "choices": [choice | {"delta": message}]}
    return whole, [chunk]


def answer(path, body):
    received.append((time.time(), body))
    request = json.loads(body)
    last = (request.get("input") or request["messages"])[-1]
    names = [tool.get("function", tool)["name"] for tool in request.get("tools", [])]
    wants_file = last.get("role") == "user" and "<summarize>" not in str(last["content"])
    tool = next((n for n in names if "read" in n), "") if wants_file else ""
    speak = responses if path.endswith("/responses") else completions
    whole, events = speak(request, tool, f"call_{chance.getrandbits(96):024x}")
    if not request.get("stream"):
        return "application/json", json.dumps(whole)
    end = "data: [DONE]\n\n" if speak is completions else ""
    return "text/event-stream", "".join(f"data: {json.dumps(event)}\n\n" for event in events) + end


def stats():
    texts = [as_cached(json.loads(body)) for _, body in received]
    pairs = pairwise(texts)
    report = {
        "first_at": received[0][0] if received else None,
        "first_bytes": len(received[0][1]) if received else 0,
        "requests": len(received),
        "bytes": sum(map(len, texts)),
        "repeated": sum(len(os.path.commonprefix(pair)) for pair in pairs),  # noqa: RUF071
    }
    received.clear()
    return "application/json", json.dumps(report)


async def serve(reader, writer):
    try:
        while head := (await reader.readuntil(b"\r\n\r\n")).decode().lower():
            path = head.split()[1]
            length = head.partition("content-length:")[2].partition("\r")[0]
            body = await reader.readexactly(int(length or 0))
            kind, text = answer(path, body) if body else stats()
            start = f"HTTP/1.1 200 OK\r\ncontent-type: {kind}\r\ncontent-length: {len(text)}"
            writer.write(f"{start}\r\n\r\n{text}".encode())
    except (asyncio.IncompleteReadError, ConnectionError):
        writer.close()


async def main():
    server = await asyncio.start_server(serve, "127.0.0.1", 0)
    print(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1", flush=True)
    await server.serve_forever()


if __name__ == "__main__":
    asyncio.run(main())
