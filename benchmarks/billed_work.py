"""The workloads whose bills are compared: when each turn begins, and which files it reads."""

import random
from hashlib import sha256
from typing import NamedTuple

from benchmarks.workload import ANSWER, FILE, MESSAGE, TASK_FILE, prose

LENGTH = 200
MINUTE, HOUR = 60, 3600


class Turn(NamedTuple):
    second: int
    sizes: list[int]
    """The bytes of the files that it reads, one a step."""


def _mixed():
    """Files of 200 B to 15 kB, up to four a turn, and silences of seconds to a night."""
    chance, second = random.Random(7), 0
    for _ in range(LENGTH):
        reads = chance.choices([0, 1, 2, 4], [35, 45, 15, 5])[0]
        sizes = (chance.lognormvariate(8, 1) for _ in range(reads))
        yield Turn(second, [min(max(round(size), 200), 15_000) for size in sizes])
        silences = [20, 2 * MINUTE, 12 * MINUTE, 45 * MINUTE, 3 * HOUR, 10 * HOUR]
        second += chance.choices(silences, [35, 35, 13, 8, 6, 3])[0]


WORKLOADS = {
    "task": [Turn(0, [TASK_FILE] * LENGTH)],
    "chat": [Turn(turn * MINUTE + turn // 20 * HOUR, [FILE]) for turn in range(LENGTH)],
    "mixed": list(_mixed()),
}


def tag_of(number):
    """The word that ends a file, and is in no other."""
    return sha256(str(number).encode()).hexdigest()[:16]


def files_of(turns):
    """The texts of the files that the turns read, by their numbers from 1."""
    chance = random.Random(1)
    sizes = (size for turn in turns for size in turn.sizes)
    return {n: f"{prose(size - 17, chance)} {tag_of(n)}" for n, size in enumerate(sizes, 1)}


def floor_of(turns):
    """The tokens of all messages, files and answers, each of which is paid for at least once."""
    return sum(MESSAGE + sum(turn.sizes) + ANSWER for turn in turns) // 4
