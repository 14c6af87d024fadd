"""Where forks live: apart, so that they reach neither the original's chat nor its memory."""

from tamago.domain.channels import LONGEST_CHANNEL

FORKS = "fork/"


def fork_channel(channel: str) -> str:
    return (FORKS + channel.removeprefix(FORKS))[:LONGEST_CHANNEL].rstrip("/.")
