"""The base of everything that is recorded."""

from itertools import compress, count
from operator import is_not
from typing import ClassVar, Self

from pydantic import BaseModel, ConfigDict


class Value(BaseModel):
    """An immutable, hashable record, whose fields are scalars, bytes, values or tuples.

    A field at its default is not stored, which makes defaults part of the stored format.
    """

    __slots__ = ("__weakref__", "_hash")

    model_config = ConfigDict(frozen=True, defer_build=True, extra="forbid")

    shared: ClassVar[bool] = False
    """Stored once by digest. Long text, bytes and tuples of values always are."""

    @property
    def ends_group(self) -> bool:
        """Whether, in a tuple, the items up to this one tend to come by again as a whole."""
        return False

    # Each turn compares and looks up a window of these; pydantic's own methods are far slower.
    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and self.__dict__ == other.__dict__

    def __hash__(self) -> int:
        try:
            known: int = object.__getattribute__(self, "_hash")
        except AttributeError:
            object.__setattr__(self, "_hash", known := hash(tuple(self.__dict__.values())))
        return known

    def but(self, **changes: object) -> Self:
        """A copy with some fields changed. Raises TypeError for a field that does not exist."""
        if not changes.keys() <= self.__dict__.keys():
            unknown = ", ".join(sorted(changes.keys() - self.__dict__.keys()))
            raise TypeError(f"{type(self).__name__} has no field {unknown}")
        return self.model_copy(update=changes)


def shared_length(one: tuple[object, ...], other: tuple[object, ...]) -> int:
    """The length of a start that two tuples share. It is quick where they hold the same objects.

    Each request of a run repeats most of the last. Whoever works through a run's requests uses
    this to work only on what is new, or the run would cost the square of its length.
    """
    shorter = min(len(one), len(other))
    if one[:shorter] == other[:shorter]:
        return shorter
    return next(compress(count(), map(is_not, one, other)))


class Comparer:
    """Compares one pair of values after another, without going over equal items twice."""

    def __init__(self) -> None:
        self._equal: dict[int, tuple[tuple[object, ...], tuple[object, ...]]] = {}
        """The latest pairs of equal tuples, by the identity of their first item."""

    def equal(self, one: object, other: object) -> bool:
        if isinstance(one, Value) and type(other) is type(one):
            return all(self.equal(item, getattr(other, name)) for name, item in vars(one).items())
        if not (isinstance(one, tuple) and isinstance(other, tuple) and one):
            return one == other
        last_one, last_other = self._equal.get(id(one[0]), ((), ()))
        known = min(shared_length(one, last_one), shared_length(other, last_other))
        if equal := one[known:] == other[known:]:
            self._equal[id(one[0])] = one, other
        return equal
