"""Wires prices, the daily budget and the reports of what was spent."""

from functools import lru_cache

from tamago.adapters.providers.prices import price
from tamago.app import App
from tamago.application.budget import Budget
from tamago.application.chat.commands import ChatCommand
from tamago.domain.agent.messages import ModelChoice, Usage
from tamago.domain.agent.model import AskModel
from tamago.domain.errors import UsageError
from tamago.projections.usage import Ledger, usage_projection
from tamago.wiring.models import endpoints


def install(app: App) -> None:
    app.database.projections.append(usage_projection(app.log))
    daily = budget(app)
    app.runner.rules[AskModel] = daily.rule
    app.commands.add(
        ChatCommand("usage", "Show tokens and cost", daily.command, "[DAYS]", at_once="always")
    )


def budget(app: App) -> Budget:
    resolve = lru_cache(maxsize=64)(endpoints(app.settings).resolve)

    async def price_of(model: ModelChoice, usage: Usage) -> tuple[float | None, bool]:
        try:
            at = resolve(model)
        except UsageError:
            return None, False  # The caller's own provider may name its models as it likes.
        if at.local and at.provider == "ollama":
            return 0.0, False
        # A name that has a price is charged even at a local address, which may be a proxy.
        cost = await price(at.name, usage, app.clock.now())
        return cost, cost is None and at.local

    ledger, dollars = Ledger(app.database, app.log, app.zone), app.settings.daily_budget_usd
    return Budget(app.store, ledger, price_of, dollars, app.zone, app.chats.in_group)
