"""`${VAR}` in an HTTP call: which variables may be filled in, and where they may go."""

import re
from collections.abc import Callable, Iterable

_PLACEHOLDER = re.compile(r"\$\$|\$\{(\w+)\}")
_URL = re.compile(r"https?://[^\s\"'`<>()]+", re.IGNORECASE)
_ORIGIN = re.compile(r"(?:https?://)?[^/?#]*", re.IGNORECASE)
_PLAIN_HOST = re.compile(r"https?://([a-z0-9.-]+)(:\d+)?")


def variables_in(text: str) -> list[str]:
    return [name for name in _PLACEHOLDER.findall(text) if name]


def filled(text: str, value_of: Callable[[str], str]) -> str:
    return _PLACEHOLDER.sub(lambda match: value_of(match[1]) if match[1] else "$", text)


def names_variable(text: str, variable: str) -> bool:
    """Tells whether a text names a variable: as `${NAME}`, as `$NAME`, or bare.

    A bare name must be in capitals, since `name` could be any word.
    """
    sign = "" if variable.isupper() else r"\$\{?"
    return bool(re.search(rf"(?<!\w){sign}{variable}(?!\w)", text))


def origin_of(url: str) -> str:
    """Gives a URL's scheme, host and port as they are written, placeholders included."""
    match = _ORIGIN.match(url.strip())
    assert match
    origin = match[0] if "$" in match[0] else match[0].lower()
    return origin.removesuffix(":443" if origin.startswith("https:") else ":80")


def names_origin(texts: Iterable[str], origin: str) -> bool:
    """Tells whether a text has a URL with this origin, or the host on its own."""
    plain = _PLAIN_HOST.fullmatch(origin)
    for text in texts:
        # A URL within another's path, as a reader service takes it, is not a host of the skill's.
        if any(origin_of(url.rstrip(".,;:!*")) == origin for url in _URL.findall(text)):
            return True
        prose = _URL.sub(" ", text)
        if re.fullmatch(r"\$\{\w+\}", origin) and origin in prose:
            return True
        if plain and ("." in plain[1] or plain[1] == "localhost"):
            host, port = re.escape(plain[1]), plain[2] or ""
            if re.search(rf"(?<![\w./@-]){host}({port})?(?![.:]?[\w-])", prose, re.IGNORECASE):
                return True
    return False
