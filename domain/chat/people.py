"""Roles, and the one-time code that makes its user the owner."""

from hmac import compare_digest
from typing import Literal, get_args

Role = Literal["guest", "trusted", "owner"]
"""A guest only talks. One who is trusted also has tools and approvals. An owner admits people."""

ROLES: tuple[Role, ...] = get_args(Role)

GUESSES = 5
LOCKOUT = 600.0


def demoted(before: Role | None, now: Role | None) -> bool:
    ladder = (None, *ROLES)
    return ladder.index(now) < ladder.index(before)


class Pairing:
    """Checks guesses at the code. Each user has their own, so nobody can lock the owner out."""

    def __init__(self, code: str) -> None:
        self.code = code
        self._guesses: dict[str, int] = {}
        self._since = 0.0

    def admits(self, user: str, guess: str, now: float) -> bool:
        if now - self._since > LOCKOUT:
            self._guesses, self._since = {}, now
        self._guesses[user] = self._guesses.get(user, 0) + 1
        return self._guesses[user] <= GUESSES and compare_digest(guess.encode(), self.code.encode())


def front_name(user: str) -> str:
    """Gives the name of the front in a user's id, which is `FRONT:ID`."""
    return user.partition(":")[0]
