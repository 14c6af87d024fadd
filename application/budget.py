"""The daily budget, the price of each model call, and the reports of what was spent."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import date, timedelta, tzinfo
from functools import partial
from typing import Protocol

from tamago.application.engine.run import Performer, Run
from tamago.application.engine.store import Store
from tamago.application.lookups import looked_up
from tamago.domain.agent.model import AskModel, ModelAnswered, ModelFailed
from tamago.domain.agent.spending import EmbeddingBilled, Spending, Spent, breakdowns, total
from tamago.domain.engine.events import Event
from tamago.domain.errors import Failed, UsageError
from tamago.domain.messages import ModelChoice, Usage

MOST_DAYS = 3660

EMBEDDINGS = "embeddings"
"""The channel that embeddings are billed to, since one request may hold several chats' records."""
EMBEDDINGS_SHARE = 0.5
"""The most of a day's budget that they take, so that embedding a long history stops no chat."""

Price = Callable[[ModelChoice, Usage], Awaitable[tuple[float | None, bool]]]
"""Gives a call's cost in dollars, or else None and whether the model is local."""


class Ledger(Protocol):
    """What every process has spent. Its queries block."""

    def on(self, day: date) -> Spending: ...

    def since(self, first: date, channel: str | None = None) -> list[Spent]: ...


@dataclass(eq=False, repr=False)
class Budget:
    """Holds model calls to `dollars` for each day in `zone`. A limit of 0 lifts it."""

    store: Store
    ledger: Ledger
    price: Price
    dollars: float
    zone: tzinfo
    is_group: Callable[[str], bool]

    async def rule(
        self, ask: Performer[AskModel], effect: AskModel, run: Run, address: str
    ) -> Event:
        """Refuses a paid model call once the budget is used up, and prices any other."""
        model = effect.request.model
        if self.dollars:
            spent = await self.store.do_inline(lambda: self.ledger.on(self._today()))
            if spent.charged >= self.dollars and not await self._is_free(model):
                message = (
                    f"The daily budget is used up: {spent.against(self.dollars)}. Model calls stop"
                    f" until midnight ({self.zone}). TAMAGO_DAILY_BUDGET_USD sets the budget;"
                    " 0 lifts it."
                )
                return ModelFailed(model=model.name, fault="budget", message=message)
        result = await ask(effect, run, address)
        if isinstance(result, ModelAnswered) and result.answer.usage != Usage():
            cost, local = await self.price(model, result.answer.usage)
            return result.but(cost=cost, local=local)
        return result

    async def allow_embedding(self, model: ModelChoice) -> None:
        """Raises Failed once the budget, or the share that embeddings have of it, is used up."""
        if not self.dollars or await self._is_free(model):
            return
        today = await self.spending(1)
        own = total([row for row in today if row.channel == EMBEDDINGS])
        if total(today).charged >= self.dollars or own.charged >= self.dollars * EMBEDDINGS_SHARE:
            raise Failed(
                f"The daily budget has no room for embeddings until midnight ({self.zone})."
                " TAMAGO_DAILY_BUDGET_USD sets the budget; 0 lifts it."
            )

    async def bill_embedding(self, model: ModelChoice, usage: Usage) -> None:
        cost, local = await self.price(model, usage)
        bill = EmbeddingBilled(model=model.name, usage=usage, cost=cost, local=local)
        await self.store.publish(EMBEDDINGS, bill)

    async def spending(self, days: int, channel: str | None = None) -> list[Spent]:
        """Gives what was spent in the last `days` days, today included."""
        if not 1 <= days <= MOST_DAYS:
            raise UsageError(f"The number of days must be from 1 to {MOST_DAYS}.")
        today = self._today()
        rows = await self.store.do(lambda: self.ledger.since(today - timedelta(days - 1), channel))
        # A clock that was once set ahead has left rows of days that are still to come.
        return [row for row in rows if row.day <= today]

    async def is_used_up(self) -> bool:
        return 0 < self.dollars <= total(await self.spending(1)).charged

    async def standing(self) -> str:
        """Says in one line how much of today's budget is used."""
        return f"Today: {total(await self.spending(1)).against(self.dollars)}."

    async def command(self, argument: str, run: Run) -> str:
        """Carries out `,usage`."""
        given = argument.strip() or "7"
        days = int(given) if given.isdecimal() and len(given) < 10 else 0
        shown = partial(self._spending_shown, days, run.channel)
        rows = await looked_up(f"spending in {days} days", list[Spent], shown)
        return "\n\n".join([await looked_up("standing", str, self.standing), *breakdowns(rows)])

    async def _spending_shown(self, days: int, channel: str) -> list[Spent]:
        rows = await self.spending(days)
        if self.is_group(channel):
            # Other chats' names are not for a group to read.
            return [r if r.channel == channel else r._replace(channel="others") for r in rows]
        return rows

    async def _is_free(self, model: ModelChoice) -> bool:
        cost, local = await self.price(model, Usage(input=1, output=1))
        return local or cost == 0

    def _today(self) -> date:
        return self.store.clock.now().astimezone(self.zone).date()
