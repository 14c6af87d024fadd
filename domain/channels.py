"""Channel names, such as `cli` or `work/notes`."""

from tamago.domain.errors import UsageError

LONGEST_CHANNEL = 200

FORKS = "fork/"
"""Forks live apart, so that they reach neither the original's chat nor its memory."""


def checked_channel(name: str) -> str:
    """Gives the name, or raises UsageError. Its parts name files, so `..` is refused."""
    if len(name) > LONGEST_CHANNEL:
        raise UsageError(f"A channel name has at most {LONGEST_CHANNEL} characters.")
    if not name.isprintable() or {"", ".", ".."} & set(name.split("/")):
        raise UsageError(
            f"{name!r} is not a channel name. Use words joined by /, as in work/notes."
        )
    return name


def fork_channel(channel: str) -> str:
    return (FORKS + channel.removeprefix(FORKS))[:LONGEST_CHANNEL].rstrip("/.")
