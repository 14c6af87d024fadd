"""Makes whatever enters a run fit to store: no known secret, no lone surrogate."""

import json
from collections.abc import Iterable
from typing import TypeVar, cast
from urllib.parse import quote, quote_plus
from weakref import WeakValueDictionary

from tamago.domain.values import Value, shared_length

MARKER = "[REDACTED-BY-TAMAGO]"

WITHHELD = "(This link is shown once and is not stored. Ask again for a new one.)"

SHORTEST_SECRET = 12
"""Anything shorter is taken for a dummy key, such as `ollama`, and may be an ordinary word."""

T = TypeVar("T")

_Cleaned = dict[int, tuple[tuple[object, ...], tuple[object, ...]]]
"""The latest tuples and their cleaned forms, by the identity of their first item."""


def spellings(secret: str) -> set[str]:
    """Gives a secret as it is, and as JSON, a quoted string and a URL write it."""
    in_json = {json.dumps(secret, ensure_ascii=only)[1:-1] for only in (True, False)}
    raw = secret.encode(errors="replace")
    return {
        secret,
        *in_json,
        *(each.replace("/", r"\/") for each in in_json),
        repr(secret)[1:-1],
        quote(raw),
        quote(raw, safe=""),
        quote_plus(raw),
    }


class Redactor:
    """Replaces known secrets in text and in values."""

    def __init__(self, secrets: Iterable[str] = ()) -> None:
        self._secrets: list[str] = []
        self._withheld: dict[str, str] = {}
        self.learn(secrets)

    def withhold(self, run: str, secret: str) -> str:
        """Gives a stand-in for a secret that a run's reply must show and the log must not hold."""
        self.learn([secret])
        self._withheld[run] = secret
        return WITHHELD

    def revealed(self, run: str, reply: str) -> str:
        """Gives a run's reply as its reader gets it. Only the process that withheld can do so."""
        return reply.replace(WITHHELD, self._withheld.get(run, WITHHELD))

    def learn(self, secrets: Iterable[str]) -> None:
        long = (secret for secret in secrets if len(secret) >= SHORTEST_SECRET)
        known = set(self._secrets).union(*map(spellings, long))
        # Longest first, since one secret may contain another.
        self._secrets = sorted(known, key=lambda secret: (-len(secret), secret))
        self._clean: WeakValueDictionary[int, object] = WeakValueDictionary()

    @property
    def secrets(self) -> tuple[str, ...]:
        """Every text that is replaced, longest first, for a process that redacts on its own."""
        return tuple(self._secrets)

    @property
    def longest(self) -> int:
        """How far past a cut to read, so that a secret across it is seen whole."""
        return len(self._secrets[0].encode()) if self._secrets else 0

    def text(self, text: str) -> str:
        if not text.isascii():
            repaired = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
            text = text if repaired == text else repaired
        for secret in self._secrets:
            text = text.replace(secret, MARKER)
        return text

    def finds(self, text: str) -> bool:
        """Tells whether the text has a known secret in it."""
        text = text.encode(errors="replace").decode()
        return self.text(text) != text

    def finds_in_file(self, data: bytes) -> bool:
        """Tells whether a file holds a known secret. Without its NULs, UTF-16 shows one too."""
        return bool(self._secrets) and self.finds(data.replace(b"\0", b"").decode(errors="ignore"))

    def value(self, value: T) -> T:
        """Gives the value with all its text cleaned. What needs no change is not copied."""
        return self._value(value, {})

    def values(self, values: Iterable[T]) -> list[T]:
        """Cleans a run's events. What a request repeats of the last one is cleaned only once."""
        earlier: _Cleaned = {}
        return [self._value(value, earlier) for value in values]

    def _value(self, value: T, earlier: _Cleaned) -> T:
        if isinstance(value, str):
            return cast(T, self.text(value))
        if isinstance(value, tuple) and value:
            last, cleaned = earlier.get(id(value[0]), ((), ()))
            known = shared_length(value, last)
            items = cleaned[:known] + tuple([self.value(item) for item in value[known:]])
            items = value if items == value else items
            earlier[id(value[0])] = value, items
            return cast(T, items)
        # The same setup, prompts, tools and memories come by every turn.
        if Value not in type(value).__mro__ or id(value) in self._clean:
            return value
        changes = {
            name: new
            for name, old in vars(value).items()
            if old and (new := self._value(old, earlier)) is not old
        }
        if changes:
            return cast(T, cast(Value, value).but(**changes))
        self._clean[id(value)] = value
        return value

    def split(self, text: str) -> tuple[str, str]:
        """Splits streamed text into what is safe to show and an end that may begin a secret."""
        text = self.text(text)
        cut = len(text)
        for secret in self._secrets:
            start = max(len(text) - len(secret), 0)
            while (start := text.find(secret[0], start, cut)) >= 0:
                if secret.startswith(text[start:]):
                    cut = start
                start += 1
        return text[:cut], text[cut:]
