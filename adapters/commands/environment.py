"""The variables that a command gets: nobody is there, so nothing may wait for a person."""

from collections.abc import Mapping

COMMAND_ID = "TAMAGO_COMMAND_ID"
"""Names the command in the environment of all its processes, so that a stop can find them."""

_EDITORS = (
    "EDITOR VISUAL GIT_EDITOR GIT_SEQUENCE_EDITOR GH_EDITOR HGEDITOR JJ_EDITOR KUBE_EDITOR "
    "SUDO_EDITOR SVN_EDITOR SYSTEMD_EDITOR FCEDIT PSQL_EDITOR"
)
_PAGERS = "PAGER GIT_PAGER GH_PAGER MANPAGER SYSTEMD_PAGER AWS_PAGER BAT_PAGER PSQL_PAGER"

_UNATTENDED = {
    **dict.fromkeys(_EDITORS.split(), "false"),
    **dict.fromkeys(_PAGERS.split(), "cat"),
    "TERM": "dumb",
    "GIT_TERMINAL_PROMPT": "0",
    "GCM_INTERACTIVE": "never",
    "GH_PROMPT_DISABLED": "1",
    "SSH_ASKPASS_REQUIRE": "never",
    "DEBIAN_FRONTEND": "noninteractive",
    "APT_LISTCHANGES_FRONTEND": "none",
    "PIP_NO_INPUT": "1",
    # Vim waits for keys even with no terminal. This ends it when it would begin to wait.
    "VIMINIT": "set noswapfile | silent! autocmd SafeState * cquit",
}

_WAYS_TO_ASK = ("SSH_ASKPASS", "SUDO_ASKPASS", "GPG_TTY", "SSH_TTY")
"""These would put a prompt on the user's screen, or on the terminal that Tamago runs in."""


def unattended(environment: Mapping[str, str], command_id: str) -> dict[str, str]:
    """The environment with editors, pagers and prompts set to fail or pass through at once."""
    kept = {name: value for name, value in environment.items() if name not in _WAYS_TO_ASK}
    # A script that prints a token is a usual GIT_ASKPASS, but the one of VS Code opens a dialog.
    if "VSCODE_GIT_ASKPASS_MAIN" in kept:
        kept.pop("GIT_ASKPASS", None)
    return kept | _UNATTENDED | {COMMAND_ID: command_id}
