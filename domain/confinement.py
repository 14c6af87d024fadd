"""What a confined command may reach, and which of a workspace's files it may not read or change."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal

Reach = Literal["offline", "network", "host"]
"""Confined with no network, confined with the network, or not confined."""

_SECRET_NAME = re.compile(
    r"\.env.*|[._]netrc|\.(npmrc|pypirc|pgpass|git-credentials|htpasswd|my\.cnf|dev\.vars)"
    r"|id_(rsa|dsa|ecdsa|ed25519)([_-][^.]*)?|(credentials|secrets?)\.(json|toml|ya?ml)"
    r"|(client_secret|service[-_]account).*\.json"
)
_SECRET_SUFFIXES = (".env", ".p12", ".pfx", ".jks", ".ppk", ".kdbx", ".tfvars", ".tfstate")
_EXAMPLE = re.compile(r"\b(example|sample|template|dist)(\.env)?$")

SECRET_FOLDERS = frozenset({".ssh", ".aws", ".gnupg", ".kube", ".azure"})

KEY_SUFFIXES = (".pem", ".key", ".p8", ".asc")
"""Such a file is secret only if it holds a private key, since tools need their certificates."""

PRIVATE_KEY = b"PRIVATE KEY"

RUN_BY_OTHERS = (
    *(".envrc", ".direnv", ".profile", ".bashrc", ".bash_profile", ".bash_login", ".bash_logout"),
    *(".zshrc", ".zshenv", ".zprofile", ".zlogin", ".mise.toml", "mise.toml", ".tmux.conf"),
    *(".vimrc", ".exrc", ".nvimrc", ".nvim.lua", ".dir-locals.el", ".gdbinit", ".lldbinit"),
    *(".vscode", ".idea", ".zed", ".devcontainer", ".husky", ".githooks", ".gitconfig"),
    *(".pre-commit-config.yaml", ".mcp.json", ".claude", ".cursor", "AGENTS.md", "tama.toml"),
)
"""Top-level names that a shell, an editor, git or an agent obeys with the user's rights."""

PROJECT_FOLDERS = ("agents", "skills")

GIT_SETTINGS = ("hooks", "config", "config.worktree", "commondir")
"""The names within a repository's `.git` that can make git run a program."""

_RUN_BY_OTHERS = {name.lower() for name in RUN_BY_OTHERS}

_NOTABLE_ENDINGS = (*_SECRET_SUFFIXES, *KEY_SUFFIXES, *SECRET_FOLDERS, *GIT_SETTINGS, ".git")
_NOTABLE_ENDING = re.compile(f"/(?:{'|'.join(re.escape(each[::-1]) for each in _NOTABLE_ENDINGS)})")
"""For reversed text: a pattern that begins with a fixed character is searched for quickly."""
_NOTABLE_START = re.compile(f"/(?:{_SECRET_NAME.pattern})".replace(".*", "[^/]*"))


def holds_notable_name(names: Iterable[str]) -> bool:
    """Whether any of a folder's names may be a secret's or git's.

    It looks at them all at once, which is several times quicker, and errs only towards yes.
    """
    joined = f"/{'/'.join(names)}/".lower()
    return bool(_NOTABLE_ENDING.search(joined[::-1]) or _NOTABLE_START.search(joined))


def is_secret_name(name: str) -> bool:
    """Whether a file's name says that it holds credentials. Some disks ignore letter case."""
    name = name.lower()
    looks_secret = name.endswith(_SECRET_SUFFIXES) or _SECRET_NAME.fullmatch(name)
    return bool(looks_secret) and not _EXAMPLE.search(name)


def is_protected(parts: Sequence[str], *, in_project: bool) -> bool:
    """Whether changing this path, given relative to the workspace, needs the owner's yes."""
    names = [part.lower() for part in parts]
    if not names:
        return False
    if names[0] in _RUN_BY_OTHERS or (in_project and names[0] in PROJECT_FOLDERS):
        return True
    if ".git" not in names:
        return False
    match names[names.index(".git") + 1 :]:
        case []:
            return True
        case ["modules" | "worktrees", _, *within]:
            return any(name in GIT_SETTINGS for name in within)
        case within:
            return within[0] in GIT_SETTINGS
