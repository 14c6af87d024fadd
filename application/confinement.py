"""The port that says what confinement there is, for whatever decides how far a command reaches."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, Protocol

CONFINEMENT = "confinement"
"""The question under which the availability is looked up."""


@dataclass(frozen=True)
class Availability:
    """How commands can be confined. With no `mechanism`, `problem` says why not."""

    mechanism: Literal["bubblewrap", "seatbelt", "container"] | None
    problem: str = ""

    @property
    def guards_files(self) -> bool:
        """Whether it hides secret files and protects others. The container has only its mounts."""
        return self.mechanism in ("bubblewrap", "seatbelt")

    def described(self, approval: str) -> str:
        """Says what holds for the model's commands in an approval mode."""
        if approval != "auto":
            return f"none, since approval is {approval}"
        return self.mechanism or f"none, so every command asks. {self.problem}"


class Confinement(Protocol):
    """The port to the sandbox. Every path is absolute, and links are followed."""

    async def availability(self, workspace: str) -> Availability:
        """Tries a confined command, once in a process, and looks at whether the workspace fits."""

    def is_secret(self, path: str) -> bool:
        """Whether it is a file of credentials, which confined commands cannot read."""

    async def unhidden_secrets(self, workspace: str) -> list[str]:
        """The secret files over which the container has no mount, relative to the workspace."""

    def is_protected(self, path: str, workspace: str) -> bool:
        """Whether something later runs it with more rights, so that a change needs a yes."""


Confining = Callable[[], Confinement]
"""Gives the process's confinement, which is loaded only when it is first needed."""
