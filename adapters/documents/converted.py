"""What the converting process hands back."""

from dataclasses import dataclass, field


class Unreadable(Exception):
    """Says why a file cannot be read, in words that follow "Cannot read NAME:"."""


ENCRYPTED = "It is encrypted with a password. Ask for a copy without one."


@dataclass
class Converted:
    """A file's text and pictures. `pages` is 0 unless the file has pages of its own.

    If it has, this holds only those from the one asked for to `last`.
    """

    text: str
    images: list[tuple[str, str]] = field(default_factory=list)
    """Each is a media type, and the bytes in base64."""
    last: int = 0
    pages: int = 0


def require_page(page: int, pages: int) -> None:
    if page > pages:
        raise Unreadable(f"There is no page {page}. It ends at page {pages}.")
