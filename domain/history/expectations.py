"""What the user expects of the turns in an evaluation."""

import unicodedata
from collections.abc import Iterator, Sequence

from tamago.domain.history.evaluations import Attempt
from tamago.domain.values import Value


class Expectation(Value):
    """Holds for the turns whose input contains `about`, or whose run's id begins with it.

    `*` stands for every turn. Letter case and the kind and amount of white space do not matter.
    """

    about: str
    says: tuple[str, ...] = ()
    never_says: tuple[str, ...] = ()
    calls: tuple[str, ...] = ()
    never_calls: tuple[str, ...] = ()

    def concerns(self, run: str, input_: str) -> bool:
        about = _plain(self.about)
        return about == "*" or about in _plain(input_) or (len(about) > 5 and run.startswith(about))

    def unmet_by(self, attempt: Attempt) -> Iterator[str]:
        said = _plain(" ".join(attempt.replies))
        called = {_plain(call.name) for call in attempt.calls}
        yield from (f"does not say “{text}”" for text in self.says if _plain(text) not in said)
        yield from (f"says “{text}”" for text in self.never_says if _plain(text) in said)
        yield from (f"does not call {name}" for name in self.calls if _plain(name) not in called)
        yield from (f"calls {name}" for name in self.never_calls if _plain(name) in called)


def checked(attempt: Attempt, expectations: Sequence[Expectation]) -> Attempt:
    unmet = (line for each in expectations for line in each.unmet_by(attempt))
    return attempt.but(unmet=tuple(dict.fromkeys(unmet)))


def _plain(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().replace("\u2019", "'").split())
