"""Which releases of SQLite Tamago can use."""

from tamago.domain.errors import TamagoError

OLDEST = (3, 35, 0)
"""The first release with RETURNING."""


def require_supported(version: tuple[int, int, int]) -> None:
    if version < OLDEST:
        raise TamagoError(
            f"This Python has SQLite {'.'.join(map(str, version))}, and Tamago needs "
            f"{OLDEST[0]}.{OLDEST[1]} or later. Install Tamago with a newer Python, such as one "
            "from `uv python install`, or use the Docker image."
        )


def has_wal_reset_race(version: tuple[int, int, int]) -> bool:
    """Tells whether it lacks the fix for sqlite.org/wal.html#walresetbug, or a backport of it."""
    backported = (3, 44, 6) <= version < (3, 45) or (3, 50, 7) <= version < (3, 51)
    return version < (3, 51, 3) and not backported
