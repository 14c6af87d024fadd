"""The three wire formats from the server's side: what each accepts, and how it answers."""

import json
import re
from collections import namedtuple
from dataclasses import dataclass


@dataclass(frozen=True)
class Reply:
    """A call is (name, arguments as text), with an id as an optional third.

    `ending` is `whole`; `json` to ignore `stream`; or, with no terminal event, `early` for a
    clean close, `dropped` for a broken connection and `stalled` for silence.
    """

    text: str = ""
    calls: tuple = ()
    reasoning: str = ""
    truncated: bool = False
    ending: str = "whole"
    input: int = 100
    output: int = 20
    cached: int = 0
    written: int = 0


class Invalid(Exception):
    pass


def require(condition, why):
    if not condition:
        raise Invalid(why)


def check_schema(schema):
    require(isinstance(schema, dict) and "$ref" not in schema, f"the schema {schema}")
    require(
        "array" not in schema.get("type", "") or "items" in schema, "array schema missing items"
    )
    properties = schema.get("properties", {})
    require(set(schema.get("required", [])) <= set(properties), "a required property is undefined")
    for inner in [*properties.values(), *schema.get("anyOf", [])]:
        check_schema(inner)
    if "items" in schema:
        check_schema(schema["items"])


class Reading:
    """Gathers a conversation, and checks the rules that all services share."""

    def __init__(self, body, parameters, tools):
        require(body["model"], "no model")
        unknown = set(body) - {"model", "stream", "temperature", "tools", *parameters.split()}
        require(not unknown, f"unknown parameters {unknown}")
        require(body.get("tools") != [], "an empty list of tools")
        sent = json.dumps(body, ensure_ascii=False).encode()
        require(sent.count(b'"cache_control"') <= 4, "over four cache breakpoints")
        if b'"prompt_cache_breakpoint"' in sent:
            require(re.search(r"gpt-(5\.[6-9]|[6-9])", body["model"]), "unsupported breakpoint")
        self.tools = [name for name, _ in tools]
        require(len(set(self.tools)) == len(tools), "two tools of one name")
        for name, schema in tools:
            require(re.fullmatch(r"[\w-]{1,64}", name, re.ASCII), f"the tool name {name}")
            require(schema["type"] == "object", f"the schema of {name}")
            require(not {"anyOf", "oneOf", "allOf", "enum", "not"} & set(schema), "a top choice")
            check_schema(schema)
        self.turns, self.images, self.open, self.ids = [], 0, set(), set()
        self.speaker = None
        # The large hosted models are lenient. Any other is held to Mistral's order of roles.
        self.strict = not re.search(r"gpt-\d|^o\d|claude|gemini|deepseek-", body["model"])
        self.mistral = "mistral" in body["model"]

    def begin(self, role):
        """A message starts. Calls and their results are no part of the alternation."""
        require(self.speaker or role == "user", "the first message is not the user's")
        require(role != self.speaker, f"roles must alternate, but {role} follows {role}")
        after_result = (self.speaker, role) == ("tool", "user")
        require(not (self.strict and after_result), "Unexpected role 'user' after role 'tool'")
        self.speaker = role

    def say(self, role, content):
        require(role in ("user", "assistant"), f"the role {role}")
        require(role == "assistant" or not self.open, f"no result for {self.open}")
        marked = not isinstance(content, str) and "prompt_cache_breakpoint" in content[-1]
        require(role == "user" or not marked, "a breakpoint on the model's own words")
        self.turns.append((role, self.text_of(content)))

    def text_of(self, content):
        parts = [{"text": content}] if isinstance(content, str) else content
        texts = [part["text"] for part in parts if "text" in part]
        require(parts and all(text.strip() for text in texts), "empty content")
        self.images += len(parts) - len(texts)
        return "\n".join(texts)

    def call(self, id, name, arguments):
        require(id and id not in self.ids, f"the call id {id!r} is missing or not unique")
        valid = "[A-Za-z0-9]{9}" if self.mistral else "[A-Za-z0-9_-]{1,40}"
        require(re.fullmatch(valid, id), f"the call id {id!r} does not match {valid}")
        require(re.fullmatch(r"[\w-]+", name, re.ASCII), f"a call of {name!r}")
        require(isinstance(json.loads(arguments), dict), "arguments that are no object")
        self.open.add(id)
        self.ids.add(id)

    def result(self, id, content):
        require(id in self.open, f"a result for no call: {id}")
        self.open.remove(id)
        self.speaker = "tool"
        self.turns.append(("tool", self.text_of(content)))

    def done(self, system):
        require(not self.open, f"no result for {self.open}")
        require(self.turns and self.turns[-1][0] != "assistant", "nothing to answer")
        return system, self.turns, self.tools, self.images


