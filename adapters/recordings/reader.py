"""Reads a recording, which may come from anyone: it is checked whole before any of it is used."""

import hashlib
import re
from base64 import b64decode
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cache, partial
from pathlib import Path
from typing import Any, BinaryIO

from pydantic import TypeAdapter, ValidationError
from pydantic_core import from_json, to_json

from tamago.adapters.recordings.weights import TooHeavy, Weights
from tamago.adapters.recordings.writer import FORMAT, VERSION, canonical
from tamago.adapters.store.content_reader import ContentReader
from tamago.adapters.store.content_store import BYTES, LINK, VALUE
from tamago.adapters.store.edge_store import edge_type
from tamago.adapters.store.mapper import Topics
from tamago.application.history.record import RecordedRuns
from tamago.domain.channels import checked_channel
from tamago.domain.engine.events import Entry, Forgotten, RunStarted
from tamago.domain.errors import TamagoError, UsageError
from tamago.domain.history.edges import Edge, Splice
from tamago.domain.history.past import Past
from tamago.domain.text import brief

MIB = 1 << 20
LARGEST_FILE = 512 * MIB
LONGEST_LINE = 64 * MIB

LATEST_TIME = 250_000_000_000_000
"""Milliseconds: near the end of the calendar."""
_RUN_ID = re.compile(r"[0-9a-z]{1,64}")


