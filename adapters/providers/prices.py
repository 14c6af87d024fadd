"""What tokens cost, from the table in genai-prices. It never uses the network."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import datetime
from decimal import Decimal
from importlib.util import find_spec, module_from_spec
from typing import TYPE_CHECKING

from tamago.adapters.providers.endpoints import Endpoint
from tamago.application.loading import loading
from tamago.application.ports import Clock
from tamago.domain.errors import UsageError
from tamago.domain.messages import ModelChoice, Usage

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice

_models: dict[str, Future["ModelInfo | None"]] = {}
_rates: dict[int, tuple["ModelPrice", Decimal, list[Decimal]]] = {}
"""A request's fee and the rate of each kind of token, below any tier for long requests. Prices
cannot be hashed, so they go by their id, and are held so that no other gets it."""


def preload_for(at: Endpoint) -> None:
    """Begins to look a model up. The table is slow to load, so it loads while the model writes."""
    if at.provider != "ollama":
        _lookup(at.name)


def _lookup(name: str) -> Future["ModelInfo | None"]:
    found = _models.get(name)
    if found is None or (found.done() and found.exception()):
        loader = ThreadPoolExecutor(1, "tamago-prices")
        found = _models[name] = loader.submit(_listed, name)
        loader.shutdown(wait=False)
    return found


async def price_call(
    resolve: Callable[[ModelChoice], Endpoint], clock: Clock, model: ModelChoice, usage: Usage
) -> tuple[float | None, bool]:
    """Gives a call's cost in dollars, or else None and whether the model is local."""
    try:
        at = resolve(model)
    except UsageError:
        return None, False  # The caller's own provider may name its models as it likes.
    if at.local and at.provider == "ollama":
        return 0.0, False
    # A name that has a price is charged even at a local address, which may be a proxy.
    cost = await price(at.name, usage, clock.now())
    return cost, cost is None and at.local


async def price(name: str, usage: Usage, at: datetime) -> float | None:
    """Gives the US dollars for a call, or None for a model that is not in the table."""
    if not (found := _lookup(name)).done():
        await asyncio.shield(asyncio.wrap_future(found))
    if (model := found.result()) is None:
        return None
    cached = min(usage.cached, usage.input)
    written = min(usage.cache_written, usage.input - cached)
    counts = (usage.input - cached - written, cached, written, usage.output)
    prices = model.get_prices(at)
    tiers = (tier for each in vars(prices).values() for tier in getattr(each, "tiers", ()))
    if any(usage.input >= tier.start for tier in tiers):
        return float(_calculated(prices, *counts))
    if id(prices) not in _rates:
        fee = _calculated(prices, 0, 0, 0, 0)
        ones = ([int(kind == each) for each in range(4)] for kind in range(4))
        _rates[id(prices)] = prices, fee, [_calculated(prices, *one) - fee for one in ones]
    _, fee, rates = _rates[id(prices)]
    return float(fee + sum(rate * count for rate, count in zip(rates, counts, strict=True)))


def _calculated(prices: "ModelPrice", fresh: int, cached: int, written: int, out: int) -> Decimal:
    """Has the library price some tokens. That is slow, as it checks the prices each time."""
    import genai_prices

    counts = genai_prices.Usage(
        input_tokens=fresh + cached + written,
        cache_read_tokens=cached,
        cache_write_tokens=written,
        output_tokens=out,
    )
    return prices.calc_price(counts)["total_price"]


@loading()
def _listed(name: str) -> "ModelInfo | None":
    from genai_prices.data_snapshot import DataSnapshot

    # Imported, the whole table would stay in memory, where it takes 5 MiB.
    spec = find_spec("genai_prices.data")
    assert spec is not None
    assert spec.loader is not None
    spec.loader.exec_module(data := module_from_spec(spec))
    table = DataSnapshot(data.providers, from_auto_update=False)
    provider, _, model = name.partition(":")
    try:
        return table.find_provider_model(model, None, provider, None)[1]
    except LookupError:
        return None
