"""Searches the web with a model provider's own tool, in a request that holds only the query."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from tamago.adapters.providers import messages, responses
from tamago.adapters.providers.endpoints import Endpoint
from tamago.adapters.providers.prices import price
from tamago.adapters.providers.services import post
from tamago.adapters.providers.wire import Json, tokens
from tamago.application.tools.web_search import Findings, Hit
from tamago.domain.agent.spending import SearchBilled
from tamago.domain.errors import Failed
from tamago.domain.messages import Usage

FEE = 0.01
"""US dollars that OpenAI and Anthropic charge for each search, besides its tokens."""

MOST_SEARCHES = 2
MOST_TOKENS = 4000
SECONDS = 90

_TASK = "Search the web for the query below. Say briefly what each good source says, and cite it."


@dataclass(frozen=True)
class _Report:
    text: str
    hits: list[Hit]
    usage: Usage
    searches: int
    cost: float | None = None
    """The whole bill, where the provider states it."""


async def search_with(
    at: Endpoint, query: str, now: datetime, bill: Callable[[SearchBilled], None]
) -> Findings:
    """Gives the model's summary and its sources. `bill` is told the cost even if there are none."""
    if at.provider not in SEARCHES:
        raise Failed(f"Tamago has no search for {at.provider}, only for {', '.join(SEARCHES)}.")
    try:
        report = await SEARCHES[at.provider](at, f"{_TASK}\n\n{query}")
    except (AttributeError, LookupError, TypeError, ValueError):
        raise Failed(f"The answer from {at.address} is not that of a search.") from None
    cost, fees = report.cost, 0.0
    if cost is None:
        cost, fees = await price(at.name, report.usage, now), FEE * report.searches
    bill(SearchBilled(model=at.name, usage=report.usage, cost=cost, fees=fees))
    # An answer without sources comes from the model's memory, and is no search result.
    if not report.hits:
        raise Failed(f"{at.name} found no sources.")
    first_of_each = {hit.url: hit for hit in reversed(report.hits)}
    urls = dict.fromkeys(hit.url for hit in report.hits)
    summary = report.text.strip() and f"A summary by {at.name}:\n{report.text.strip()}"
    return Findings(tuple(first_of_each[url] for url in urls), summary)


async def _openai(at: Endpoint, prompt: str) -> _Report:
    body = {
        "model": at.model,
        "input": prompt,
        "tools": [{"type": "web_search"}],
        "tool_choice": "required",
        "include": ["web_search_call.action.sources"],
        "max_tool_calls": MOST_SEARCHES,
        "max_output_tokens": MOST_TOKENS,
        "store": False,
    }
    answer = await post(at, "/responses", body, SECONDS)
    parts = [part for item in _of(answer["output"], "message") for part in item["content"]]
    texts = _of(parts, "output_text")
    cited = [note for text in texts for note in _of(text.get("annotations"), "url_citation")]
    actions = [call.get("action") or {} for call in _of(answer["output"], "web_search_call")]
    sources = [source for action in actions for source in _of(action.get("sources"), "url")]
    return _Report(
        "\n".join(text["text"] for text in texts),
        [_hit(source) for source in cited + sources],
        responses.usage_of(answer.get("usage")),
        searches=len(_of(actions, "search")),
    )


async def _anthropic(at: Endpoint, prompt: str) -> _Report:
    body = {
        "model": at.model,
        "messages": [{"role": "user", "content": prompt}],
        "tools": [{"type": "web_search_20250305", "name": "web_search", "max_uses": MOST_SEARCHES}],
        "max_tokens": MOST_TOKENS,
    }
    answer = await post(at, "/v1/messages", body, SECONDS)
    texts = _of(answer["content"], "text")
    cited = [c for text in texts for c in _of(text.get("citations"), "web_search_result_location")]
    searches = _of(answer["content"], "web_search_tool_result")
    sources = [source for each in searches for source in _of(each["content"], "web_search_result")]
    used = answer.get("usage")
    return _Report(
        "".join(text["text"] for text in texts),
        [_hit(source) for source in cited + sources],
        messages.usage_of(used),
        searches=tokens(used, "server_tool_use", "web_search_requests"),
    )


async def _openrouter(at: Endpoint, prompt: str) -> _Report:
    body = {
        "model": at.model,
        "messages": [{"role": "user", "content": prompt}],
        "plugins": [{"id": "web"}],
        "max_tokens": MOST_TOKENS,
    }
    answer = await post(at, "/chat/completions", body, SECONDS)
    message, used = answer["choices"][0]["message"], answer.get("usage") or {}
    return _Report(
        message.get("content") or "",
        [_hit(note["url_citation"]) for note in _of(message.get("annotations"), "url_citation")],
        Usage(input=tokens(used, "prompt_tokens"), output=tokens(used, "completion_tokens")),
        searches=1,
        cost=float(used["cost"]) if used.get("cost") else None,
    )


def _of(items: object, kind: str) -> list[Json]:
    """Gives the items of one type. An error or a null may stand in place of the list."""
    return [item for item in items if item.get("type") == kind] if isinstance(items, list) else []


def _hit(source: Json) -> Hit:
    snippet = source.get("cited_text") or source.get("content") or ""
    return Hit(source["url"], source.get("title") or "", snippet)


SEARCHES = {"openai": _openai, "anthropic": _anthropic, "openrouter": _openrouter}
