"""What tokens cost, from the table in genai-prices. It never uses the network."""

import asyncio
from datetime import datetime
from functools import cache

from tamago.application.loading import loading
from tamago.domain.messages import Usage


def preload() -> None:
    """The table takes a third of a second to load, which can pass while a model is writing."""
    if not _load.cache_info().currsize:
        asyncio.get_running_loop().run_in_executor(None, _load)


async def price(name: str, usage: Usage, at: datetime) -> float | None:
    """US dollars, or None for a model that is not in the table."""
    if not _load.cache_info().currsize:
        await asyncio.to_thread(_load)
    import genai_prices

    provider, _, model = name.partition(":")
    cached = min(usage.cached, usage.input)
    counts = genai_prices.Usage(
        input_tokens=usage.input,
        output_tokens=usage.output,
        cache_read_tokens=cached,
        cache_write_tokens=min(usage.cache_written, usage.input - cached),
    )
    if not _listed(provider, model):
        return None
    found = genai_prices.calc_price(counts, model, provider_id=provider, genai_request_timestamp=at)
    return float(found.total_price)


@cache
@loading()
def _load() -> None:
    from genai_prices.data_snapshot import get_snapshot

    get_snapshot()


@cache
def _listed(provider: str, model: str) -> bool:
    """The library remembers a hit, but searches its whole table again after a miss."""
    from genai_prices.data_snapshot import get_snapshot

    try:
        get_snapshot().find_provider_model(model, None, provider, None)
    except LookupError:
        return False
    return True
