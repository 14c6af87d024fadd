"""What can be told of a shell command from its text alone."""

import re
import shlex
from itertools import pairwise

from tamago.domain.confinement import SECRET_FOLDERS, is_secret_name

FETCHING_PROGRAMS = ("curl", "jq", "head")

_RUNS_OR_READS_MORE = re.compile(r"\$[({\[']|[`\n]")
_NAMES_A_FILE = re.compile(r"-[^-]*K|--conf|(-\w+|[^:]*=)?[@<]")


def names_a_secret(command: str) -> bool:
    names = re.findall(r"[\w.-]+", command)
    return any(name in SECRET_FOLDERS or is_secret_name(name) for name in names)


def only_fetches(command: str) -> bool:
    """Whether it is a pipeline of FETCHING_PROGRAMS that takes no orders from any file."""
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    try:
        words = ["|", *lexer]
    except ValueError:
        return False
    return not _RUNS_OR_READS_MORE.search(command.strip()) and all(
        word in FETCHING_PROGRAMS
        if last == "|"
        else word == "|" or (word.strip("();<>|&") and not _NAMES_A_FILE.match(word))
        for last, word in pairwise(words)
    )
