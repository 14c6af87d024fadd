"""What each sandbox offers: the words to put before a command."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol

if TYPE_CHECKING:
    from tamago.adapters.confinement.git_settings import Known, Plain
    from tamago.adapters.confinement.layout import Layout


@dataclass(frozen=True)
class Wrapper:
    argv: list[str] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)
    held: list[int] = field(default_factory=list)
    """Open files that the supervisor keeps until the command's last process has ended."""
    watched: list[Path] = field(default_factory=list)
    """Protected paths that the sandbox cannot guard. The supervisor undoes a change to them."""
    repositories: "tuple[str, Known, Plain] | None" = None
    """The workspace and its git settings. The supervisor sets aside new ones that can run code."""
    covers_original: bool = False
    """Whether a workspace that is a copy is also mounted at its original's path."""


def scratch_variables(temporary: Path, cache: Path) -> dict[str, str]:
    """Gives the variables that point programs at the folders that they can write to."""
    # Matplotlib would else warn of the read-only home folder, and index the fonts for each chart.
    charts = cache / "matplotlib"
    return {"TMPDIR": str(temporary), "XDG_CACHE_HOME": str(cache), "MPLCONFIGDIR": str(charts)}


class Sandbox(Protocol):
    @property
    def name(self) -> Literal["bubblewrap", "seatbelt"]: ...

    def remedy(self) -> str:
        """What the user can do if it does not work."""

    def wrapper(self, layout: "Layout", cwd: str, *, network: bool) -> Wrapper:
        """Gives what to put before a command. It blocks, and raises Failed or OSError."""
