"""A front's HTTP connection, and what its failures mean to the chat core."""

from collections.abc import Iterator
from contextlib import contextmanager

import aiohttp
import httpx

from tamago.adapters.http import cause_of, proxy_for, session
from tamago.application.chat.attachments import LARGEST_FILE
from tamago.application.chat.front import Fault, FrontError

IDLE, USUAL_WAIT = 5, 5
"""Seconds: for which a connection is kept, and to wait after a limit that names no time."""

_FAULTS: dict[int, Fault] = {401: "denied", 403: "forbidden", 408: "unknown", 429: "limited"}


def session_with(server: str) -> aiohttp.ClientSession:
    trusted = None if server.startswith("http:") else httpx.create_ssl_context()
    return session(proxy_for(server), trusted, IDLE)


@contextmanager
def reaching(service: str) -> Iterator[None]:
    """Turns a failed connection into a FrontError."""
    try:
        yield
    except (aiohttp.ClientError, TimeoutError) as error:
        fault: Fault = "unsent" if isinstance(error, aiohttp.ClientConnectorError) else "unknown"
        raise FrontError(fault, f"Cannot reach {service}: {cause_of(error)}.") from None


def refusal(service: str, response: aiohttp.ClientResponse, reason: str, wait: float) -> FrontError:
    """Explains an error status. One without a `reason` is a proxy's, and blames no message."""
    status, header = response.status, response.headers.get("Retry-After", "")
    final = (reason and status < 500) or status == 429
    fault = _FAULTS.get(status, "rejected") if final else "unknown"
    wait = wait or (int(header) if header.isdecimal() else USUAL_WAIT)
    text = f"{service} answered {status} {reason or response.reason}"
    if not reason and status < 500 and status != 429:
        text += f". Check that {response.url.origin()} is the address of its API."
    return FrontError(fault, text, wait if fault == "limited" else 0)


async def file_from(response: aiohttp.ClientResponse) -> bytes:
    """Reads a download, and stops as soon as it is too large."""
    data = bytearray()
    async with response:
        async for chunk in response.content.iter_any():
            data += chunk
            if max(len(data), response.content_length or 0) > LARGEST_FILE:
                raise FrontError("rejected", f"It is larger than {LARGEST_FILE:,} bytes.")
    return bytes(data)
