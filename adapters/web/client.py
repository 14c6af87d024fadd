"""HTTP requests that are bounded in size, time and redirects, to addresses the guard permits."""

import asyncio
import re
import socket
from collections.abc import Mapping
from contextlib import aclosing, suppress
from dataclasses import dataclass

import httpx2

from tamago.adapters.encodings import decoded
from tamago.adapters.file_kinds import LARGEST_DOCUMENT, kind_of
from tamago.adapters.web.guard import Guard
from tamago.domain.errors import Failed

MAX_BYTES = 5_000_000
MAX_REDIRECTS = 10
SECONDS = 30.0
CONNECT_SECONDS = 8.0

_USUAL = {"User-Agent": "Mozilla/5.0 (compatible; Tamago)", "Accept": "*/*"}
_DECLARED = re.compile(rb"""<(?:meta|\?xml)\s[^<>]*(?:charset|encoding)=["']?([\w-]+)""", re.I)


@dataclass(frozen=True)
class Fetched:
    """A response. `url` is where the redirects led, and a `cut` body had more than MAX_BYTES.

    `document` is the body of a PDF, an Office file or a picture, which has no `text`.
    """

    url: str
    status: int
    media_type: str
    text: str
    cut: bool = False
    document: bytes | None = None


async def request(
    method: str,
    url: str,
    *,
    guard: Guard,
    headers: Mapping[str, str] | None = None,
    body: str | None = None,
    seconds: float = SECONDS,
) -> Fetched:
    """Makes a request. Any status is a result. Raises Failed, naming only the host of `url`.

    `headers` and `body` go only to the origin of `url`, whatever it redirects to.
    """
    try:
        first = httpx2.Request(method, url.strip(), headers=headers, content=body)
        async with asyncio.timeout(seconds):
            return await _follow(first, guard)
    except TimeoutError:
        raise Failed(f"The server did not finish answering within {seconds:g} seconds.") from None
    except (httpx2.InvalidURL, httpx2.LocalProtocolError, ValueError):
        raise Failed("The URL or a header is not valid.") from None
    except httpx2.HTTPError as error:
        raise Failed(f"The request failed: {str(error) or type(error).__name__}") from None


async def _follow(asked: httpx2.Request, guard: Guard) -> Fetched:
    for _ in range(MAX_REDIRECTS + 1):
        # A pool for each hop: a connection verified for one name must not serve another.
        async with (
            httpx2.AsyncHTTPTransport() as transport,
            aclosing(await _send(transport, asked, guard)) as response,
        ):
            onward = _redirected(asked, response)
            if onward is None:
                return await _read(asked.url, response)
        if not guard.may_redirect(str(onward.url)):
            raise Failed(f"It redirects to another host. To follow, fetch {onward.url}")
        asked = onward
    raise Failed(f"Gave up after {MAX_REDIRECTS} redirects.")


async def _send(
    transport: httpx2.AsyncHTTPTransport, asked: httpx2.Request, guard: Guard
) -> httpx2.Response:
    """Connects to a checked address and not to the name, which could resolve elsewhere by then."""
    url, headers = asked.url, httpx2.Headers(_USUAL)
    headers.update(asked.headers)
    extensions = {"sni_hostname": url.raw_host.decode(), "timeout": {"connect": CONNECT_SECONDS}}

    async def to(address: str) -> httpx2.Response:
        pinned = httpx2.Request(
            asked.method,
            url.copy_with(host=address),
            headers=headers,
            content=asked.content,
            extensions=extensions,
        )
        return await transport.handle_async_request(pinned)

    *others, last = await _addresses(url, guard)
    for address in others:
        with suppress(httpx2.ConnectError, httpx2.ConnectTimeout):
            return await to(address)
    return await to(last)


async def _addresses(url: httpx2.URL, guard: Guard) -> list[str]:
    port = url.port or (443 if url.scheme == "https" else 80)
    if url.scheme not in ("http", "https") or not url.host or not 0 < port < 65536:
        raise Failed("Only a whole http:// or https:// URL can be fetched.")
    if guard.is_out_of_reach(url.host, port):
        raise Failed(f"Refused: Tamago is offline, and the settings do not list {url.host}.")
    try:
        found = await asyncio.get_running_loop().getaddrinfo(
            url.raw_host, port, type=socket.SOCK_STREAM
        )
    except socket.gaierror as error:
        raise Failed(f"Cannot find the host {url.host}: {error.strerror}.") from None
    addresses = [str(each[4][0]) for each in found]
    if permitted := [each for each in addresses if guard.permits(url.host, port, each)]:
        return permitted
    raise Failed(
        f"Refused: {url.host} is a private, loopback or otherwise non-public address. "
        "The owner can allow it with TAMAGO_WEB_ALLOW."
    )


def _redirected(asked: httpx2.Request, response: httpx2.Response) -> httpx2.Request | None:
    if not response.has_redirect_location:
        return None
    url = asked.url.join(response.headers["location"])
    here = (url.scheme, url.netloc) == (asked.url.scheme, asked.url.netloc)
    if asked.method != "GET" and response.status_code in (307, 308):
        again = httpx2.Request(asked.method, url, headers=asked.headers, content=asked.content)
        return again if here else None
    kept = {k: v for k, v in asked.headers.items() if here and not k.startswith("content-")}
    return httpx2.Request("GET", url, headers=kept)


async def _read(url: httpx2.URL, response: httpx2.Response) -> Fetched:
    media_type = response.headers.get("content-type", "").partition(";")[0].strip().lower()
    # A page about a file often has the file's name, so the name counts only if it is no page.
    name = "" if media_type.startswith("text/") or media_type.endswith("json") else url.path
    data, is_document = bytearray(), False
    async for chunk in response.aiter_bytes():
        data += chunk
        kind = kind_of(bytes(data[:64]), name) if response.is_success else None
        is_document = kind not in (None, "html")
        if len(data) > (LARGEST_DOCUMENT if is_document else MAX_BYTES):
            break
    if is_document:
        return Fetched(str(url), response.status_code, media_type, "", document=bytes(data))
    if media_type.endswith(("html", "xml")) and (declared := _DECLARED.search(data[:4096])):
        response.headers["content-type"] += f"; charset={declared[1].decode()}"  # The first counts.
    body = bytes(data[:MAX_BYTES])
    try:
        text = body.decode(response.charset_encoding or "unnamed", "replace")
    except LookupError:  # None is named, or one of Python's codecs that is no charset, as `hex`.
        text = await asyncio.to_thread(decoded, body)
    return Fetched(str(url), response.status_code, media_type, text, len(data) > MAX_BYTES)
