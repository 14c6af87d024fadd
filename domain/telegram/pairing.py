"""The one-time code that makes its user the owner."""

from hmac import compare_digest

GUESSES = 5
LOCKOUT = 600.0


class Pairing:
    """Guesses are counted by user: a shared count would let a stranger lock the owner out."""

    def __init__(self, code: str) -> None:
        self.code = code
        self._guesses: dict[int, int] = {}
        self._since = 0.0

    def admits(self, user: int, guess: str, now: float) -> bool:
        if now - self._since > LOCKOUT:
            self._guesses, self._since = {}, now
        self._guesses[user] = self._guesses.get(user, 0) + 1
        return self._guesses[user] <= GUESSES and compare_digest(guess.encode(), self.code.encode())
