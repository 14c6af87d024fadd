"""Edges: what crossed the border between Tamago and the outside, in the form it had there."""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import compress, count
from operator import ne
from typing import Annotated, Literal, NamedTuple, Self

from pydantic import Field

from tamago.domain.redaction import MARKER, Redactor
from tamago.domain.values import Value

LARGEST_FILE = 2 << 20
LARGEST_EXCHANGE = 32 << 20
"""Bytes. The content of a larger file, request or response is withheld."""

_BETWEEN_ITEMS = "},{"
_in_pieces = re.compile(re.escape(_BETWEEN_ITEMS)).split
"""Cuts a request between its items, in half the time that `str.split` takes."""
_LENIENT_JSON = json.JSONDecoder(strict=False)
_TEXT_FIELD = re.compile(r'"(\w+)": ?"([^"\\]*(?:\\.[^"\\]*)*)"')


class _Edge(Value):
    """`stream` is the run or the message that it belongs to, and `at` is in milliseconds.

    The `body` is in pieces, most of which the next edge of its `series` repeats.
    """

    stream: str = ""
    step: str = ""
    at: int = 0
    body: tuple[str, ...] = ()
    withheld: bool = False
    """Whether content was left out, for its size or for a secret that it held."""

    @property
    def series(self) -> str:
        return ""

    @property
    def text(self) -> str:
        return "".join(self.body)


class Arrival(_Edge):
    """A front's raw update, as JSON, for the bot `bot`.

    It replied to the message `replied_id`, which was known to be of the run `replied_run`. An edit
    corrected the message `corrected_id`.
    """

    kind: Literal["arrival"] = "arrival"
    bot: str = ""
    address: str = ""
    sender: str = ""
    corrected_id: str = ""
    replied_id: str = ""
    replied_run: str = ""

    def redacted(self, redactor: Redactor) -> Self:
        return self.but(body=(_without_secrets(redactor.text(self.text), redactor),))


class Manner(Value):
    """What a process had learnt of a model before it worded a request.

    `arguments` are those of the API's format, `swaps` is JSON, `refused` names tools, and `stale`
    holds the positions of the messages whose sealed reasoning was left out.
    """

    arguments: tuple[int, ...] = ()
    wants: tuple[str, ...] = ()
    swaps: str = "[]"
    refused: tuple[str, ...] = ()
    stale: tuple[int, ...] = ()


class ModelExchange(_Edge):
    """A request's body as it was posted to `path`, and the response as it came.

    `chunks` are the sizes in which it came. A `status` of 0 says that none came. The first
    exchange of an attempt has a `manner`; the others ask again after a refusal.
    """

    kind: Literal["exchange"] = "exchange"
    path: str
    manner: Manner | None = None
    status: int = 0
    headers: tuple[tuple[str, str], ...] = ()
    response: str = ""
    chunks: tuple[int, ...] = ()

    @classmethod
    def of(cls, path: str, request: bytes, response: list[bytes], status: int) -> Self:
        whole = b"".join(response)
        if max(len(request), len(whole)) > LARGEST_EXCHANGE:
            return cls(path=path, status=status, withheld=True)
        text = whole.decode(errors="replace")
        return cls(
            path=path,
            body=tuple(_in_pieces(request.decode())),
            status=status,
            response=text,
            chunks=tuple(map(len, response[:-1])),
            withheld=text.encode() != whole,
        )

    @property
    def series(self) -> str:
        return self.path

    @property
    def text(self) -> str:
        return _BETWEEN_ITEMS.join(self.body)

    def without_response(self) -> Self:
        return self.but(response="", chunks=(), withheld=True)

    def redacted(self, redactor: Redactor) -> Self:
        """A response with a secret is withheld whole, since a stream may have cut it anywhere."""
        if not redactor.secrets:
            return self
        edge, text = self, self.text
        if (clean := _without_secrets(text, redactor)) != text:
            edge = edge.but(body=tuple(_in_pieces(clean)))
        joined = f"{self.response} {_streamed(self.response)}"
        return edge if _without_secrets(joined, redactor) == joined else edge.without_response()


