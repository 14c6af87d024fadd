"""Stored bytes. The first says how the rest is packed."""

import zlib

from tamago.domain.errors import StoreError

_PLAIN, _DEFLATED = b"p", b"d"
_WORTH_TRYING = range(160, 1 << 20)
"""Shorter data does not shrink, and longer is nearly always media."""


def pack(data: bytes) -> bytes:
    if len(data) in _WORTH_TRYING and len(small := zlib.compress(data, wbits=-15)) < len(data):
        return _DEFLATED + small
    return _PLAIN + data


def unpack(data: bytes) -> bytes:
    if data[:1] == _PLAIN:
        return data[1:]
    if data[:1] == _DEFLATED:
        return zlib.decompress(data[1:], wbits=-15)
    raise StoreError("The log holds data packed by a newer Tamago. Upgrade to read it.")
