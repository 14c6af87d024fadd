"""Reads a page from the web."""

import asyncio
import re

from tamago.adapters.logins import basic_header
from tamago.adapters.web.client import MAX_BYTES, Fetched, request
from tamago.adapters.web.guard import Guard
from tamago.adapters.web.readable import readable
from tamago.domain.errors import Failed
from tamago.domain.redaction import Redactor
from tamago.domain.text import brief

_LOGIN = re.compile(r"\s*(\w+://)([^/?#]*)@")
_NOT_TEXT = ("image/", "audio/", "video/", "font/", "application/pdf", "application/zip")


async def page_text(fetched: Fetched, redactor: Redactor) -> str:
    """Gives a page's whole text, safe to cut. Raises Failed for an error status or a binary."""
    text = redactor.text(await _text(fetched))
    if fetched.status >= 300:
        raise Failed(f"The server answered with HTTP {fetched.status}. {brief(text, 500)}")
    return f"{text}\n[Only the first {MAX_BYTES:,} bytes were fetched.]" if fetched.cut else text


async def get_page(url: str, guard: Guard) -> Fetched:
    """Fetches a URL. Its login moves to a header, or it would show in the page's own links."""
    login = _LOGIN.match(url)
    if login is None:
        return await request("GET", url, guard=guard)
    headers = basic_header(login[2])
    return await request("GET", login[1] + url[login.end() :], guard=guard, headers=headers)


async def _text(fetched: Fetched) -> str:
    if fetched.media_type.startswith(_NOT_TEXT) or "\0" in fetched.text[:1000]:
        raise Failed(f"That is not text but {fetched.media_type or 'binary data'}.")
    if "html" in fetched.media_type:
        return await asyncio.to_thread(readable, fetched.text, fetched.url)
    return fetched.text
