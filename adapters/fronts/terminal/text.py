"""Makes text from models, tools and files unable to act on a terminal."""

import re

from tamago.domain.text import spelled

_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """The text without colour codes, and with every other control character spelled out."""
    lines = _COLOUR.sub("", text).replace("\r\n", "\n")
    return _CONTROL.sub(lambda match: spelled(match[0]), lines)