class Recording:
    """A recording's file. Iterating gives each run's entries. Raises TamagoError if unsound."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._contents: dict[str, bytes | str] = {}
        self.edges: list[Edge] = []
        self._topics, self._weights = Topics(), Weights()
        self._channels: dict[str, str] = {}
        self._events: list[list[tuple[int, bytes]]] = []
        self._bodies: dict[str, tuple[str, ...]] = {}
        """By series: the latest edge's body, from which the next is written as a difference."""
        self._earlier: list[tuple[int, bytes]] = []
        self._past: object = None
        if not path.is_file():
            raise UsageError(f"There is no recording at {path}.")
        try:
            if path.stat().st_size > LARGEST_FILE:
                raise self._too_large(f"the limit is {LARGEST_FILE // MIB} MiB")
            with path.open("rb") as file:
                self._load(self._lines(file))
        except OSError as error:
            raise TamagoError(f"Cannot read {path}: {error.strerror}.") from None

    def __iter__(self) -> Iterator[list[Entry]]:
        contents = self._content_reader()
        for (run, channel), lines in zip(self._channels.items(), self._events, strict=True):
            entries = []
            for version, (number, line) in enumerate(lines, 1):
                with self._blaming(number):
                    entry = _entry(contents, from_json(line), run, version, channel)
                    starts = isinstance(entry.event, RunStarted) and not entry.address
                    if starts != (version == 1) and not isinstance(entry.event, Forgotten):
                        raise ValueError("a run has one start, which comes first")
                entries.append(entry)
            contents.trim()
            if entries:
                yield entries

    def record(self) -> RecordedRuns:
        """Gives the runs with all else that a rerun needs."""
        contents, earlier = self._content_reader(), []
        for number, line in self._earlier:
            with self._blaming(number):
                data = from_json(line)
                place = data["earlier"], data["version"], data["channel"]
                earlier.append(_entry(contents, data, *place))
        past = Past(earlier, self._past == "whole") if self._past else None
        return RecordedRuns(list(self), self.edges, past)

    def _content_reader(self) -> ContentReader:
        return ContentReader(self._topics, lambda _, digest: self._contents[digest])

    def _lines(self, file: BinaryIO) -> Iterator[tuple[int, bytes]]:
        for number, line in enumerate(iter(partial(file.readline, LONGEST_LINE + 1), b""), 1):
            if len(line) > LONGEST_LINE:
                raise self._too_large(f"line {number} is over {LONGEST_LINE // MIB} MiB")
            if line := line.removeprefix(BOM_UTF8).strip():
                yield number, line

    def _load(self, lines: Iterator[tuple[int, bytes]]) -> None:
        checksum = hashlib.sha256(canonical(self._header(next(lines, (1, b""))[1])))
        for number, line in lines:
            with self._blaming(number):
                data = from_json(line)
                if isinstance(data, dict) and "sha256" in data:
                    if data["sha256"] != checksum.hexdigest():
                        raise ValueError("the checksum does not match, so the file was changed")
                    if next(lines, None):
                        raise ValueError("more follows the checksum")
                    return
                checksum.update(canonical(data))
                self._weights.allow_for(line)
                self._take(number, line, data)
        raise TamagoError(f"{self.path} is damaged: it is truncated, for its last line is missing.")

    def _header(self, line: bytes) -> object:
        try:
            header = from_json(line)
        except ValueError:
            header = None
        match header:
            case {"format": name, "version": int(version)} if name == FORMAT and version > 0:
                if version > VERSION:
                    raise TamagoError(
                        f"{self.path} was written by a newer Tamago. Upgrade to read it."
                    )
                self._past = header.get("past")
                return header
        raise TamagoError(f"{self.path} is not a recording. `tamago export` writes one.")

    def _take(self, number: int, line: bytes, data: Any) -> None:
        match data:
            case {"content": str(digest), **content} if digest and digest not in self._contents:
                self._contents[digest] = body = _body(content)
                is_link = isinstance(body, bytes) and body.startswith(LINK)
                self._weights.add_content(digest, content, is_link=is_link)
            case {"run": str(run), "channel": str(channel)}:
                if run in self._channels or not _RUN_ID.fullmatch(run):
                    raise ValueError("the run's id is repeated, or is not an id")
                self._channels[run] = checked_channel(channel)
                self._events.append([])
                self._weights.begin_run()
            case {"event": str(), "step": str(), "at": str(), "fields": fields} if self._events:
                current = data["event"] in self._topics.classes
                self._weights.add_event(data["event"], fields, shares_items=current)
                place = self._earlier if _is_earlier(data) else self._events[-1]
                place.append((number, line))
            case {"edge": fields, "body": body}:
                self._take_edge(edge_type().validate_python(fields), body)
            case _:
                raise ValueError("it is not a line that a recording has here")

    def _take_edge(self, edge: Edge, body: object) -> None:
        if not 0 <= edge.at <= LATEST_TIME:
            raise ValueError("its time is not in the calendar")
        pieces = _splice_type().validate_python(body).onto(self._bodies.get(edge.series, ()))
        self._bodies[edge.series] = pieces if edge.series else ()
        self._weights.add_edge(len(pieces))
        self.edges.append(edge.but(body=pieces))

    def _too_large(self, why: str) -> TamagoError:
        return TamagoError(f"{self.path} is too large: {why}. Export fewer runs at a time.")

    @contextmanager
    def _blaming(self, number: int) -> Iterator[None]:
        try:
            yield
        except TooHeavy:
            raise self._too_large(f"line {number} expands beyond what a real run holds") from None
        except (ValueError, TypeError, OverflowError, RecursionError, UsageError) as error:
            why = str(error).replace(" at line 1 column ", " at column ")
            if isinstance(error, ValidationError):
                fault = error.errors()[0]
                why = f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}"
            message = f"{self.path} is damaged at line {number}: {brief(why, 200).rstrip('.')}."
            raise TamagoError(message) from None


@cache
def _splice_type() -> TypeAdapter[Splice]:
    return TypeAdapter(Splice)


def _entry(contents: ContentReader, data: Any, stream: str, version: int, channel: str) -> Entry:
    event = contents.event(channel, data["event"], data["fields"])
    at = datetime.fromisoformat(data["at"]).astimezone(UTC)
    return Entry(stream, version, channel, at, data["step"], event)


def _is_earlier(data: dict[str, Any]) -> bool:
    """Tells whether an event's line is of the runs' past, and so names its own stream."""
    match data:
        case {"earlier": str(), "channel": str(channel), "version": int(n)} if 0 < n < 2**31:
            return bool(checked_channel(channel))
    if "earlier" in data:
        raise ValueError("it has no place in the past")
    return False


def _body(content: dict[Any, Any]) -> bytes | str:
    match content:
        case {"text": str(text)}:
            return text
        case {"base64": str(encoded)}:
            return BYTES + b64decode(encoded, validate=True)
        case {"after": str(before), "item": item}:
            return LINK + to_json([before, item])
        case {"value": value}:
            return VALUE + to_json(value)
    raise ValueError("it is content of no known kind")
