"""The decision alone: nothing here connects to anything."""

from ipaddress import IPv4Address

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tamago.adapters.web.guard import Guard

NOT_PUBLIC = """
127.0.0.1 127.8.9.1 0.0.0.0 10.1.2.3 172.16.0.1 192.168.1.1 169.254.0.9 100.64.0.1 192.0.0.9
198.18.0.1 224.0.0.1 240.0.0.1 255.255.255.255 :: ::1 fe80::1 fe80::1%eth0 fc00::1 fec0::1 ff02::1
::127.0.0.1 ::ffff:10.0.0.1 64:ff9b::a00:1 64:ff9b:1::1 2002:7f00:1:: 2001::1 2001:db8::1
"""


@pytest.mark.parametrize("address", NOT_PUBLIC.split())
def test_an_address_that_is_not_public_is_refused(address):
    assert not Guard().permits("example.com", 80, address)


@pytest.mark.parametrize("address", ["93.184.215.14", "2606:2800:21f::1", "64:ff9b::5db8:d70e"])
def test_a_public_address_is_permitted(address):
    assert Guard().permits("example.com", 80, address)


@given(st.integers(0, 2**32 - 1).map(IPv4Address))
def test_an_ipv4_address_is_judged_the_same_inside_an_ipv6_one(address):
    forms = [str(address), f"::ffff:{address}", f"64:ff9b::{address}"]
    assert len({Guard().permits("example.com", 80, form) for form in forms}) == 1


@pytest.mark.parametrize(
    ("entry", "permitted"),
    [
        ("NAS.home", True),
        ("nas.home:8080", True),
        ("http://nas.home:8080/", True),
        ("http://al:pw@nas.home:8080/wiki?from=http://a@b", True),
        ("10.0.0.0/8", True),
        ("10.0.0.5", True),
        ("nas.home:80", False),
        ("home", False),
        ("10.0.0.6", False),
        ("fc00::/7", False),
    ],
)
def test_the_owner_allows_exactly_what_they_list(entry, permitted):
    assert Guard([entry]).permits("nas.home", 8080, "10.0.0.5") is permitted
