"""Searches through Brave's API, Tavily's, or an address that the owner chose."""

import asyncio
import json
from html import unescape
from typing import TypeVar
from urllib.parse import quote_plus, urlencode

from pydantic import BaseModel, ValidationError

from tamago.adapters.web.client import Fetched, request
from tamago.adapters.web.guard import Guard
from tamago.adapters.web.pages import get_page
from tamago.adapters.web.search.screening import organic, results_page
from tamago.application.tools.web_search import RESULTS, Findings, Hit
from tamago.domain.errors import Failed

BRAVE = "https://api.search.brave.com/res/v1/web/search"
TAVILY = "https://api.tavily.com/search"

Shape = TypeVar("Shape", bound=BaseModel)


class _Result(BaseModel):
    url: str | None = None
    title: str | None = None
    content: str | None = None
    description: str | None = None


class _Results(BaseModel):
    """The answer of SearXNG and of Tavily, and the `web` part of Brave's."""

    results: list[_Result]
    unresponsive_engines: list[object] = []


class _BraveAnswer(BaseModel):
    type: str
    web: _Results = _Results(results=[])


async def search_brave(key: str, query: str, url: str = BRAVE) -> Findings:
    asked = urlencode({"q": query, "count": RESULTS, "text_decorations": "false"})
    headers = {"X-Subscription-Token": key, "Accept": "application/json"}
    fetched = await request("GET", f"{url}?{asked}", guard=Guard([url]), headers=headers)
    results = _answer(_BraveAnswer, fetched, "BRAVE_API_KEY").web.results
    hits = (
        Hit(each.url or "", unescape(each.title or ""), unescape(each.description or ""))
        for each in results
    )
    return Findings(organic(hits))


async def search_tavily(key: str, query: str, url: str = TAVILY) -> Findings:
    headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
    body = json.dumps({"query": query, "max_results": RESULTS})
    fetched = await request("POST", url, guard=Guard([url]), headers=headers, body=body)
    return _findings(_answer(_Results, fetched, "TAVILY_API_KEY"))


async def search_at(template: str, guard: Guard, query: str) -> Findings:
    """Searches at a URL with `{query}` in it, which gives SearXNG's JSON or any page."""
    if "{query}" not in template:
        raise Failed("TAMAGO_SEARCH_URL needs {query} where the search words go.")
    fetched = await get_page(template.replace("{query}", quote_plus(query)), guard)
    # DuckDuckGo serves its challenge under 202 too.
    if fetched.status != 200:
        raise Failed(f"It answered with HTTP {fetched.status}.")
    try:
        return _findings(_Results.model_validate_json(fetched.text))
    except ValidationError:
        if "\0" in fetched.text[:1000]:
            raise Failed("Its answer is not text.") from None
    if "html" not in fetched.media_type:
        return Findings(text=fetched.text)
    return Findings(text=await asyncio.to_thread(results_page, fetched.text, fetched.url, query))


def _answer(shape: type[Shape], fetched: Fetched, key_name: str) -> Shape:
    if fetched.status != 200:
        advice = f" Check {key_name} and its plan." if fetched.status < 500 else ""
        raise Failed(f"It answered with HTTP {fetched.status}.{advice}")
    try:
        return shape.model_validate_json(fetched.text)
    except ValidationError:
        raise Failed("Its answer is not a list of results.") from None


def _findings(answer: _Results) -> Findings:
    if answer.unresponsive_engines and not answer.results:
        raise Failed(f"Nothing was found, and engines failed: {answer.unresponsive_engines}.")
    hits = (Hit(each.url or "", each.title or "", each.content or "") for each in answer.results)
    return Findings(organic(hits))
