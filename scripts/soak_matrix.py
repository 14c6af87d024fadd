"""The soak of soak.py, against a real Synapse. One room is encrypted, and one is a group.

uv venv /tmp/synapse && uv pip install --python /tmp/synapse matrix-synapse
uv run python -m scripts.soak_matrix /tmp/synapse/bin/python [--messages 500] [--kills 30]

The bot reaches Synapse through a relay, which spoils one call in ten and times the kills. Before
the first kill, the script measures how soon a reply is sent. With `--kills 0` it does only that.
"""

import argparse
import asyncio
import statistics
import threading
import time

import aiohttp
from aiohttp import web

from scripts.local_servers import free_port
from scripts.soak import Soak, conclude
from scripts.synapse import register, synapse
from tamago.application.chat.outbox import REPEAT
from tamago.domain.chat.batching import MENTION_DEBOUNCE
from tests.support.matrix_person import Person

ENCRYPTED, TIMED_MESSAGES = 1, 21
"""The number of the encrypted chat, and how many replies are timed in it and in a plain one."""


class SynapseChats:
    """Stands where the soak has its Bot API server. `sent` is what the owner's client shows."""

    def __init__(self, url):
        self.url, self.port = url, free_port()
        self.bot, _, token = register(url, "egg_bot")
        self.accounts = register(url, "owner"), register(url, "friend")
        self.environment = {
            "TAMAGO_MATRIX_HOMESERVER": f"http://127.0.0.1:{self.port}",
            "TAMAGO_MATRIX_TOKEN": token,
            "TAMAGO_MATRIX_ALLOW_USERS": self.accounts[0][0],
        }
        self.rooms, self.violations, self.chaos = {}, [], None
        self.polls, self.last_sync, self.last_send = 0, 0.0, 0.0
        self._loop = asyncio.new_event_loop()

    def __enter__(self):
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        self._do(self._open())
        return self

    def __exit__(self, *exception):
        self._do(self._close())

    def invite(self, chat):
        """Makes a room. One with a number below zero has a third member."""
        content = {"algorithm": "m.megolm.v1.aes-sha2"}
        state = [{"type": "m.room.encryption", "content": content}] if chat == ENCRYPTED else []
        invited = [self.bot, *([self.accounts[1][0]] if chat < 0 else [])]
        made = self._do(self.owner.room_create(invite=invited, initial_state=state))
        self.rooms[chat] = room = made.room_id
        self.wait_for(lambda: room in self.owner.rooms and self.bot in self.owner.rooms[room].users)
        self.wait_for(lambda: not self.owner.rooms[room].users[self.bot].invited)

    def say(self, text, chat):
        self._do(self.owner.say(self.rooms[chat], text))

    @property
    def sent(self):
        return [
            {"text": event["content"]["body"], "chat": {"id": chat}}
            for chat, room in self.rooms.items()
            for event in self.owner.shown(room, self.bot)
        ]

    def undecrypted(self):
        events = self.owner.seen[self.rooms[ENCRYPTED]]
        return sum(e["type"] == "m.room.encrypted" and bool(e["content"]) for e in events)

    def wait_for(self, condition, timeout=120):
        deadline = time.monotonic() + timeout
        while not condition():
            assert time.monotonic() < deadline, f"still waiting; the bot sent {self.sent[-5:]}"
            time.sleep(0.02)

    def _do(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _open(self):
        self._http, self.owner = aiohttp.ClientSession(), Person(self.url, *self.accounts[0])
        self._runner = web.ServerRunner(
            web.Server(self._relay, handler_cancellation=True), shutdown_timeout=0.1
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", self.port).start()
        await self.owner.catch_up()
        self._reading = asyncio.create_task(self._keep_reading())

    async def _close(self):
        self._reading.cancel()
        await self._runner.cleanup()
        await asyncio.gather(self.owner.close(), self._http.close())

    async def _keep_reading(self):
        while True:
            await self.owner.catch_up(10_000)

    async def _relay(self, request):
        sends = "/send/" in request.path
        self.last_send = time.monotonic() if sends else self.last_send
        self.polls += "since" in request.query
        try:
            data, fault = await request.read(), None
        except ConnectionError:
            return web.Response(status=400)
        if self.chaos:
            fault = self.chaos("sendMessage" if sends else request.path)
        if fault == 429:
            limited = {"errcode": "M_LIMIT_EXCEEDED", "error": "Slow down", "retry_after_ms": 500}
            return web.json_response(limited, status=429)
        if isinstance(fault, int):
            return web.Response(status=fault)
        if fault != "reset":
            headers = {"Authorization": request.headers["Authorization"]}
            url = aiohttp.client.URL(self.url + request.raw_path, encoded=True)
            async with self._http.request(request.method, url, data=data, headers=headers) as real:
                body = await real.read()
            if real.status >= 400:
                self.violations.append(f"{request.path}: {body}")
                print(self.violations[-1])
            if "since" in request.query and b"@owner" in body and self.last_sync is None:
                self.last_sync = time.monotonic()
        if fault:
            if request.transport:
                request.transport.abort()
            return web.Response()
        return web.Response(status=real.status, body=body, content_type=real.content_type)


class MatrixSoak(Soak):
    command_seconds = 1.2
    """Long enough for a preview, which the reply then replaces by an edit."""

    def service(self):
        return SynapseChats(self.options.url)

    def polls(self):
        return self.bot.polls

    def prepare(self):
        """Lets the bot join its rooms, and times its replies while nothing goes wrong."""
        self.bot.chaos, self.model.otherwise = None, "pong"
        process, polling = self.start()
        try:
            self.bot.wait_for(polling)
            for chat in self.chats:
                self.bot.invite(chat)
            for kind, chat in (("plain", self.chats[1]), ("encrypted", ENCRYPTED)):
                times = zip(*(self.timed(chat) for _ in range(TIMED_MESSAGES)), strict=True)
                own, whole = (statistics.median(each) * 1000 for each in times)
                print(f"{kind} room, median ms beyond the debounce: {own:.0f} from the sync to")
                print(f"  the send, and {whole:.0f} from the owner's send to the owner's client")
        finally:
            process.terminate()
            process.wait()
        self.bot.chaos, self.model.otherwise = self.chaos, self.respond

    def timed(self, chat):
        bot, count, began = self.bot, len(self.bot.sent), time.monotonic()
        bot.last_sync = None
        bot.say("ping", chat)
        bot.wait_for(lambda: len(bot.sent) > count)
        spans = bot.last_send - bot.last_sync, time.monotonic() - began
        time.sleep(0.2)
        return [span - MENTION_DEBOUNCE for span in spans]

    def verdict(self, status):
        texts = [message["text"] for message in self.bot.sent]
        return super().verdict(status) | {
            "marked as repeats": sum(REPEAT in text for text in texts),
            "previews left standing": sum(text.endswith("…") for text in texts),
            "messages that the bot could not decrypt": sum("decrypt" in text for text in texts),
            "replies that the owner could not decrypt": self.bot.undecrypted(),
        }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="The Python of an environment that has matrix-synapse.")
    for name, default in {"messages": 500, "chats": 5, "kills": 30, "seed": 1}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args(namespace=argparse.Namespace(outages=0))
    with synapse(options.python) as options.url:
        conclude(MatrixSoak, options)


if __name__ == "__main__":
    main()
