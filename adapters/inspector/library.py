"""What the inspector needs from the projections. Its templates read the rows' other fields."""

from collections.abc import Sequence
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
    """Lists are newest first, and hold what lies `before` a position."""

    def find(self, prefix: str) -> Run:
        """Raises TamagoError."""

    def conversations(self, before: int | None, limit: int) -> Sequence[Run]:
        """Each channel's latest run."""

    def runs(self, channel: str, status: str, before: int | None, limit: int) -> Sequence[Run]:
        """An empty channel or status stands for any."""

    def search(
        self, text: str, channel: str, status: str, before: int | None, among: int
    ) -> tuple[Sequence[Run], int | None]:
        """Those of the next `among` runs that hold the text, and where to go on from."""

    def memories(self, channel: str, before: int | None, limit: int) -> Sequence[Memory]: ...
