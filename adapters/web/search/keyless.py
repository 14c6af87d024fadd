"""Searches with no key, through the several public engines that the library ddgs reads."""

import asyncio
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from ddgs import DDGS
from ddgs.exceptions import DDGSException

from tamago.adapters.web.search.screening import organic, stray_from_puzzle
from tamago.application.tools.web_search import RESULTS, Findings, Hit
from tamago.domain.errors import Failed

Engines = Callable[[str], list[dict[str, Any]]]

_ENCYCLOPEDIAS = ("wikipedia.org", "grokipedia.com")
"""ddgs asks these as well, and they answer when every real engine turns it away."""


def _public_engines(query: str) -> list[dict[str, Any]]:
    return DDGS().text(query, max_results=RESULTS)


async def search_keyless(query: str, engines: Engines = _public_engines) -> Findings:
    """Searches. No hit raises Failed, since ddgs cannot tell that from being turned away."""
    try:
        rows = await asyncio.to_thread(engines, query)
    except DDGSException as error:
        raise Failed(f"The engines found nothing, or turned the search away ({error}).") from None
    hits = organic(Hit(row["href"], row["title"], row["body"]) for row in rows if row["title"])
    if not hits or stray_from_puzzle(hits, query):
        raise Failed("The engines found nothing, or turned the search away.")
    narrow = all(urlsplit(hit.url).netloc.endswith(_ENCYCLOPEDIAS) for hit in hits)
    return Findings(hits, shortfall="Only encyclopedias answered." if narrow else "")
