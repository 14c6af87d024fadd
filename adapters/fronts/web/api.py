"""The requests that the page makes. Whoever can reach these is the owner."""

import json
import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Annotated, Self, TypeVar
from urllib.parse import quote

from pydantic import Base64Bytes, BaseModel, Field, ValidationError, model_validator
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from tamago.adapters.fronts.web.front import LARGEST_UPLOAD, WebFront
from tamago.adapters.fronts.web.live import Live
from tamago.adapters.fronts.web.looks import Look, Looks
from tamago.adapters.fronts.web.turns import Json, call_details
from tamago.application.chat.conversations import Conversations
from tamago.application.chat.front import FrontError
from tamago.domain.chat.conversations import WEB_CHAT, FileStored, is_conversation
from tamago.domain.errors import TamagoError, UsageError

M = TypeVar("M", bound=BaseModel)

MOST_FILES = 10
LARGEST_REQUEST = 2 * LARGEST_UPLOAD
"""Bytes. Files grow by a third on their way, and there is the text."""

TOO_LARGE = f"A message's files may take {LARGEST_UPLOAD // 1_000_000} MB in all."

_PICTURES = {
    rb"\x89PNG\r\n\x1a\n": "image/png",
    rb"\xff\xd8\xff": "image/jpeg",
    rb"GIF8[79]a": "image/gif",
    rb"(?s)RIFF....WEBP": "image/webp",
}
"""By their first bytes. Any other file is only downloaded, as SVG or HTML could carry a script."""

Key = Annotated[str, Field(pattern=r"^webchat-[0-9a-f]{32}$")]
Short = Annotated[str, Field(max_length=255)]


class Upload(BaseModel):
    name: Short
    data: Base64Bytes


class Message(BaseModel):
    """`edits` is the run whose place it takes, and `answers` the key of a question."""

    key: Key
    text: str = ""
    files: list[Upload] = Field([], max_length=MOST_FILES)
    edits: Short = ""
    answers: Short = ""

    @model_validator(mode="after")
    def _has_content(self) -> Self:
        if not (self.text.strip() or self.files):
            raise UsageError("The message is empty.")
        if sum(len(file.data) for file in self.files) > LARGEST_UPLOAD:
            raise HTTPException(413, TOO_LARGE)
        return self


class Press(BaseModel):
    key: Key
    button: Short


class Change(BaseModel):
    """`version` is the run of the message's version to go on from."""

    title: Short | None = None
    archived: bool | None = None
    version: Short | None = None


@dataclass(frozen=True)
class Api:
    """`about` gives what a page needs to know once, such as the commands."""

    front: WebFront
    conversations: Conversations
    looks: Looks
    live: Live
    about: Callable[[], Json]

    def routes(self) -> Starlette:
        def post(name: str, act: Callable[[str, Request], Awaitable[Json | None]]) -> Route:
            async def endpoint(request: Request) -> Response:
                if (answer := await act(_channel(request), request)) is None:
                    self.live.news.give()
                return _json(answer)

            return Route(f"/chats/{{chat}}/{name}", endpoint, methods=["POST"])

        routes = [
            post("look", self._look),
            post("messages", self._say),
            post("presses", self._press),
            post("changes", self._change),
            Route("/about", lambda request: _json(self.about())),
            Route("/calls/{run}/{version:int}", self._call),
            Route("/files/{id:path}", self._file),
        ]
        refusals = dict.fromkeys((TamagoError, ValidationError, ClientDisconnect), _refusal)
        return Starlette(routes=routes, exception_handlers={**refusals})

    async def _look(self, channel: str, request: Request) -> Json:
        return await self.looks.answer(channel, await _body(request, Look))

    async def _say(self, channel: str, request: Request) -> None:
        said = await _body(request, Message)
        if said.answers:
            await self.conversations.answer(channel, said.key, said.answers, said.text)
        else:
            files = [FileStored(name=each.name or "file", data=each.data) for each in said.files]
            await self.conversations.say(channel, said.key, said.text, files, said.edits)

    async def _press(self, channel: str, request: Request) -> None:
        press = await _body(request, Press)
        await self.conversations.approve(channel, press.key, press.button)

    async def _change(self, channel: str, request: Request) -> None:
        change = await _body(request, Change)
        if change.title is not None:
            await self.conversations.rename(channel, change.title)
        if change.archived is not None:
            await self.conversations.archive(channel, change.archived)
        if change.version is not None:
            await self.conversations.switch(channel, change.version)

    async def _call(self, request: Request) -> Response:
        store, asked = self.conversations.gateway.chats.store, request.path_params
        entries = await store.do(lambda: store.log.stream(asked["run"]))
        if (details := call_details(entries, asked["version"])) is None:
            raise HTTPException(404, "The log has no such call.")
        return _json(details)

    async def _file(self, request: Request) -> Response:
        file = await self.front.stored(request.path_params["id"])
        kind = next((kind for head, kind in _PICTURES.items() if re.match(head, file.data)), None)
        way = f"{'inline' if kind else 'attachment'}; filename*=UTF-8''{quote(file.name, safe='')}"
        headers = {"Content-Disposition": way}
        return Response(file.data, headers=headers, media_type=kind or "application/octet-stream")


async def read_body(request: Request) -> bytes:
    """Reads a request's body, and refuses one that is too large without keeping it."""
    body, size = bytearray(), 0
    # To its end, or a browser would see a broken connection and not the reason.
    async for piece in request.stream():
        if (size := size + len(piece)) <= LARGEST_REQUEST:
            body += piece
    if size > LARGEST_REQUEST:
        raise HTTPException(413, TOO_LARGE)
    return bytes(body)


async def _body(request: Request, shape: type[M]) -> M:
    # No form can send this type, and another site's script would have to ask first.
    if request.headers.get("content-type") != "application/json":
        raise HTTPException(415, "The body must be JSON.")
    return shape.model_validate_json(await read_body(request))


def _channel(request: Request) -> str:
    if not is_conversation(channel := f"{WEB_CHAT}/{request.path_params['chat']}"):
        raise HTTPException(404, "That is not a conversation's id.")
    return channel


def _json(value: object) -> Response:
    # Escaped to ASCII, since half a surrogate pair in a model's text has no UTF-8.
    return Response(json.dumps(value), media_type="application/json")


def _refusal(request: Request, error: Exception) -> Response:
    """The page sends again after a status from 500 up, and shows the reason for any other."""
    if isinstance(error, ValidationError):
        first = error.errors()[0]
        place = ".".join(map(str, first["loc"])) or "body"
        return PlainTextResponse(f"The request's {place} is wrong: {first['msg']}.", 400)
    status = 400 if isinstance(error, UsageError) else 404 if isinstance(error, FrontError) else 503
    return PlainTextResponse(str(error), status)
