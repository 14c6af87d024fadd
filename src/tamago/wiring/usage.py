"""Wires prices, the daily budget and the reports of what was spent."""

from functools import lru_cache, partial

from tamago.adapters.providers.prices import price_call
from tamago.app import App
from tamago.application.budget import Budget
from tamago.application.chat.commands import ChatCommand
from tamago.domain.agent.model import AskModel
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
    price_of = partial(price_call, resolve, app.clock)
    ledger, dollars = Ledger(app.database, app.log, app.zone), app.settings.daily_budget_usd
    return Budget(app.store, ledger, price_of, dollars, app.zone, app.chats.in_group)
