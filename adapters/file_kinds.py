"""Tells which kind of document or picture some bytes are."""

import re
from pathlib import PurePath
from typing import Literal

Kind = Literal["pdf", "office", "picture", "html"]

LARGEST_DOCUMENT = 64 * 1024 * 1024

LEGACY_OFFICE = b"\xd0\xcf\x11\xe0"
"""How .doc, .xls and .ppt files begin, and any Office file that has a password."""

_STARTS: dict[Kind, bytes] = {
    "pdf": rb"\s*%PDF-\d",
    "office": LEGACY_OFFICE
    + rb"|PK\x03\x04.{26}(\[Content_Types]|_rels/|docProps/|word/|xl/|ppt/)",
    "picture": rb"\x89PNG\r\n|\xff\xd8\xff|GIF8[79]a.{0,8}\0|RIFF....WEBP|II\*\0|MM\0\*"
    rb"|BM....\0\0\0\0|\0...ftyp(hei[cxms]|hev[cx]|m[is]f1|avi[fs])",
}
# Not .xls: banks give that name to text and HTML.
_SUFFIXES: dict[Kind, str] = {
    "pdf": ".pdf",
    "office": ".docx .docm .xlsx .xlsm .xlsb .ods .pptx",
    "picture": ".png .jpg .jpeg .gif .webp .heic .heif .avif .tif .tiff .bmp",
    "html": ".html .htm .xhtml",
}


def kind_of(data: bytes, name: str = "") -> Kind | None:
    """Goes by the first bytes, and then by the name. Gives None for plain text and the unknown."""
    suffix = PurePath(name).suffix.lower()
    by_start = (kind for kind, start in _STARTS.items() if re.match(start, data, re.DOTALL))
    by_name = (kind for kind, suffixes in _SUFFIXES.items() if suffix in suffixes.split())
    return next(by_start, None) or next(by_name, None)
