"""Finds the secrets in a server's entry of `mcp.json`, so that they can be redacted."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import pairwise
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from tamago.adapters.mcp.variables import VARIABLE
from tamago.adapters.secret_names import is_secret, secrets_within

URL_KEYS = ("url", "serverUrl", "httpUrl")
_SECRET_NAME = re.compile(
    r"(key|token|secret|pass(word|wd)?|auth(orization)?|cookie|credentials?|(\b|_)pat)$", re.I
)
_PAIR = re.compile(r'"([^"\n]*)"\s*:\s*"([^"\n]*)"')
_FLAG = re.compile(r"-[\w.-]+")
_OPAQUE = re.compile(r"[A-Za-z0-9]{24}")


def secrets_in_text(text: str) -> list[str]:
    """Finds the secrets in a file that is not valid JSON, by its `"name": "value"` pairs."""
    pairs = _PAIR.findall(text)
    return [secret for name, value in pairs for secret in secrets_in({"env": {name: value}})]


def secrets_in(entry: object) -> Iterator[str]:
    """Yields the values that are named or look like credentials.

    Other values stay, since hiding a path too would garble results.
    """
    for name, value in _named_values(entry if isinstance(entry, dict) else {}):
        last = "".join(value.split()[-1:])  # Without a scheme such as `Bearer`.
        named = _SECRET_NAME.search(name) or (is_secret(name) and is_secret(name, value))
        if not VARIABLE.search(value) and (named or _OPAQUE.search(last)):
            yield from filter(None, (value, last))


def _named_values(entry: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    pairs = [("", entry.get(key)) for key in URL_KEYS]
    for table in (entry.get("env"), entry.get("headers")):
        pairs += table.items() if isinstance(table, dict) else ()
    if isinstance(entry.get("args"), list):
        words = [str(word) for word in ("", *entry["args"])]
        pairs += [(flag if _FLAG.fullmatch(flag) else "", word) for flag, word in pairwise(words)]
        pairs += [(m[1], m[2]) for word in words if (m := re.match(r"([\w-]+)[=:] ?(.+)", word))]
    for name, value in pairs:
        yield name, str(value)
        yield from (("password", inner) for inner in secrets_within(str(value)))
        with suppress(ValueError):
            url = urlsplit(str(value))
            yield from [("password", url.password or ""), *parse_qsl(url.query)]
