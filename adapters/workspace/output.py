"""Turns raw bytes into what a model is shown, cutting neither a character nor a secret."""

from tamago.domain.redaction import Redactor
from tamago.domain.text import OUTPUT_LIMIT

ROOM = OUTPUT_LIMIT - 256
"""What is left for output beside a line that says how it ended or how to read on."""


def margin(redactor: Redactor) -> int:
    """How many bytes on each side of a cut show whether it is clean."""
    return redactor.longest + 4


def shown(data: bytes, redactor: Redactor) -> str:
    """Gives UTF-8 bytes as text, with secrets hidden."""
    return redactor.text(data.decode(errors="replace")).replace("\0", "\ufffd")


def clean_cut(data: bytes, at: int, redactor: Redactor) -> int:
    """The nearest place at or before `at` where cutting changes nothing that is shown."""
    reach = margin(redactor)
    for cut in range(at, 0, -1):
        left, right = data[max(cut - reach, 0) : cut], data[cut : cut + reach]
        if shown(left, redactor) + shown(right, redactor) == shown(left + right, redactor):
            return cut
    return 0
