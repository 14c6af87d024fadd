"""Chooses the back ends of `web_search`, and asks each in its own way."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from tamago.adapters.providers.endpoints import Endpoint
from tamago.adapters.providers.faults import missing_key
from tamago.adapters.providers.web_search import SEARCHES, search_with
from tamago.adapters.web.guard import Guard
from tamago.adapters.web.search.services import search_at, search_brave, search_tavily
from tamago.application.budget import Budget
from tamago.application.engine.run import Run
from tamago.application.lookups import look_up, looked_up
from tamago.application.ports import Clock
from tamago.application.tools.web_search import Findings, search_web
from tamago.domain.errors import Failed
from tamago.domain.history.tool_edges import BACK_ENDS


@dataclass(frozen=True)
class Backends:
    """`named` are the back ends that the owner chose, and `model` is where the model is asked."""

    named: Sequence[str]
    url: str
    brave_key: str = field(repr=False)
    tavily_key: str = field(repr=False)
    model: Endpoint | None
    online: bool
    guard_for: Callable[[Run, str], Guard]
    budget: Budget
    clock: Clock

    @property
    def order(self) -> Sequence[str]:
        """The back ends to try: what the owner set up, then what is free, then what is billed."""
        if self.named or self.url:
            # Whoever names a back end may not want their queries to go anywhere else.
            return self.named or ["url"]
        at = self.model
        usable = {
            "brave": self.brave_key,
            "tavily": self.tavily_key,
            "ddgs": True,
            "provider": at and at.provider in SEARCHES and at.key and not at.custom,
        }
        return [name for name in usable if usable[name] and self.online]

    async def search(self, query: str, run: Run) -> str:
        order = look_up(BACK_ENDS, lambda: " ".join(self.order), "").split()
        asking = {name: partial(self._findings, name, run) for name in order}
        return await search_web(asking, query, run.redactor)

    async def _findings(self, name: str, run: Run, query: str) -> Findings:
        return await looked_up(f"what {name} found", Findings, partial(self._ask, name, run, query))

    async def _ask(self, name: str, run: Run, query: str) -> Findings:
        match name:
            case "url":
                # The owner named this back end, so it may be on a private address.
                return await search_at(self.url, self.guard_for(run, self.url), query)
            case "brave" if self.brave_key:
                return await search_brave(self.brave_key, query)
            case "tavily" if self.tavily_key:
                return await search_tavily(self.tavily_key, query)
            case "ddgs":
                from tamago.adapters.web.search.keyless import search_keyless

                return await search_keyless(query)
            case "provider" if self.model:
                if self.model.lacks_key:
                    raise missing_key(self.model)
                if await self.budget.is_used_up():
                    raise Failed("The daily budget is used up.")
                return await search_with(self.model, query, self.clock.now(), run.record)
        raise Failed(f"{name.upper()}_API_KEY is not set.")
