"""How a copy of a workspace stands in for the original.

The copy of `/home/me/work` is `…/tamago-copy-XXXXXXXX/home/me/work`. Its path alone says what it
is a copy of, so a schedule or an agent that inherits the workspace inherits the mapping too.
"""

import re

COPY_PREFIX = "tamago-copy-"

_COPY = re.compile(rf".*/{COPY_PREFIX}\w{{8}}(/.+)", re.DOTALL)


def original_of(workspace: str) -> str:
    """Gives the path that a workspace stands in for. One that is no copy stands for itself."""
    return found[1] if (found := _COPY.fullmatch(workspace)) else workspace


def is_copy(workspace: str) -> bool:
    return original_of(workspace) != workspace


def aimed_at_copy(command: str, copy: str, home: str) -> str:
    """Rewrites a command so that it names the copy wherever it named the original."""
    original = original_of(copy)
    spellings = [original]
    if f"{original}/".startswith(f"{home}/"):
        spellings += [start + original.removeprefix(home) for start in ("~", "$HOME", "${HOME}")]
    # The shell may have had the original's spaces and brackets escaped.
    spellings.append(escaped := re.sub(r"[^\w/.-]", r"\\\g<0>", original))
    names = "|".join(map(re.escape, spellings))
    root = copy.removesuffix(original)

    def in_copy(found: re.Match[str]) -> str:
        return root + escaped if found[0] == escaped else copy

    return re.sub(rf"(?<![\w.~-])(?<![\w.-]/)(?:{names})(?![\w.+@-])", in_copy, command)
