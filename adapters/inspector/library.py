"""What the inspector needs from the projections. Its templates read the rows' other fields."""

from collections.abc import Sequence, Set
from typing import Protocol


class Run(Protocol):
    @property
    def id(self) -> str: ...

    @property
    def position(self) -> int: ...

    @property
    def end_position(self) -> int | None: ...


class Memory(Protocol):
    @property
    def id(self) -> str: ...

    @property
    def position(self) -> int: ...

    @property
    def parents(self) -> Sequence[str]: ...


class Library(Protocol):
    """Lists runs and memories that lie `before` a position, newest first."""

    def find(self, prefix: str) -> Run:
        """Gives the run whose id begins so. Raises TamagoError."""

    def conversations(self, before: int | None, limit: int) -> Sequence[Run]:
        """Gives each channel's latest run."""

    def runs(self, channel: str, status: str, before: int | None, limit: int) -> Sequence[Run]:
        """Lists runs. An empty channel or status stands for any."""

    def interrupted(self) -> Set[str]:
        """Gives the ids of the runs that are under way by the log, and that no process runs."""

    def memories(self, channel: str, before: int | None, limit: int) -> Sequence[Memory]: ...
