"""What `tamago ui` serves, in this process: a real clock and log, and a scripted model."""

import asyncio
import secrets
from base64 import b64encode
from contextlib import AsyncExitStack
from functools import partial

import httpx2

from tamago.adapters.inspector.gate import Gate
from tamago.adapters.inspector.server import listen, serving
from tamago.application.history.replay import replay
from tamago.bootstrap import open_app
from tamago.settings import Settings
from tamago.testing import FakeShell, ScriptedModel, says
from tamago.wiring.history import current_swaps
from tamago.wiring.inspector import inspector
from tamago.wiring.web_pages import own_chat

CHAT = "a1" * 8
CHANNEL = f"webchat/{CHAT}"


def new_key():
    return f"webchat-{secrets.token_hex(16)}"


class Writing:
    """A reply that streams its first piece, and the rest once it may `go`."""

    def __init__(self, first, rest="", answer=None):
        self.first, self.rest, self.answer = first, rest, answer or says(first + rest)
        self.begun, self.go = asyncio.Event(), asyncio.Event()


class Model(ScriptedModel):
    async def complete(self, request, on_text):
        if not (self.replies and isinstance(self.replies[0], Writing)):
            return await super().complete(request, on_text)
        self.requests.append(request)
        reply = self.replies.popleft()
        on_text(reply.first)
        reply.begun.set()
        await reply.go.wait()
        on_text(reply.rest)
        return reply.answer


class Visitor:
    """Makes the page's requests, having opened the link."""

    def __init__(self, link):
        self.link = link
        self.http = httpx2.AsyncClient(base_url=link.partition("?")[0], trust_env=False, timeout=30)

    async def __aenter__(self):
        (await self.http.get(self.link)).raise_for_status()
        return self

    async def __aexit__(self, *exception):
        await self.http.aclose()

    async def post(self, name, chat=CHAT, **body):
        return await self.http.post(f"api/chats/{chat}/{name}", json=body)

    async def say(self, text, files=(), **fields):
        files = [{"name": name, "data": b64encode(data).decode()} for name, data in files]
        return await self.post("messages", **{"key": new_key(), **fields}, text=text, files=files)

    async def until(self, condition, chat=CHAT):
        """Gives the whole state of a conversation, once that meets the condition."""
        async with asyncio.timeout(30):
            while True:
                state = (await self.post("look", chat)).raise_for_status().json()
                if condition(state):
                    return state
                await self.post("look", chat, seen=state["seen"], wait=True)

    async def settled(self, chat=CHAT):
        def idle(state):
            return not state["waiting"] and all(t["status"] != "running" for t in state["turns"])

        return await self.until(idle, chat)

    async def exchange(self, text, chat=CHAT, **fields):
        """Gives the turn that answers a message."""
        (await self.say(text, chat=chat, **fields)).raise_for_status()
        return (await self.settled(chat))["turns"][-1]


def said(state):
    """Gives the words of a conversation, both sides', in order."""
    return [
        each["text"]
        for turn in state["turns"]
        for each in (turn["message"] or {}, *turn["parts"])
        if each.get("kind", "text") in ("text", "heard") and "text" in each
    ]


class Ui:
    """It starts again on the same port, with a new link. The model echoes by default."""

    def __init__(self, folder, **settings):
        self.workspace, self.config = folder / "workspace", folder / "config"
        self.workspace.mkdir(exist_ok=True)
        self.settings = {"approval": "off", "timezone": "UTC", **settings}
        self.model = Model(otherwise=lambda request: f"Re: {request.messages[-1].text}")
        self.shell, self.port = FakeShell(), 0

    async def start(self, entries=(), **settings):
        self.settings |= settings
        chosen = Settings.alone(config_base=self.config, workspace=self.workspace, **self.settings)
        self._parts = AsyncExitStack()
        enter, gate = self._parts.enter_async_context, Gate(has_chat=True)
        self.app = await enter(open_app(chosen, provider=self.model, shell=self.shell))
        if entries:
            self.app.log.append(entries)
        api = await enter(own_chat(self.app))
        site = inspector(self.app, gate, partial(current_swaps, self.app), chat=api.routes())
        listener = self._parts.enter_context(listen("127.0.0.1", self.port))
        await enter(serving(site, listener, api.live.close))
        self.port = listener.getsockname()[1]
        self.link = gate.link(self.port)
        self.visitor = await enter(Visitor(self.link))
        self.gate = gate

    async def stop(self):
        await self._parts.aclose()

    async def __aenter__(self):
        await self.start()
        return self

    async def __aexit__(self, failure, *details):
        try:
            for run in [] if failure else self.app.runs.latest():
                assert (await replay(self.app.log.stream(run.id))).result != "diverged"
        finally:
            await self.stop()
