"""Tells an address that the model was given from one that it composed, which may carry data."""

import re
from collections.abc import Iterable
from urllib.parse import unquote

from tamago.domain.patterns.variables import names_origin, origin_of
from tamago.domain.tools import Risk

FREE_PER_SITE = 20
"""Links that a turn may follow on one site. The choice among many could itself spell a secret."""

_LINK = re.compile(r"https?://[^\s<>\"`]+", re.IGNORECASE)
_SCHEME = re.compile(r"^\w+://")
_START = r"(?:(?<=://)|(?<![\w./@%=?&-]))"
_END = r"/?(?=$|[\s<>\"'`#)\]]|[.,;:!?*]+(?:$|[\s<>\"'`)\]])|[^\x00-\x7f])"

_FILE_ENDINGS = (".md", ".py", ".sh", ".rs", ".pl", ".ps", ".so", ".cc", ".tf", ".zip", ".mov")
"""These are top-level domains too, and a skill that mentions `setup.py` names no host."""


def whole_url(url: str) -> str:
    """Gives the address with a scheme, unless a variable stands in its place."""
    url = url.strip()
    return url if _SCHEME.match(url) or url.startswith("${") else f"https://{url}"


def host_of(url: str) -> str:
    """Gives the host and port as written, with any user name, which can carry data too."""
    return _SCHEME.sub("", origin_of(whole_url(url)))


def request_risk(url: str, headers: str = "") -> Risk:
    """Describes a GET request. Its action names the host, so a grant covers that host alone."""
    subject = f"{whole_url(url)}\n{headers}".strip()
    return Risk(action=f"send a request to {host_of(url)}", subject=subject, kind="fetch")


def site_of(url: str) -> str:
    """Gives the last two labels of the host, since subdomains cost their owner nothing."""
    host = host_of(url)
    return host if re.fullmatch(r"[\d.:]+", host) else ".".join(host.split(".")[-2:])


def same_host(one: str, other: str) -> bool:
    return host_of(one).removeprefix("www.") == host_of(other).removeprefix("www.")


def stood_in(url: str, texts: Iterable[str]) -> bool:
    """Tells whether a text holds the whole address, and not just one that begins with it."""
    bare = _SCHEME.sub("", url.strip()).partition("#")[0].removesuffix("/")
    holding = [text for text in texts if bare and bare in text]
    if not holding:
        return False
    pattern = re.compile(_START + re.escape(bare) + _END)
    return any(map(pattern.search, holding))


def links_given(text: str, asked: str = "", *, only_on: str = "") -> list[str]:
    """Gives the links in a result, less those that it merely repeats from what was `asked`.

    With `only_on`, just those on the host of that address are given: a page whose address the
    model composed may show whatever the model put there.
    """
    own = _letters(asked)
    links = (link for part in text.split("](") for link in _LINK.findall(part))
    return [
        link
        for link in links
        if _letters(_SCHEME.sub("", link)) not in own and (not only_on or same_host(link, only_on))
    ]


def names_host(texts: Iterable[str], url: str) -> bool:
    """Tells whether one of the owner's texts names the host of this address."""
    origin = origin_of(whole_url(url))
    if origin.endswith(_FILE_ENDINGS):
        texts = [link for text in texts for link in _LINK.findall(text)]
    return names_origin(texts, origin)


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", unquote(text)).casefold()
