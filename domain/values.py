"""The base of everything that is recorded."""

from typing import ClassVar, Self

from pydantic import BaseModel, ConfigDict


class Value(BaseModel):
    """Immutable and hashable, so a field is a scalar, bytes, a value or a tuple, never a dict.

    A field at its default is not stored, which makes defaults part of the stored format.
    """

    model_config = ConfigDict(frozen=True, defer_build=True, extra="forbid")

    shared: ClassVar[bool] = False
    """Stored once by digest. Long text, bytes and tuples of values always are."""

    # Each turn compares and looks up a window of these; pydantic's own methods are far slower.
    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self.__dict__ == other.__dict__

    def __hash__(self) -> int:
        return hash(tuple(self.__dict__.values()))

    def but(self, **changes: object) -> Self:
        """A copy with some fields changed. Raises TypeError for a field that does not exist."""
        if not changes.keys() <= self.__dict__.keys():
            unknown = ", ".join(sorted(changes.keys() - self.__dict__.keys()))
            raise TypeError(f"{type(self).__name__} has no field {unknown}")
        return self.model_copy(update=changes)
