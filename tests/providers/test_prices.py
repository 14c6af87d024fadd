"""Prices are worked out from a model's rates, and must be the library's own."""

import asyncio
import resource
from datetime import UTC, datetime

import genai_prices
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tamago.adapters.providers.prices import price
from tamago.domain.messages import Usage

tokens = st.integers(0, 600_000)


@pytest.mark.parametrize(
    "name",
    [
        "openai:gpt-5.3-codex",
        "openai:gpt-6.2-sol",
        "anthropic:claude-haiku-4-5",
        "google:gemini-2.5-pro",
        "deepseek:deepseek-chat",
    ],
)
@given(fresh=tokens, cached=tokens, written=tokens, output=tokens, hour=st.integers(0, 23))
def test_any_usage_costs_what_the_library_says(name, fresh, cached, written, output, hour):
    usage = Usage(
        input=fresh + cached + written, cached=cached, cache_written=written, output=output
    )
    counts = genai_prices.Usage(
        input_tokens=usage.input,
        cache_read_tokens=cached,
        cache_write_tokens=written,
        output_tokens=output,
    )
    (provider, model), at = name.split(":"), datetime(2027, 1, 1, hour, tzinfo=UTC)
    listed = genai_prices.calc_price(
        counts, model, provider_id=provider, genai_request_timestamp=at
    )

    assert asyncio.run(price(name, usage, at)) == pytest.approx(float(listed.total_price), 1e-12)


async def test_a_table_that_could_not_be_read_is_tried_again():
    asked = ("openai:gpt-4o-mini-2024-07-18", Usage(input=10**6), datetime(2027, 1, 1, tzinfo=UTC))
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (0, limits[1]))
    try:
        with pytest.raises(OSError, match="open files"):
            await price(*asked)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)

    assert await price(*asked) == 0.15
