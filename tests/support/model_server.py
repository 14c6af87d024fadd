"""A scripted model on loopback that speaks Responses, Chat Completions and Anthropic's Messages.

    with ModelServer(call("bash", command="ls"), "Two files.") as server:
        subprocess.run(["tamago", "ask", "hi"], env=os.environ | server.env)
        assert server.requests[-1].results == ["a\\nb"]

It answers 400 to what the real services reject, and leaving the block then fails the test.
"""

import json
import re
import socket
import threading
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from tests.support.model_formats import FORMATS, Invalid, Reply

__all__ = ["KEY", "ModelServer", "Raw", "Reply", "Seen", "call", "refusal"]

KEY = "sk-loopback-0123456789abcdef"


_SITUATION = re.compile(
    r"\A(\(The conversation begins.\)\n)?(<now>[^\n]*\n+(.*</memory>\n+)?)?", re.DOTALL
)


def call(name, /, *more, **arguments):
    """A reply that calls a tool, and then the tools that the replies in `more` call."""
    return Reply(calls=((name, json.dumps(arguments)), *(c for m in more for c in m.calls)))


@dataclass(frozen=True)
class Raw:
    """A response as it stands. A dict is sent as JSON, and a list as a stream of events."""

    body: dict | list | str
    status: int = 200
    headers: dict = field(default_factory=dict)


def refusal(status, message="Refused.", *, headers=None, **fields):
    """An error in the services' shape. `fields` are such as `code`, `type` and `param`."""
    return Raw({"error": {"message": message, **fields}}, status, headers or {})


@dataclass(frozen=True)
class Seen:
    """A request. `turns` has (role, text) pairs, the same in every format."""

    format: str
    path: str
    headers: dict
    raw: bytes
    body: dict
    port: int
    system: str
    turns: list
    tools: list
    images: int

    @property
    def key(self):
        bearer = self.headers.get("authorization", "").removeprefix("Bearer ")
        return self.headers.get("x-api-key") or bearer

    @property
    def user(self):
        """The last user message, less the clock and the recalled records that stand before it."""
        said = [text for role, text in self.turns if role == "user"][-1]
        return _SITUATION.sub("", said)

    @property
    def results(self):
        return [text for role, text in self.turns if role == "tool"]


class ModelServer:
    """Gives its replies in order, then `otherwise`.

    Each is text, a Reply, a Raw, or a function from the Seen to one. A function runs in the
    request's own thread, so it may sleep or wait. `routes` maps any other path's end, such as
    `/audio/transcriptions`, to a Raw, and such requests are kept in `others`. Given a
    `cache` (a PromptCache), it reports the input that the cache bills, and not a Reply's own.
    """

    def __init__(self, *replies, otherwise=None, formats=tuple(FORMATS), routes=None, cache=None):
        self.cache = cache
        self.replies, self.otherwise = deque(replies), otherwise
        self.formats, self.routes = formats, dict(routes or {})
        self.requests, self.others, self.rejected, self.targets = [], [], [], []
        self.closing = threading.Event()
        self._lock = threading.Lock()
        self.http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler, bind_and_activate=False)
        self.http.request_queue_size, self.http.model = 256, self
        self.http.server_bind()
        self.http.server_activate()
        self.root = f"http://127.0.0.1:{self.http.server_port}"
        self.url = f"{self.root}/v1"
        self.env = {"TAMAGO_LLM_API_BASE": self.url, "TAMAGO_LLM_API_KEY": KEY}
        self.settings = {"llm_api_base": self.url, "llm_api_key": KEY}

    def will(self, *replies):
        self.replies.extend(replies)

    def __enter__(self):
        threading.Thread(target=self.http.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, kind, error, traceback):
        self.closing.set()
        self.http.shutdown()
        self.http.server_close()
        assert kind or not self.rejected, self.rejected

    def answer(self, path, headers, raw, port):
        """The Raw to send, and how its stream ends."""
        name = next((n for n in self.formats if path.endswith(FORMATS[n].path)), None)
        if name is None:
            self.others.append(Seen("", path, headers, raw, {}, port, "", [], [], 0))
            found = (given for end, given in self.routes.items() if path.endswith(end))
            return next(found, Raw({"detail": "Not Found"}, 404)), "whole"
        try:
            body = json.loads(raw)
            seen = Seen(name, path, headers, raw, body, port, *FORMATS[name].read(body))
        except (Invalid, KeyError, TypeError, ValueError) as error:
            self.rejected.append(repr(error))
            return refusal(400, repr(error), type="invalid_request_error"), "whole"
        with self._lock:
            self.requests.append(seen)
            number = len(self.requests)
            reply = self.replies.popleft() if self.replies else self.otherwise
        reply = reply(seen) if callable(reply) else reply
        reply = Reply(reply) if isinstance(reply, str) else reply
        if not isinstance(reply, Reply):
            return reply or refusal(403, f"The script has no reply {number}."), "whole"
        if self.cache:
            with self._lock:
                bill = self.cache.bill(name, body)
            reply = replace(reply, input=bill.input, cached=bill.cached, written=bill.written)
        calls = tuple((*c, f"call_{number}_{n}")[:3] for n, c in enumerate(reply.calls, 1))
        whole, events, terminal = FORMATS[name].write(replace(reply, calls=calls), body["model"])
        if reply.ending == "json" or not body.get("stream"):
            return Raw(whole), "whole"
        return Raw(events + terminal if reply.ending == "whole" else events), reply.ending


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        raw = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        path, port = self.path.partition("?")[0], self.client_address[1]
        self.server.model.targets.append(self.path)
        given, ending = self.server.model.answer(path, headers, raw, port)
        if isinstance(given.body, list):
            kind, text = "text/event-stream", "".join(map(_event, given.body))
        elif isinstance(given.body, dict):
            kind, text = "application/json", json.dumps(given.body)
        else:
            kind, text = "text/html", given.body
        data, broken = text.encode(), ending in ("stalled", "dropped")
        sent = {"content-type": kind, "content-length": len(data) + broken} | given.headers
        head = "".join(f"{name}: {value}\r\n" for name, value in sent.items())
        self.wfile.write(f"HTTP/1.1 {given.status} -\r\n{head}\r\n".encode() + data)
        if ending == "stalled":
            self.server.model.closing.wait()
        if broken:
            self.connection.shutdown(socket.SHUT_RDWR)

    do_GET = do_POST

    def handle(self):
        with suppress(OSError):
            super().handle()


def _event(event):
    if isinstance(event, str):
        return f"data: {event}\n\n"
    name = f"event: {event['type']}\n" if "type" in event else ""
    return f"{name}data: {json.dumps(event)}\n\n"
