"""The connections to a model provider or to Telegram."""

import re
import ssl
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

import aiohttp
from aiohttp.http import HttpProcessingError

from tamago.domain.errors import UsageError

CONNECT_TIMEOUT = 10

LONGEST_HEADER = 100_000
"""Bytes. A gateway's cookies and policies can pass aiohttp's own 8 KiB."""


def session(
    proxy: str | None, trusted: ssl.SSLContext | None, idle: float
) -> aiohttp.ClientSession:
    """Opens a session that keeps a connection for `idle` seconds. Each call has its own limit."""
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=idle, ssl=trusted or True),
        timeout=aiohttp.ClientTimeout(connect=CONNECT_TIMEOUT),
        cookie_jar=aiohttp.DummyCookieJar(),
        proxy=proxy,
        max_field_size=LONGEST_HEADER,
    )


def proxy_for(address: str) -> str | None:
    url, proxies = urlsplit(address), getproxies()
    name = url.scheme if url.scheme in proxies else "all"
    if name not in proxies or proxy_bypass(url.netloc.rpartition("@")[2]):
        return None
    proxy = proxies[name] if "://" in proxies[name] else f"http://{proxies[name]}"
    if not proxy.lower().startswith(("http://", "https://")):
        raise UsageError(
            f"{name.upper()}_PROXY is not an HTTP proxy, and Tamago can use no other kind."
            f" Change it, or add {url.hostname} to NO_PROXY."
        )
    return proxy


def cause_of(error: BaseException) -> str:
    """Describes a failure without any URL, whose path, query or login may be a secret."""
    match error:
        case aiohttp.ClientHttpProxyError():
            return f"the proxy answered {error.status}"
        case aiohttp.TooManyRedirects():
            return "too many redirects"
        case aiohttp.InvalidURL():
            return "the address of the server or of its proxy is not valid"
        case aiohttp.ClientPayloadError():
            return "the answer is cut off or damaged"
        case aiohttp.ClientResponseError() | HttpProcessingError():
            return "the answer is not HTTP"
    return re.sub(r" *\w+://\S*", "", str(error)).rstrip(".") or type(error).__name__
