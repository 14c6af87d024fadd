"""One conversation. A turn is a message, a tool call that reads a file, and an answer."""

import random
from pydoc_data.topics import topics

MESSAGE, FILE, ANSWER = 200, 2048, 400
PAYLOAD = MESSAGE + FILE + ANSWER
SUMMARY, TASK_FILE = 2000, 8000
FILE_NAME = "note.txt"

WINDOWS = {"ten-turns": 10, "twenty-turns": 20}
"""The turns that a peer keeps. With twenty, its requests are about as large as Tamago's."""

# Real prose that every machine has, since generated text flatters compression.
_WORDS = " ".join(topics.values()).encode("ascii", "ignore").decode().split()
_PROSE = " ".join(word for word in _WORDS if any(letter.isalpha() for letter in word))


def prose(size: int, chance: random.Random) -> str:
    start = _PROSE.index(" ", chance.randrange(len(_PROSE) - size - 200))
    return "So" + _PROSE[start : start + size - 3] + "."
