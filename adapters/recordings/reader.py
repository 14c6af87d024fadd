"""Reads a recording, which may come from anyone: it is checked whole before any of it is used."""

import hashlib
import re
from base64 import b64decode
from codecs import BOM_UTF8
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from pydantic import ValidationError
from pydantic_core import from_json, to_json

from tamago.adapters.recordings.edges import POINTER_WEIGHT, EdgeReader
from tamago.adapters.recordings.writer import FORMAT, VERSION, canonical
from tamago.adapters.store.content_reader import ContentReader
from tamago.adapters.store.content_store import BYTES, LINK, REFERENCE, VALUE
from tamago.adapters.store.mapper import Topics
from tamago.application.history.record import RecordedRuns
from tamago.domain.channels import checked_channel
from tamago.domain.engine.events import Entry, Forgotten, RunStarted
from tamago.domain.errors import TamagoError, UsageError
from tamago.domain.history.edges import Edge
from tamago.domain.history.past import Past
from tamago.domain.text import brief

MIB = 1 << 20
LARGEST_FILE = 512 * MIB
LONGEST_LINE = 64 * MIB

# References could make a small file stand for a vast one, so each event is weighed as it would be
# with its content in place. The items that a run's requests share are built once, and so count
# once. A chat weighs about 40 times its size.
NODE_WEIGHT = 200
HEAVIEST_EVENT = 256 * MIB
FREE_WEIGHT = 1024 * MIB
WEIGHT_PER_BYTE = 2000

_RUN_ID = re.compile(r"[0-9a-z]{1,64}")


class Recording:
    """Iterating gives each run's entries. Raises TamagoError for a file that is not sound."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._contents: dict[str, bytes | str] = {}
        self._weights: dict[str, int] = {}
        self._links: dict[str, tuple[str, int]] = {}
        """Each link's predecessor, and the length of the list that it ends."""
        self._built: set[tuple[tuple[str, ...], str]] = set()
        """The links that the current run has paid for, with their places in its events."""
        self._topics = Topics()
        self._allowance = FREE_WEIGHT
        self._channels: dict[str, str] = {}
        self._events: list[list[tuple[int, bytes]]] = []
        self._edges: EdgeReader | None = None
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
        content_reader = ContentReader(self._topics, lambda _, digest: self._contents[digest])
        for (run, channel), lines in zip(self._channels.items(), self._events, strict=True):
            entries = []
            for version, (number, line) in enumerate(lines, 1):
                with self._blaming(number):
                    data = from_json(line)
                    event = content_reader.event(channel, data["event"], data["fields"])
                    at = datetime.fromisoformat(data["at"]).astimezone(UTC)
                    starts = isinstance(event, RunStarted) and not data["step"]
                    if starts != (version == 1) and not isinstance(event, Forgotten):
                        raise ValueError("a run has one start, which comes first")
                entries.append(Entry(run, version, channel, at, data["step"], event))
            content_reader.trim()
            if entries:
                yield entries

    @property
    def edges(self) -> list[Edge]:
        return self._edges.edges if self._edges else []

    def record(self) -> RecordedRuns:
        """The runs with all else that a rerun needs."""
        content_reader = ContentReader(self._topics, lambda _, digest: self._contents[digest])
        earlier = []
        for number, line in self._earlier:
            with self._blaming(number):
                data = from_json(line)
                stream, version, channel = data["earlier"], data["version"], data["channel"]
                event = content_reader.event(channel, data["event"], data["fields"])
                at = datetime.fromisoformat(data["at"]).astimezone(UTC)
            earlier.append(Entry(stream, version, channel, at, data["step"], event))
        past = Past(earlier, self._past == "whole") if self._past else None
        return RecordedRuns(list(self), self.edges, past)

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
                self._allowance += WEIGHT_PER_BYTE * len(line)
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
            case {"content": str(digest), **content} if digest and digest not in self._weights:
                before = data.get("after", "")
                if before and before not in self._links:
                    raise ValueError("it follows no item of an earlier line")
                self._weights[digest] = self._weights.get(before, 0) + self._weigh(content)
                self._contents[digest] = body = _body(content)
                if isinstance(body, bytes) and body.startswith(LINK):
                    earlier = self._links[before][1] if before else 0
                    self._links[digest] = before, earlier + self._count(content["item"])
            case {"run": str(run), "channel": str(channel)}:
                if run in self._channels or not _RUN_ID.fullmatch(run):
                    raise ValueError("the run's id is repeated, or is not an id")
                self._channels[run] = checked_channel(channel)
                self._events.append([])
                self._built.clear()
            case {"event": str(), "step": str(), "at": str(), "fields": fields} if self._events:
                weight = self._weigh(fields)
                shares = data["event"] in self._topics.classes
                self._allowance -= self._cost(fields, (data["event"],)) if shares else weight
                if weight > HEAVIEST_EVENT or self._allowance < 0:
                    raise self._too_large(f"line {number} expands beyond what a real run holds")
                place = self._earlier if _is_earlier(data) else self._events[-1]
                place.append((number, line))
            case {"edge": fields, "body": body}:
                self._edges = self._edges or EdgeReader()
                self._allowance -= self._edges.take(fields, body)
                if self._allowance < 0:
                    raise self._too_large(f"line {number} expands beyond what a real run holds")
            case _:
                raise ValueError("it is not a line that a recording has here")

    def _count(self, item: Any) -> int:
        """How many items a link adds to its tuple: one, or all those of the chain that it holds."""
        held = item.get(REFERENCE, "") if isinstance(item, dict) else ""
        return self._links[held][1] if held in self._links else 1

    def _weigh(self, data: Any) -> int:
        if isinstance(data, dict):
            if REFERENCE not in data:
                return NODE_WEIGHT + sum(map(self._weigh, data.values()))
            if data[REFERENCE] not in self._weights:
                raise ValueError("it refers to content that no earlier line holds")
            return min(self._weights[data[REFERENCE]], HEAVIEST_EVENT)
        if isinstance(data, list):
            return NODE_WEIGHT + sum(map(self._weigh, data))
        return NODE_WEIGHT + (len(data) if isinstance(data, str) else 0)

    def _cost(self, data: Any, place: tuple[str, ...]) -> int:
        """The weight of an event's fields, less the items that earlier events have built."""
        if isinstance(data, dict) and REFERENCE not in data:
            return NODE_WEIGHT + sum(self._cost(v, (*place, name)) for name, v in data.items())
        if not isinstance(data, dict) or (last := data[REFERENCE]) not in self._links:
            return self._weigh(data)
        link = last
        while link and (place, link) not in self._built:
            self._built.add((place, link))
            link = self._links[link][0]
        new = self._weights[last] - self._weights.get(link, 0)
        return new + POINTER_WEIGHT * self._links[last][1]

    def _too_large(self, why: str) -> TamagoError:
        return TamagoError(f"{self.path} is too large: {why}. Export fewer runs at a time.")

    @contextmanager
    def _blaming(self, number: int) -> Iterator[None]:
        try:
            yield
        except (ValueError, TypeError, OverflowError, RecursionError, UsageError) as error:
            why = str(error).replace(" at line 1 column ", " at column ")
            if isinstance(error, ValidationError):
                fault = error.errors()[0]
                why = f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}"
            message = f"{self.path} is damaged at line {number}: {brief(why, 200).rstrip('.')}."
            raise TamagoError(message) from None


def _is_earlier(data: dict[str, Any]) -> bool:
    """Whether an event's line is of the runs' past, and so names its own stream."""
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
