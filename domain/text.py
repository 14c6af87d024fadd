"""Cutting and quoting text."""

import re
from html import escape

OUTPUT_LIMIT = 16 * 1024
"""The most bytes of a tool's output that a model is shown."""


def clip(text: str, limit: int = OUTPUT_LIMIT) -> str:
    """At most `limit` bytes: the start and the end, with a mark where the middle was."""
    data = text.encode()
    if len(data) <= limit:
        return text
    mark = f"\n[… middle of {len(data):,} bytes cut …]\n"
    half = max(limit - len(mark.encode()), 0) // 2
    head, tail = data[:half], data[len(data) - half :]
    return head.decode(errors="ignore") + mark + tail.decode(errors="ignore")


def brief(text: str, limit: int = 100) -> str:
    """The text on one line of at most `limit` characters."""
    line = " ".join(text[: limit * 10].split())
    return line if len(line) <= limit else line[: limit - 1] + "…"


def block(tag: str, body: str, **attributes: str) -> str:
    """An XML element that its body cannot break out of."""
    named = "".join(f' {name}="{escape(value)}"' for name, value in attributes.items())
    return f"<{tag}{named}>\n{escape(body, quote=False)}\n</{tag}>"


def code(text: str) -> str:
    """Gives the text as one line of Markdown code, so that none of it is hidden or formatted."""
    line = " ".join(text.split())
    ticks = "`"
    while ticks in line:
        ticks += "`"
    return f"`{line}`" if ticks == "`" else f"{ticks} {line} {ticks}"


def fenced(text: str, language: str = "") -> str:
    """Gives the text as a block of Markdown code that it cannot break out of."""
    fence = "`" * (max(map(len, re.findall("`+", f"{text} ``"))) + 1)
    return f"{fence}{language}\n{text}\n{fence}"


def exact(text: str) -> str:
    """The text with nothing dropped or invisible, for what a person is asked to approve."""
    return "".join(c if c.isprintable() or c in "\n\t" else spelled(c) for c in text)


def spelled(character: str) -> str:
    """Gives a character as its escape, such as `\\u202e`."""
    return character.encode("unicode_escape").decode()


def counted(number: int, noun: str) -> str:
    """Gives a number with its noun, as in `1 run` or `1,200 runs`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
