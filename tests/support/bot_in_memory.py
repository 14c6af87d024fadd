"""The strict bot without its sockets and threads, so that it can run in virtual time."""

import asyncio
import json

from telegram.error import NetworkError
from telegram.request import BaseRequest

from tests.support.bot_server import Refusal, decoded


class InMemory(BaseRequest):
    """Carries the library's requests to a `StrictBot`, with the faults that the test asked for."""

    read_timeout = None

    def __init__(self, bot, clock):
        self._bot, self._clock, self._pushed = bot, clock, asyncio.Event()
        bot.on_push = self._pushed.set

    async def initialize(self):
        pass

    async def shutdown(self):
        pass

    async def do_request(self, url, method, request_data=None, *arguments, **timeouts):
        token, name, parameters = _read(url, request_data)
        fault = self._bot.take_call(name, parameters)
        if fault == "hang":
            with self._clock.resting():
                await asyncio.Event().wait()
        # A real request gives other tasks a turn, and can be cancelled.
        await asyncio.sleep(0)
        at_once = parameters | {"timeout": 0} if name == "getUpdates" else parameters
        try:
            while (result := self._bot.answer(token, name, at_once, fault)) == []:
                self._pushed.clear()
                await self._pushed.wait()
        except Refusal as refusal:
            return refusal.status, json.dumps(refusal.body).encode()
        if result is None:
            raise NetworkError("The connection was cut.")
        body = result if name == "download" else json.dumps({"ok": True, "result": result}).encode()
        return 200, body


def _read(url, request_data):
    """Gives a request's token, method and parameters, as the server would read them."""
    if "/file/bot" in url:
        token, _, path = url.partition("/file/bot")[2].partition("/")
        return token, "download", {"path": path}
    token, _, name = url.partition("/bot")[2].partition("/")
    parameters = decoded(request_data.json_parameters)
    for field, (file_name, data, _) in request_data.multipart_data.items():
        parameters[field] = {"file_name": file_name, "data": data}
    return token, name, parameters
