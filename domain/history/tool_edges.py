"""The names under which `bash`, `job`, `web_search` and `send_file` keep their edges."""

from tamago.domain.guards.exposure import COMMANDS

SHOWING_OUTPUT = ("job", *COMMANDS)
"""The tools that show part of what a command printed. They keep the whole as a file."""

LARGEST_OUTPUT = 256 << 10
"""Bytes. A longer output is not kept, since a few builds would crowd out all other edges."""

RAN_HERE = "whether this chat ran the command"
BACK_ENDS = "the search back ends"
UPLOAD = "the file for the chat"


def output_path(command_id: str) -> str:
    return f"/commands/{command_id}/output"
