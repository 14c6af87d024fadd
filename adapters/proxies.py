"""The proxy that the environment names for an address."""

from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from tamago.domain.errors import UsageError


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
