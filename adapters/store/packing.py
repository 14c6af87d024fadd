"""Stored bytes. The first says how the rest is packed."""

import zlib

from tamago.domain.errors import StoreError

_PLAIN, _DEFLATED = b"p", b"d"
_WORTH_TRYING = range(90, 1 << 20)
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


def unpack(data: bytes) -> bytes:
    if data[:1] == _PLAIN:
        return data[1:]
    if data[:1] != _DEFLATED:
        raise StoreError("The log holds data packed by a newer Tamago. Upgrade to read it.")
    unpacker = zlib.decompressobj(wbits=-15, zdict=_PHRASES)
    unpacked = unpacker.decompress(data[1:])
    if not unpacker.eof:
        raise zlib.error("it is cut short")
    return unpacked
