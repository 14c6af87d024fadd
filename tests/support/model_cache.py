"""A prompt cache by each provider's published rules, and the bill that follows from it.

    cache = PromptCache(clock=lambda: now)
    with ModelServer(otherwise="ok", cache=cache) as server: ...
    cache.cached_share, cache.billed_input, cache.bills

`cache.bill(format, body)` also works alone, on the body of any client. Four bytes count as a token.

- Claude writes at `cache_control` and reads up to 20 blocks before it. It keeps for 5 minutes.
- GPT-5.6 and later write at the last three breakpoints and the end, and read at breakpoints and at
  the ends of the user's and the tools' messages. They keep for 30 minutes.
- All others read the longest prefix seen in the last 5 minutes, in steps of 128 tokens.

None keeps under 1,024 tokens. A read costs 0.1 of the price, and a write by the first two 1.25.
"""

import json
import re
import time
from dataclasses import dataclass
from hashlib import sha256

LEAST, STEP, LOOK_BACK, IMAGE_TOKENS = 1024, 128, 20, 1000
LIFETIMES = {"5m": 300, "30m": 1800, "1h": 3600, "12h": 43_200}
MARKS = ("cache_control", "prompt_cache_breakpoint")


@dataclass(frozen=True)
class Bill:
    """One request's tokens. `input` includes the others. The rates are multiples of the price."""

    input: int
    cached: int = 0
    written: int = 0
    write_rate: float = 1.25
    read_rate: float = 0.1

    @property
    def billed_input(self):
        """How many tokens at the plain input price cost the same."""
        fresh = self.input - self.cached - self.written
        return fresh + self.cached * self.read_rate + self.written * self.write_rate


@dataclass(frozen=True)
class Prefix:
    """The request up to the end of one block."""

    digest: bytes
    tokens: int
    mark: dict | None
    ends_input: bool
    """Whether it ends a message that the model did not write."""


class PromptCache:
    def __init__(self, clock=time.monotonic):
        self.clock, self.bills, self._kept = clock, [], {}

    @property
    def cached_share(self):
        return sum(bill.cached for bill in self.bills) / sum(bill.input for bill in self.bills)

    @property
    def billed_input(self):
        return sum(bill.billed_input for bill in self.bills)

    def bill(self, format, body):
        """Reads and writes the cache for one request, and adds its bill to `bills`."""
        blocks, model = list(_blocks(format, body)), body["model"]
        if format == "messages" or "claude" in model:
            bill = self._claude(_prefixes(body, blocks, "cache_control"), body)
        elif re.search(r"gpt-(5\.[6-9]|[6-9])", model):
            bill = self._openai(_prefixes(body, blocks, "prompt_cache_breakpoint"), body)
        else:
            bill = self._automatic(body, b"".join(data for data, _, _ in blocks))
        self.bills.append(bill)
        return bill

    def _claude(self, prefixes, body):
        marks = {n: prefix.mark for n, prefix in enumerate(prefixes) if prefix.mark}
        if "cache_control" in body:
            marks[len(prefixes) - 1] = body["cache_control"]
        read = [p for n in marks for p in prefixes[max(n - LOOK_BACK + 1, 0) : n + 1]]
        written = [(prefixes[n], LIFETIMES[mark.get("ttl", "5m")]) for n, mark in marks.items()]
        long = any(lifetime > LIFETIMES["5m"] for _, lifetime in written)
        return Bill(prefixes[-1].tokens, *self._use(read, written), write_rate=2 if long else 1.25)

    def _openai(self, prefixes, body):
        options = body.get("prompt_cache_options", {})
        read = [prefix for prefix in prefixes if prefix.mark]
        written = read[-4:]
        if options.get("mode") != "explicit":
            written = [*read[-3:], prefixes[-1]]
            read = [prefix for prefix in prefixes if prefix.mark or prefix.ends_input]
        lifetime = LIFETIMES[options.get("ttl", "30m")]
        return Bill(prefixes[-1].tokens, *self._use(read[-80:], [(p, lifetime) for p in written]))

    def _automatic(self, body, data):
        steps = [(data[at : at + STEP * 4], {}, False) for at in range(0, len(data), STEP * 4)]
        prefixes = [p for p in _prefixes(body, steps, "") if p.tokens % STEP == 0]
        cached, _ = self._use(prefixes, [(prefix, LIFETIMES["5m"]) for prefix in prefixes])
        return Bill(len(data) // 4, cached)

    def _use(self, read, written):
        """The tokens read and written. Reading a prefix starts its lifetime again."""
        now, cached, stored = self.clock(), 0, 0
        for prefix in read:
            used, lifetime = self._kept.get(prefix.digest, (now, 0))
            if now < used + lifetime:
                cached = max(cached, prefix.tokens)
                self._kept[prefix.digest] = (now, lifetime)
        for prefix, lifetime in written:
            if prefix.tokens >= LEAST:
                stored = max(stored, prefix.tokens)
                self._kept[prefix.digest] = (now, lifetime)
        return cached, max(stored - cached, 0)


def format_of(body):
    """Names the OpenAI format of a request."""
    return "responses" if "input" in body else "chat"


def as_cached(body):
    """An OpenAI request's bytes as a cache compares them: in order, and without the marks."""
    return b"".join(data for data, _, _ in _blocks(format_of(body), body))


def _prefixes(body, blocks, mark):
    settings = ("model", "prompt_cache_key", "reasoning", "reasoning_effort", "thinking")
    digest, size, prefixes = sha256(repr([body.get(name) for name in settings]).encode()), 0, []
    for data, block, ends_input in blocks:
        digest.update(data)
        size += len(data)
        prefixes.append(Prefix(digest.digest(), size // 4, block.get(mark), ends_input))
    return prefixes


def _blocks(format, body):
    """Each block in the order that the model reads: its bytes, its JSON, and `ends_input`."""
    for tool in body.get("tools", []):
        yield _rendered(tool), tool, False
    system = body.get("instructions") or body.get("system")
    messages = body["input" if format == "responses" else "messages"]
    if isinstance(messages, str):
        messages = [{"role": "user", "content": messages}]
    for message in [{"role": "system", "content": system}] * bool(system) + messages:
        content = message.get("content") or message.get("output") or []
        parts = [{"text": content}] if isinstance(content, str) else content
        head = {k: v for k, v in message.items() if k not in ("content", "output", "type")}
        is_input = message.get("role") in ("user", "tool") or "output" in message
        for number, part in enumerate(parts or [{}], 1):
            data = (_rendered(head) if number == 1 else b"") + _rendered(part)
            yield data, part, is_input and number == len(parts)


def _rendered(block):
    """The same bytes whether the block is marked or not, and whether text is a string or a part."""
    if "text" in block:
        return block["text"].encode()
    data = json.dumps({k: v for k, v in block.items() if k not in MARKS}).encode()
    is_image = "image" in str(block.get("type"))
    return sha256(data).digest() * (IMAGE_TOKENS // 8) if is_image else data
