"""What can be wrong with a project's files, and reading fields without stopping at the first."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Literal

from tamago.domain.text import brief

Level = Literal["fatal", "error", "warning"]
"""Only a `fatal` problem stops a run. An `error` fails `lint` too."""

Key = str | int


@dataclass(frozen=True, order=True)
class Problem:
    file: str
    line: int
    message: str
    level: Level = "fatal"

    def shown(self, *, running: bool = False) -> str:
        mild = self.level == "warning" or (running and self.level == "error")
        return f"{self.file}:{self.line}: {'warning' if mild else 'error'}: {self.message}"


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence with the likely meaning of a misspelt word, if there is one."""
    close = get_close_matches(word.lower(), list(known), 1, 0.75)
    return f" Did you mean {close[0]}?" if close else ""


@dataclass(frozen=True)
class Field:
    """A place in a file's data. Reading it as the wrong kind reports that and gives nothing."""

    file: str
    value: object
    problems: list[Problem]
    line_of: Callable[[tuple[Key, ...]], int]
    path: tuple[Key, ...] = ()

    @property
    def name(self) -> str:
        return ".".join(key for key in self.path if isinstance(key, str))

    @property
    def given(self) -> bool:
        return self.value is not None

    def report(self, message: str, level: Level = "fatal") -> None:
        self.problems.append(Problem(self.file, self.line_of(self.path), message, level))

    def __getitem__(self, name: str) -> "Field":
        found = (field for key, field in self.table().items() if key.lower() == name)
        return next(found, None) or self._below(name, None)

    def table(self) -> dict[str, "Field"]:
        if isinstance(self.value, Mapping):
            return {str(key): self._below(key, value) for key, value in self.value.items()}
        self._expected("a table of names and values")
        return {}

    def items(self) -> list["Field"]:
        """A single value counts as a list of one."""
        if isinstance(self.value, list):
            return [self._below(index, item) for index, item in enumerate(self.value)]
        return [self] if self.given else []

    def text(self) -> str:
        if isinstance(self.value, str | int | float):
            return str(self.value).strip()
        self._expected("one word or line of text")
        return ""

    def words(self) -> list[tuple[str, "Field"]]:
        """The names in a list, or between commas, each with the place where it stands."""
        parts = ((part.strip(), item) for item in self.items() for part in item.text().split(","))
        return [(word, item) for word, item in parts if word]

    def number(self, least: float, most: float) -> float | None:
        return self._number(least, most, "a number")

    def whole(self, least: int, most: int) -> int | None:
        number = self._number(least, most, "a whole number")
        if number is not None and not number.is_integer():
            self._expected("a whole number")
        return None if number is None else int(number)

    def allow_only(self, known: Collection[str]) -> None:
        for key, field in self.table().items():
            if key.lower() not in known:
                advice = suggestion(key, known) or f" The fields here are {', '.join(known)}."
                field.report(f"{brief(field.name)} is not used.{advice}", "warning")

    def _number(self, least: float, most: float, kind: str) -> float | None:
        try:
            number = float(str(self.value))
        except ValueError:
            number = math.nan
        if least <= number <= most:
            return number
        self._expected(f"{kind} from {least:,} to {most:,}")
        return None

    def _expected(self, kind: str) -> None:
        if self.given:
            shown = repr(brief(str(self.value), 40)) if _scalar(self.value) else "what it is now"
            self.report(f"{self.name} must be {kind}, not {shown}.")

    def _below(self, key: Key, value: object) -> "Field":
        return Field(self.file, value, self.problems, self.line_of, (*self.path, key))


def _scalar(value: object) -> bool:
    return not isinstance(value, Mapping | list)
