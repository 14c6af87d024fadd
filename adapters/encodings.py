"""Reads and writes text in the encodings that people's files come in."""

import codecs

from tamago.domain.errors import Failed

BOM = "\ufeff"

CANDIDATES = (
    *("utf-8", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *("cp1252", "cp1250", "cp1251", "cp1253", "cp1254", "cp1255", "cp1256", "cp874", "koi8-r"),
    *("cp932", "euc-jp", "gb18030", "big5", "cp949"),
)

_WEIGHTS = {"cp1250": 0.4}
"""A short text often fits Windows-1250 as well as the far more common 1252, where Ł is £."""


def is_utf8(data: bytes) -> bool:
    """Tells whether the bytes are plainly UTF-8, if need be with a stray byte."""
    text = data.decode(errors="ignore")
    sound = len(text.encode())
    return b"\0" not in data and (len(data) - sound) * 10 <= sound - len(text)


def encoding_of(data: bytes) -> str:
    """Names the codec that reads these bytes. What is no text at all counts as UTF-8."""
    # The library that guesses takes 0.1 s and 30 MB to load.
    if is_utf8(data):
        return "utf-8"
    from chardet import detect_all

    guesses = detect_all(
        data, True, include_encodings=CANDIDATES, compat_names=False, max_bytes=len(data)
    )
    best = max(
        guesses, key=lambda each: each["confidence"] * _WEIGHTS.get(str(each["encoding"]), 1)
    )
    name = best["encoding"] or "utf-8"
    if name in ("utf-16", "utf-32"):
        # With its byte order named, a codec leaves the BOM in the text, to be written back.
        return name + ("-le" if data.startswith(codecs.BOM_LE) else "-be")
    return name


def decoded(data: bytes) -> str:
    """Gives the text of a file's bytes, without a BOM."""
    return data.decode(encoding_of(data), "replace").removeprefix(BOM)


def encoded(text: str, encoding: str) -> bytes:
    """Gives the text's bytes. Raises Failed if they would not read back as the same text."""
    if _fits(text, encoding):
        return text.encode(encoding, "surrogateescape")
    misfits = " ".join([each for each in dict.fromkeys(text) if not _fits(each, encoding)][:10])
    raise Failed(
        f"Nothing was written: the file is in {encoding}, which cannot hold {misfits}. "
        "Use other characters, write a new file, or first convert this one to UTF-8 with iconv."
    )


def _fits(text: str, encoding: str) -> bool:
    if encoding == "utf-8":
        return True
    try:
        return text.encode(encoding).decode(encoding) == text
    except UnicodeError:
        return False
