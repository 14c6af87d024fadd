"""Wires prices, the daily budget and the reports of what was spent."""

from datetime import date, timedelta
from functools import lru_cache, partial

from tamago.adapters.providers.prices import price
from tamago.app import App
from tamago.application.chat.commands import ChatCommand
from tamago.application.engine.run import Performer, Run
from tamago.domain.agent.messages import ModelChoice, Usage
from tamago.domain.agent.model import AskModel, ModelAnswered, ModelFailed
from tamago.domain.agent.spending import Spent, breakdowns, total
from tamago.domain.engine.events import Event
from tamago.domain.errors import UsageError
from tamago.domain.telegram.places import place_of
from tamago.projections.usage import Ledger, usage_projection
from tamago.wiring.models import endpoints

MOST_DAYS = 3660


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
            spent = await self._app.store.do_inline(partial(self._ledger.on, _today(self._app)))
            if spent.charged >= budget and not await self._free(model):
                message = (
                    f"The daily budget is used up: {spent.against(budget)}. Model calls stop"
                    f" until midnight ({self._app.zone}). TAMAGO_DAILY_BUDGET_USD sets the budget;"
                    " 0 lifts it."
                )
                return ModelFailed(model=model.name, fault="budget", message=message)
        result = await self._ask(effect, run, address)
        if isinstance(result, ModelAnswered) and result.answer.usage != Usage():
            cost, local = await self._price(model, result.answer.usage)
            return result.but(cost=cost, local=local)
        return result

    async def _free(self, model: ModelChoice) -> bool:
        cost, local = await self._price(model, Usage(input=1, output=1))
        return local or cost == 0

    async def _price(self, model: ModelChoice, usage: Usage) -> tuple[float | None, bool]:
        """The cost, or else None and whether the model is local."""
        try:
            at = self._resolve(model)
        except UsageError:
            return None, False  # The caller's own provider may name its models as it likes.
        if at.local and at.provider == "ollama":
            return 0.0, False
        # A name that has a price is charged even at a local address, which may be a proxy.
        cost = await price(at.name, usage, self._app.clock.now())
        return cost, cost is None and at.local


async def spending(app: App, days: int, channel: str | None = None) -> list[Spent]:
    """The last `days` days, today included."""
    if not 1 <= days <= MOST_DAYS:
        raise UsageError(f"The number of days must be from 1 to {MOST_DAYS}.")
    ledger, first = Ledger(app.database, app.log, app.zone), _today(app) - timedelta(days - 1)
    return await app.store.do(lambda: ledger.since(first, channel))


async def budget_line(app: App) -> str:
    spent = total(await spending(app, 1))
    return f"Today: {spent.against(app.settings.daily_budget_usd)}."


async def _usage(app: App, argument: str, run: Run) -> str:
    given = argument.strip() or "7"
    rows = await spending(app, int(given) if given.isdecimal() and len(given) < 10 else 0)
    if (place := place_of(run.channel)) and not place.private:
        # Other chats' names are not for a group to read.
        rows = [r if r.channel == run.channel else r._replace(channel="others") for r in rows]
    return "\n\n".join([await budget_line(app), *breakdowns(rows)])


def _today(app: App) -> date:
    return app.clock.now().astimezone(app.zone).date()
