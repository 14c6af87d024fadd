"""Decides which addresses may be fetched from: public ones, and those that the owner lists."""

import re
from collections.abc import Callable, Iterable
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

Address = IPv4Address | IPv6Address

_AROUND_HOST = re.compile(r"^\w+://(?:[^/?#]*@)?|[/?#].*")
_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
_PROTOCOL_USE = ip_network("192.0.0.0/24")
"""Older releases of Python count most of this block as global."""


def is_public(address: Address) -> bool:
    if isinstance(address, IPv4Address):
        return address.is_global and not address.is_multicast and address not in _PROTOCOL_USE
    translated = IPv4Address(address.packed[-4:]) if address in _NAT64 else None
    if carried := address.ipv4_mapped or address.sixtofour or translated:
        return is_public(carried)
    return address.is_global and address in _UNICAST


class Guard:
    """Permits public addresses if it is `online`, and those that are `allowed`.

    Each of these is a name, `host:port`, an address, a network, or a URL for its host.
    `may_redirect` is asked about each address that a redirect leads to.
    """

    def __init__(
        self,
        allowed: Iterable[str] = (),
        may_redirect: Callable[[str], bool] = lambda url: True,
        *,
        online: bool = True,
    ) -> None:
        self.may_redirect = may_redirect
        self._online = online
        self._names = set()
        self._networks = []
        for entry in allowed:
            try:
                self._networks.append(ip_network(entry.strip("[]"), strict=False))
            except ValueError:
                self._names.add(_AROUND_HOST.sub("", entry.lower()))

    def permits(self, host: str, port: int, address: str) -> bool:
        """Tells whether to connect to an `address` that `host` resolved to."""
        resolved = ip_address(address)
        return (
            (self._online and is_public(resolved))
            or self._lists(host, port)
            or any(resolved in network for network in self._networks)
        )

    def is_out_of_reach(self, host: str, port: int) -> bool:
        """Whether being offline rules a host out, so that not even its name may be looked up."""
        if self._online or host == "localhost" or self._lists(host, port):
            return False
        try:
            return is_public(ip_address(host)) and not self.permits(host, port, host)
        except ValueError:
            return True

    def _lists(self, host: str, port: int) -> bool:
        name = f"[{host}]" if ":" in host else host.lower().rstrip(".")
        return not self._names.isdisjoint({name, f"{name}:{port}"})