def halves(text):
    return [half for half in (text[: len(text) // 2], text[len(text) // 2 :]) if half]


def _cache_usage(reply):
    return {"cached_tokens": reply.cached, "cache_write_tokens": reply.written}


def read_responses(body):
    tools = [(tool["name"], tool["parameters"]) for tool in body.get("tools", [])]
    reading = Reading(
        body, "input instructions store include max_output_tokens prompt_cache_key reasoning", tools
    )
    items = body["input"]
    for item, following in zip(items, [*items[1:], {}], strict=True):
        role = item.get("role", "tool" if "output" in item else "assistant")
        # One answer is several items.
        if role == "user" or (role == "assistant" and reading.speaker != role):
            reading.begin(role)
        match item.get("type", "message"):
            case "message":
                require("type" in item or item["role"] == "user", "an answer without its type")
                reading.say(item["role"], item["content"])
            case "function_call":
                reading.call(item["call_id"], item["name"], item["arguments"])
            case "function_call_output":
                reading.result(item["call_id"], item["output"])
            case "reasoning":
                require("status" not in item, "status on a reasoning item")
                require(item.get("encrypted_content"), "a reasoning item that was not stored")
                require(isinstance(item["summary"], list), "no summary")
                kind = following.get("role", following.get("type"))
                require(kind in ("assistant", "function_call", "reasoning"), "lone reasoning")
            case kind:
                raise Invalid(f"the item type {kind}")
    return reading.done(body.get("instructions", ""))


def write_responses(reply, model):
    items = []
    if reply.reasoning:
        sealed = {"summary": [], "encrypted_content": reply.reasoning}
        items.append({"type": "reasoning", "id": "rs_1", **sealed})
    if reply.text:
        content = [{"type": "output_text", "text": reply.text, "annotations": []}]
        items.append({"type": "message", "id": "msg_1", "role": "assistant", "content": content})
        if reply.reasoning:
            items[-1]["phase"] = "commentary" if reply.calls else "final_answer"
    for name, arguments, id in reply.calls:
        made = {"call_id": id, "name": name, "arguments": arguments}
        items.append({"type": "function_call", "id": f"fc_{id}", **made})
    status = "incomplete" if reply.truncated else "completed"
    whole = {
        "object": "response",
        "model": model,
        "status": status,
        "incomplete_details": {"reason": "max_output_tokens"} if reply.truncated else None,
        "output": [item | {"status": status} for item in items],
        "usage": {
            "input_tokens": reply.input,
            "output_tokens": reply.output,
            "input_tokens_details": _cache_usage(reply),
        },
    }
    events = [{"type": "response.created", "response": {"status": "in_progress"}}]
    for index, item in enumerate(whole["output"]):
        at = {"output_index": index}
        if item["type"] == "message":
            delta = {"type": "response.output_text.delta", **at}
            events += [delta | {"delta": half} for half in halves(reply.text)]
        events.append({"type": "response.output_item.done", "item": item, **at})
    return whole, events, [{"type": f"response.{status}", "response": whole}]


def read_chat(body):
    tools = [(t["function"]["name"], t["function"]["parameters"]) for t in body.get("tools", [])]
    reading = Reading(
        body,
        "messages max_tokens max_completion_tokens stream_options"
        " reasoning_effort reasoning thinking",
        tools,
    )
    messages = list(body["messages"])
    system = reading.text_of(messages.pop(0)["content"]) if messages[0]["role"] == "system" else ""
    for message in messages:
        if message["role"] == "tool":
            images = reading.images
            reading.result(message["tool_call_id"], message["content"])
            require(reading.images == images, "an image in a message with role 'tool'")
            continue
        reading.begin(message["role"])
        require(not reading.open, f"no result for {reading.open}")
        require(message.get("tool_calls") != [], "an empty list of calls")
        if message.get("content") or "tool_calls" not in message:
            reading.say(message["role"], message["content"])
        for call in message.get("tool_calls", []):
            reading.call(call["id"], call["function"]["name"], call["function"]["arguments"])
    return reading.done(system)


def write_chat(reply, model):
    message = {"role": "assistant", "content": reply.text or None}
    deltas = [{"role": "assistant"}]
    if reply.reasoning:
        message["reasoning_content"] = reply.reasoning
        deltas += [{"reasoning_content": half} for half in halves(reply.reasoning)]
    deltas += [{"content": half} for half in halves(reply.text)]
    for index, (name, arguments, id) in enumerate(reply.calls):
        call = {"id": id, "type": "function", "function": {"name": name, "arguments": arguments}}
        message.setdefault("tool_calls", []).append(call)
        pieces = [call | {"function": {"name": name, "arguments": ""}}]
        pieces += [{"function": {"arguments": half}} for half in halves(arguments)]
        deltas += [{"tool_calls": [piece | {"index": index}]} for piece in pieces]
    reason = "length" if reply.truncated else "tool_calls" if reply.calls else "stop"
    usage = {
        "prompt_tokens": reply.input,
        "completion_tokens": reply.output,
        "prompt_tokens_details": _cache_usage(reply),
    }
    last = {"index": 0, "finish_reason": reason}
    return (
        {"model": model, "choices": [last | {"message": message}], "usage": usage},
        [{"choices": [{"index": 0, "delta": delta}]} for delta in deltas],
        [{"choices": [last | {"delta": {}}]}, {"choices": [], "usage": usage}, "[DONE]"],
    )


def read_messages(body):
    tools = [(tool["name"], tool["input_schema"]) for tool in body.get("tools", [])]
    reading = Reading(body, "messages system max_tokens thinking output_config", tools)
    require(body["max_tokens"] > 0, "max_tokens")
    require("temperature" not in body, "temperature is not supported")
    for message in body["messages"]:
        role, content = message["role"], message["content"]
        require(content, "empty content")
        if role == "assistant" or not reading.open:
            reading.begin(role)
        require(role == "user" or not reading.open, f"no result for {reading.open}")
        for block in [{"type": "text", "text": content}] if isinstance(content, str) else content:
            match block["type"]:
                case "tool_use":
                    require(re.fullmatch(r"[\w-]+", block["id"], re.ASCII), "the call id")
                    reading.call(block["id"], block["name"], json.dumps(block["input"]))
                case "tool_result":
                    reading.result(block["tool_use_id"], block["content"])
                case "thinking" | "redacted_thinking":
                    require(block.get("signature") or block["data"], "unsigned thinking")
                    require("cache_control" not in block, "cache_control on thinking")
                case _:
                    if reading.speaker != role:
                        reading.begin(role)
                    reading.say(role, [block])
        require(role == "assistant" or not reading.open, f"no result for {reading.open}")
    system = body.get("system", "")
    return reading.done(system if isinstance(system, str) else system[0]["text"])


def write_messages(reply, model):
    blocks = []
    if reply.reasoning:
        deltas = [("thinking_delta", "thinking", half) for half in halves(reply.reasoning)]
        block = {"type": "thinking", "thinking": reply.reasoning, "signature": "signed"}
        deltas.append(("signature_delta", "signature", "signed"))
        blocks.append((block, {"thinking": "", "signature": ""}, deltas))
    if reply.text:
        deltas = [("text_delta", "text", half) for half in halves(reply.text)]
        blocks.append(({"type": "text", "text": reply.text}, {"text": ""}, deltas))
    for name, arguments, id in reply.calls:
        deltas = [("input_json_delta", "partial_json", half) for half in halves(arguments)]
        given = json.loads(arguments) if reply.ending == "json" else {}
        block = {"type": "tool_use", "id": id, "name": name, "input": given}
        blocks.append((block, {}, deltas))
    usage = {
        "input_tokens": reply.input - reply.cached - reply.written,
        "cache_read_input_tokens": reply.cached,
        "cache_creation_input_tokens": reply.written,
    }
    start = {"type": "message", "role": "assistant", "model": model, "content": [], "usage": usage}
    events = [{"type": "message_start", "message": start}, {"type": "ping"}]
    for index, (block, blank, deltas) in enumerate(blocks):
        at = {"index": index}
        events.append({"type": "content_block_start", "content_block": block | blank, **at})
        for kind, name, piece in deltas:
            delta = {"type": kind, name: piece}
            events.append({"type": "content_block_delta", "delta": delta, **at})
        events.append({"type": "content_block_stop", **at})
    reason = "max_tokens" if reply.truncated else "tool_use" if reply.calls else "end_turn"
    end, spent = {"stop_reason": reason}, {"output_tokens": reply.output}
    whole = start | end | {"content": [block for block, _, _ in blocks], "usage": usage | spent}
    last = [{"type": "message_delta", "delta": end, "usage": spent}, {"type": "message_stop"}]
    return whole, events, last


Format = namedtuple("Format", "path read write")

FORMATS = {
    "responses": Format("/responses", read_responses, write_responses),
    "chat": Format("/chat/completions", read_chat, write_chat),
    "messages": Format("/v1/messages", read_messages, write_messages),
}
