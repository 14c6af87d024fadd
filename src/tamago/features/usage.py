"""Wires prices, the daily budget and the reports of what was spent."""

from collections.abc import Callable, Sequence
from datetime import date, timedelta
from functools import lru_cache, partial, reduce

from tamago.adapters.providers.prices import price
from tamago.app import App
from tamago.application.commands import ChatCommand
from tamago.application.run import Performer, Run
from tamago.domain.errors import UsageError
from tamago.domain.events import Event
from tamago.domain.messages import ModelChoice, Usage
from tamago.domain.model import AskModel, ModelAnswered, ModelFailed
from tamago.domain.telegram.places import place_of
from tamago.features.models import endpoints
from tamago.projections.usage import Ledger, Spending, Spent, usage_projection

UNPRICED_TOKENS_PER_DOLLAR = 200_000
"""How a model with no known price counts against the budget: as $5 a million tokens."""

MOST_DAYS = 3660
LINES = 8
"""The most days, channels or models that `,usage` lists."""


def install(app: App) -> None:
    app.database.projections.append(usage_projection(app.log))
    app.runner.performers[AskModel] = _Meter(app, app.runner.performers[AskModel]).perform
    app.commands.add(ChatCommand("usage", "Show tokens and cost", partial(_usage, app), "[DAYS]"))


class _Meter:
    """Stands around every model call: the budget before it, and its price after."""

    def __init__(self, app: App, ask: Performer[AskModel]) -> None:
        self._app, self._ask = app, ask
        self._ledger = Ledger(app.database, app.log, app.zone)
        self._resolve = lru_cache(maxsize=64)(endpoints(app.settings).resolve)

    async def perform(self, effect: AskModel, run: Run, address: str) -> Event:
        model, budget = effect.request.model, self._app.settings.daily_budget_usd
        if budget:
            spent = await self._app.store.briefly(partial(self._ledger.on, _today(self._app)))
            if _charged(spent) >= budget and await self._cost(model, Usage(input=1, output=1)) != 0:
                message = (
                    f"The daily budget is used up: {_standing(spent, budget)}. Model calls stop"
                    f" until midnight ({self._app.zone}). TAMAGO_DAILY_BUDGET_USD sets the budget;"
                    " 0 lifts it."
                )
                return ModelFailed(model=model.name, fault="budget", message=message)
        result = await self._ask(effect, run, address)
        if isinstance(result, ModelAnswered) and result.answer.usage != Usage():
            return result.but(cost=await self._cost(model, result.answer.usage))
        return result

    async def _cost(self, model: ModelChoice, usage: Usage) -> float | None:
        try:
            at = self._resolve(model)
        except UsageError:
            return None  # The caller's own provider may name its models as it likes.
        if at.local and at.provider == "ollama":
            return 0.0
        # A name that has a price is charged even at a local address, which may be a proxy.
        cost = await price(at.name, usage, self._app.clock.now())
        return 0.0 if cost is None and at.local else cost


async def spending(app: App, days: int, channel: str | None = None) -> list[Spent]:
    """The last `days` days, today included."""
    if not 1 <= days <= MOST_DAYS:
        raise UsageError(f"The number of days must be from 1 to {MOST_DAYS}.")
    ledger, first = Ledger(app.database, app.log, app.zone), _today(app) - timedelta(days - 1)
    return await app.store.do(lambda: ledger.since(first, channel))


async def budget_line(app: App) -> str:
    spent = total(await spending(app, 1))
    return f"Today: {_standing(spent, app.settings.daily_budget_usd)}."


def money(spent: Spending) -> str:
    known = _dollars(spent.dollars)
    if not spent.unpriced:
        return known
    return f"{known} + unknown price" if spent.nanodollars else "unknown price"


def cached_share(spent: Spending) -> float:
    return spent.cached / spent.input if spent.input else 0.0


async def _usage(app: App, argument: str, run: Run) -> str:
    given = argument.strip() or "7"
    days = int(given) if given.isdecimal() and len(given) < 10 else 0
    rows = await spending(app, days)
    # Other chats' names are not for a group to read.
    shared = (place := place_of(run.channel)) and not place.private
    parts = [await budget_line(app)]
    if rows:
        parts += [
            _breakdown("By day", rows, lambda row: str(row.day), by_cost=False),
            _breakdown("By model", rows, lambda row: row.model),
            _breakdown(
                "By channel",
                rows,
                lambda row: "others" if shared and row.channel != run.channel else row.channel,
            ),
        ]
    return "\n\n".join(parts)


def _breakdown(
    title: str, rows: Sequence[Spent], label: Callable[[Spent], str], *, by_cost: bool = True
) -> str:
    groups: dict[str, list[Spent]] = {}
    for row in rows:
        groups.setdefault(label(row), []).append(row)
    order = sorted(groups, key=lambda name: -_charged(total(groups[name])) if by_cost else 0)
    lines = [f"- `{name}`: {_summary(groups[name])}" for name in order[:LINES]]
    if rest := order[LINES:]:
        lines.append(f"- {len(rest)} more: {_summary([r for name in rest for r in groups[name]])}")
    return "\n".join([f"**{title}**", *lines])


def _summary(rows: Sequence[Spent]) -> str:
    spent = total(rows)
    share = cached_share(spent)
    return f"{money(spent)}, {spent.input:,} tokens in ({share:.0%} cached), {spent.output:,} out"


def _standing(spent: Spending, budget: float) -> str:
    text = f"{_dollars(spent.dollars)} spent"
    if spent.unpriced:
        counted = f" (counted as {_dollars(spent.unpriced / UNPRICED_TOKENS_PER_DOLLAR)})"
        text += f" and {spent.unpriced:,} tokens of unknown price{counted if budget else ''}"
    return f"{text} of {_dollars(budget)}" if budget else f"{text}, with no budget"


def _dollars(amount: float) -> str:
    return f"${amount:.4f}" if 0 < amount < 0.1 else f"${amount:,.2f}"


def _charged(spent: Spending) -> float:
    return spent.dollars + spent.unpriced / UNPRICED_TOKENS_PER_DOLLAR


def total(rows: Sequence[Spent]) -> Spending:
    return reduce(Spending.plus, (row.spending for row in rows), Spending())


def _today(app: App) -> date:
    return app.clock.now().astimezone(app.zone).date()
