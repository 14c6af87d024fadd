"""Stored bytes. The first says how the rest is packed."""

import zlib

_PLAIN, _DEFLATED = b"p", b"d"
SEALED, SEALED_LATER = b"c", b"m"
"""An event's state: a CRC-32 of its whole row, and then the packed bytes. A row that was sealed
later, when its database was upgraded, may have been damaged before that."""
_SEAL_BYTES = 5
_WORTH_TRYING = range(64, 1 << 20)
"""Shorter data does not shrink, and longer is nearly always media."""

_PHRASES = (
    b'["telegram/chat/",{"input":{"#":""},"workspace":"/app/workspace","approval":"off"}]'
    b'"recall[1]",{"now":"day 20","parents":[""],"window":{"#":""},"related":{"#":"'
    b'"memory[1]",{"input":{"#":""},"output":{"#":""},"parents":[""],"actions":["bash: '
    b'"model[1]/call[1]/tool[1]",{"name":"read_file","arguments":"{\\"path\\": \\"",'
    b'"only_reads":true}]{\\"command\\": \\""setup[1]",{"setup":{"#":"'
    b'l["",{"id":"call_",{"role":"tool","call_id":"call_","text":{"#":"'
    b'{"role":"user","text":{"#":""},"note":"<actions-you-took>\\n\\n</actions-you-took>"}]'
    b'{"model":"openai:gpt-","answer":{"message":{"role":"assistant","calls":{"#":""},'
    b'"text":{"#":""}},"usage":{"input":,"output":,"cached":}},"cost":0.00'
    b'["cli",1,"model[1]",{"request":{"model":{"name":"openai:gpt-"},"system":{"#":""},'
    b'"tools":{"#":""},"history":{"#":""},"messages":{"#":""}}}]'
)
"""Deflate's preset dictionary, without which short rows would not shrink. It is part of the stored
format: other phrases need another first byte."""


def pack(data: bytes) -> bytes:
    if len(data) in _WORTH_TRYING:
        packer = zlib.compressobj(wbits=-15, memLevel=6, zdict=_PHRASES)
        if len(small := packer.compress(data) + packer.flush()) < len(data):
            return _DEFLATED + small
    return _PLAIN + data


def seal(stream: object, version: object, topic: object, packed: bytes, kind: bytes) -> bytes:
    """Puts a checksum of an event's four columns before its packed state."""
    columns = f"{stream} {version} {topic} ".encode()
    return kind + zlib.crc32(kind + columns + packed).to_bytes(4) + packed


def is_sealed(state: bytes) -> bool:
    return state[:1] in (SEALED, SEALED_LATER)


def is_intact(stream: object, version: object, topic: object, state: bytes) -> bool:
    """Whether the state has a seal, and that seal fits these columns."""
    packed = state[_SEAL_BYTES:]
    return is_sealed(state) and state == seal(stream, version, topic, packed, state[:1])


def unpack(data: object) -> bytes:
    """Gives the bytes that were packed. Raises ValueError for anything that `pack` did not make."""
    if not isinstance(data, bytes):
        raise ValueError("it is not binary")
    data = data[_SEAL_BYTES:] if is_sealed(data) else data
    if data[:1] == _PLAIN:
        return data[1:]
    if data[:1] != _DEFLATED:
        raise ValueError("it is packed in no known way")
    unpacker = zlib.decompressobj(wbits=-15, zdict=_PHRASES)
    try:
        unpacked = unpacker.decompress(data[1:])
    except zlib.error as error:
        raise ValueError(str(error)) from None
    if not unpacker.eof or unpacker.unused_data:
        raise ValueError("it does not end where it should")
    return unpacked
