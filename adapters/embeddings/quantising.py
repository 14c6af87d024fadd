"""Small forms of a vector: a byte for each number, and for a first look only a bit."""

import math
from array import array
from collections.abc import Sequence
from operator import mul

SIGN_BITS = 512


def unit(vector: Sequence[float]) -> list[float]:
    length = math.hypot(*vector) or 1.0
    return [each / length for each in vector]


def to_bytes(vector: Sequence[float]) -> bytes:
    """Keeps the direction, with the largest number at 127."""
    scale = 127 / (max(map(abs, vector)) or 1.0)
    return array("b", [round(each * scale) for each in vector]).tobytes()


def from_bytes(data: bytes) -> list[int]:
    return array("b", data).tolist()


def signs(vector: Sequence[float]) -> int:
    """Gives a bit for each sign. The more bits two vectors share, the nearer they are."""
    return int("".join("1" if each > 0 else "0" for each in vector[:SIGN_BITS]), 2)


def cosine(unit_vector: Sequence[float], data: bytes) -> float:
    other = from_bytes(data)
    return float(sum(map(mul, unit_vector, other))) / (math.hypot(*other) or 1.0)
