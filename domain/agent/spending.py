"""What model calls cost: sums, the daily budget, and their wording."""

from collections.abc import Callable, Sequence
from datetime import date
from functools import reduce
from typing import NamedTuple

from tamago.domain.agent.model import ModelAnswered
from tamago.domain.engine.events import Entry, Event, RunForked
from tamago.domain.messages import Usage

NANO = 10**9

UNPRICED_TOKENS_PER_DOLLAR = 200_000
"""How a hosted model with no known price counts against the budget: as $5 a million tokens."""

MOST_LISTED = 8
"""The most days, channels or models that a report lists."""


class SearchBilled(Event):
    """A model's provider searched the web for the tool `web_search`, and charges for it."""

    topic = "search.billed/1"
    kept = True
    model: str
    usage: Usage
    cost: float | None = None
    """US dollars for the tokens, where their price is known."""
    fees: float = 0
    """US dollars for the searches themselves."""


class _BilledOutsideRun(Event):
    """The cost of a model call that no run records. The fields are those of `ModelAnswered`."""

    kept = True
    model: str
    usage: Usage
    cost: float | None = None
    local: bool = False


class EvaluationBilled(_BilledOutsideRun):
    topic = "evaluation.billed/1"


class EmbeddingBilled(_BilledOutsideRun):
    topic = "embedding.billed/1"


Bill = ModelAnswered | SearchBilled | EvaluationBilled | EmbeddingBilled


class Spending(NamedTuple):
    """Money is in whole billionths of a dollar, which add up the same in any order."""

    calls: int = 0
    input: int = 0
    cached: int = 0
    output: int = 0
    nanodollars: int = 0
    unpriced: int = 0
    """The tokens of calls whose price is unknown."""
    local: int = 0
    """Those of the unpriced tokens that a local server took, which the budget leaves out."""

    @classmethod
    def of(cls, bill: Bill) -> "Spending":
        used = bill.answer.usage if isinstance(bill, ModelAnswered) else bill.usage
        fees, local = (bill.fees, False) if isinstance(bill, SearchBilled) else (0.0, bill.local)
        unpriced = used.input + used.output if bill.cost is None else 0
        return cls(
            calls=1,
            input=used.input,
            cached=used.cached,
            output=used.output,
            nanodollars=round(((bill.cost or 0) + fees) * NANO),
            unpriced=unpriced,
            local=unpriced if local else 0,
        )

    @property
    def dollars(self) -> float:
        return self.nanodollars / NANO

    @property
    def charged(self) -> float:
        """What counts against the budget."""
        return self.dollars + (self.unpriced - self.local) / UNPRICED_TOKENS_PER_DOLLAR

    @property
    def cached_share(self) -> float:
        return self.cached / self.input if self.input else 0.0

    @property
    def money(self) -> str:
        if not self.unpriced:
            return dollars(self.dollars)
        unknown = "unknown price (local)" if self.local == self.unpriced else "unknown price"
        return f"{dollars(self.dollars)} + {unknown}" if self.nanodollars else unknown

    def against(self, budget: float) -> str:
        text = f"{dollars(self.dollars)} spent"
        if hosted := self.unpriced - self.local:
            counted = f" (counted as {dollars(hosted / UNPRICED_TOKENS_PER_DOLLAR)})"
            text += f" and {hosted:,} tokens of unknown price{counted if budget else ''}"
        return f"{text} of {dollars(budget)}" if budget else f"{text}, with no budget"

    def plus(self, other: "Spending", times: int = 1) -> "Spending":
        return Spending(*(ours + times * theirs for ours, theirs in zip(self, other, strict=True)))


class Spent(NamedTuple):
    day: date
    channel: str
    model: str
    spending: Spending


def total(rows: Sequence[Spent]) -> Spending:
    return reduce(Spending.plus, (row.spending for row in rows), Spending())


def spent_in(entries: Sequence[Entry]) -> Spending:
    """Adds up what a run spent on models and searches, less the steps that a fork copied."""
    spent = Spending()
    for entry in entries:
        if isinstance(entry.event, RunForked):
            spent = Spending()
        elif isinstance(entry.event, Bill):
            spent = spent.plus(Spending.of(entry.event))
    return spent


def breakdowns(rows: Sequence[Spent]) -> list[str]:
    """Gives Markdown lists: days in the order given, then models and channels, dearest first."""
    if not rows:
        return []
    return [
        _listed("By day", _grouped(rows, lambda row: str(row.day))),
        _listed("By model", _dearest_first(_grouped(rows, lambda row: row.model))),
        _listed("By channel", _dearest_first(_grouped(rows, lambda row: row.channel))),
    ]


Sums = list[tuple[str, Spending]]


def _grouped(rows: Sequence[Spent], label: Callable[[Spent], str]) -> Sums:
    sums: dict[str, Spending] = {}
    for row in rows:
        sums[label(row)] = sums.get(label(row), Spending()).plus(row.spending)
    return list(sums.items())


def _dearest_first(sums: Sums) -> Sums:
    return sorted(sums, key=lambda item: -item[1].charged)


def _listed(title: str, sums: Sums) -> str:
    lines = [f"- `{name}`: {_summary(spent)}" for name, spent in sums[:MOST_LISTED]]
    if rest := [spent for _, spent in sums[MOST_LISTED:]]:
        lines.append(f"- {len(rest)} more: {_summary(reduce(Spending.plus, rest))}")
    return "\n".join([f"**{title}**", *lines])


def _summary(spent: Spending) -> str:
    tokens = f"{spent.input:,} tokens in ({spent.cached_share:.0%} cached), {spent.output:,} out"
    return f"{spent.money}, {tokens}"


def dollars(amount: float) -> str:
    return f"${amount:.4f}" if 0 < amount < 0.1 else f"${amount:,.2f}"