class FileRead(_Edge):
    """What a tool found at a path. `config` and `home` are where `skills:` and `~` led.

    A folder's body lists its names. A file that the tool went on to replace is `replaced`.
    """

    kind: Literal["file"] = "file"
    path: str
    found: Literal["file", "folder", "nothing"] = "file"
    encoding: Literal["utf-8", "latin-1"] = "utf-8"
    """How to turn the body into the file's bytes."""
    replaced: Literal["", "whole", "in part"] = ""
    config: str = ""
    home: str = ""

    @classmethod
    def of(cls, path: str, data: bytes) -> Self:
        if len(data) > LARGEST_FILE:
            return cls(path=path, withheld=True)
        try:
            return cls(path=path, body=tuple(data.decode().splitlines(keepends=True)))
        except UnicodeDecodeError:
            lines = data.splitlines(keepends=True)
            body = tuple(line.decode("latin-1") for line in lines)
            return cls(path=path, body=body, encoding="latin-1")

    @property
    def series(self) -> str:
        return self.path

    @property
    def data(self) -> bytes:
        return self.text.encode(self.encoding, "replace")

    def without_content(self) -> Self:
        return self.but(body=(), withheld=True)

    def redacted(self, redactor: Redactor) -> Self:
        """A file with a secret is withheld whole, since redacting it would move its offsets."""
        # Without its NULs, a file shows a key that it holds in UTF-16.
        text = self.text.replace("\0", "")
        edge = self if redactor.text(text) == text else self.without_content()
        return edge.but(path=redactor.text(edge.path))


class Delivered(_Edge):
    """One part of a message as a chat got it. `step` is its key in the outbox.

    `styles` is its formatting in the front's own terms, as JSON. A part that was `reworded` is not
    what was first tried: the chat refused that, or may have got it already.
    """

    kind: Literal["delivery"] = "delivery"
    styles: str = "[]"
    reply_to: str = ""
    buttons: tuple[str, ...] = ()
    reworded: bool = False

    def redacted(self, redactor: Redactor) -> Self:
        styles = _without_secrets(self.styles, redactor)
        return self.but(body=(redactor.text(self.text),), styles=styles)


COMMAND, ENDING, PAGE = "command", "the command's ending", "the page"
"""The lookups of `bash` and `fetch`: what the shell was given, what came of it, and a download."""


class LookedUp(_Edge):
    """What a guard, a tool or a command learnt from outside the record, as JSON by question.

    `config` and `home` are as in `FileRead`.
    """

    kind: Literal["lookups"] = "lookups"
    config: str = ""
    home: str = ""

    @classmethod
    def of(cls, answers: Mapping[str, object]) -> Self:
        return cls(body=(json.dumps(answers),))

    @property
    def answers(self) -> dict[str, object] | None:
        try:
            return dict(json.loads(self.text))
        except (ValueError, TypeError, RecursionError):
            return None

    def redacted(self, redactor: Redactor) -> Self:
        text = _without_secrets(self.text, redactor)
        return self if text == self.text else self.but(body=(), withheld=True)


Edge = Annotated[
    Arrival | ModelExchange | FileRead | LookedUp | Delivered, Field(discriminator="kind")
]


def last_attempt(edges: Iterable[Edge]) -> list[ModelExchange]:
    """The exchanges that gave a step its result. Earlier ones tried another API, or met a crash."""
    attempt: list[ModelExchange] = []
    for edge in edges:
        if isinstance(edge, ModelExchange):
            attempt = [edge] if edge.manner else [*attempt, edge]
    return attempt


class Splice(NamedTuple):
    """A body, given as the `head` and `tail` pieces of an earlier one and what stands between."""

    head: int
    middle: tuple[str, ...]
    tail: int

    @classmethod
    def between(cls, earlier: tuple[str, ...], body: tuple[str, ...]) -> Self:
        head = _alike(earlier, body)
        tail = _alike(earlier[head:][::-1], body[head:][::-1])
        return cls(head, body[head : len(body) - tail], tail)

    def onto(self, earlier: tuple[str, ...]) -> tuple[str, ...]:
        """Raises ValueError if the earlier body does not have the pieces."""
        if min(self.head, self.tail) < 0 or self.head + self.tail > len(earlier):
            raise ValueError("it repeats more than the edge before it holds")
        return earlier[: self.head] + self.middle + earlier[len(earlier) - self.tail :]


def _alike(one: tuple[str, ...], other: tuple[str, ...]) -> int:
    return next(compress(count(), map(ne, one, other)), min(len(one), len(other)))


def _without_secrets(text: str, redactor: Redactor) -> str:
    for secret in redactor.secrets:
        for spelling in _spellings(secret):
            text = text.replace(spelling, MARKER)
    return text


@lru_cache(maxsize=256)
def _spellings(secret: str) -> set[str]:
    """In JSON a secret may be escaped once, or twice within a call's arguments."""
    once = json.dumps(secret, ensure_ascii=False)[1:-1]
    return {secret, once, json.dumps(once, ensure_ascii=False)[1:-1]}


def _streamed(response: str) -> str:
    """The texts of a stream's events, with the pieces of each field joined."""
    pieces: defaultdict[str, list[str]] = defaultdict(list)
    for name, piece in _TEXT_FIELD.findall(response):
        pieces[name].append(piece)
    joined = " ".join(map("".join, pieces.values()))
    try:
        return str(_LENIENT_JSON.decode(f'"{joined}"'))
    except ValueError:
        return joined
