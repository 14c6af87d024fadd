"""Stored bytes. The first says how the rest is packed."""

import zlib

from tamago.adapters.store.content_store import TEXT
from tamago.adapters.store.dictionaries import DICTIONARIES, PHRASES, WORDS

_PLAIN = b"p"
SEALED, SEALED_LATER = b"c", b"m"
"""An event's state: a CRC-32 of its whole row, and then the packed bytes. A row that was sealed
later, when its database was upgraded, may have been damaged before that."""
_SEAL_BYTES = 5
_WORTH_TRYING = range(48, 1 << 20)
"""Shorter data does not shrink, and longer is nearly always media."""


def pack(data: bytes) -> bytes:
    if len(data) in _WORTH_TRYING:
        kind = WORDS if data.startswith(TEXT) else PHRASES
        packer = zlib.compressobj(wbits=-15, memLevel=6, zdict=DICTIONARIES[kind])
        if len(small := packer.compress(data) + packer.flush()) < len(data):
            return kind + small
    return _PLAIN + data


def seal(stream: object, version: object, topic: object, packed: bytes, kind: bytes) -> bytes:
    """Puts a checksum of an event's four columns before its packed state."""
    columns = f"{stream} {version} {topic} ".encode()
    return kind + zlib.crc32(kind + columns + packed).to_bytes(4) + packed


def is_sealed(state: bytes) -> bool:
    return state[:1] in (SEALED, SEALED_LATER)


def is_intact(stream: object, version: object, topic: object, state: bytes) -> bool:
    """Tells whether the state has a seal, and that seal fits these columns."""
    packed = state[_SEAL_BYTES:]
    return is_sealed(state) and state == seal(stream, version, topic, packed, state[:1])


def unpack(data: object) -> bytes:
    """Gives the bytes that were packed. Raises ValueError for anything that `pack` did not make."""
    if not isinstance(data, bytes):
        raise ValueError("it is not binary")
    data = data[_SEAL_BYTES:] if is_sealed(data) else data
    if data[:1] == _PLAIN:
        return data[1:]
    if data[:1] not in DICTIONARIES:
        raise ValueError("it is packed in no known way")
    unpacker = zlib.decompressobj(wbits=-15, zdict=DICTIONARIES[data[:1]])
    try:
        unpacked = unpacker.decompress(data[1:])
    except zlib.error as error:
        raise ValueError(str(error)) from None
    if not unpacker.eof or unpacker.unused_data:
        raise ValueError("it does not end where it should")
    return unpacked
