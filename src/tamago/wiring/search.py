"""Wires the tool `web_search` to its back ends."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated

from pydantic import AfterValidator, Field

from tamago.app import App
from tamago.application.engine.run import Run
from tamago.application.tools.tool import Parameters, TypedTool, to_everyone
from tamago.application.tools.web_search import Backend, Findings, search_web
from tamago.domain.errors import Failed
from tamago.settings import Names, Secret, Section
from tamago.wiring.models import endpoints
from tamago.wiring.usage import budget
from tamago.wiring.web import guard_for

BACKENDS = ("url", "brave", "tavily", "ddgs", "provider")


def _known(names: Sequence[str]) -> tuple[str, ...]:
    if unknown := [name for name in names if name.lower() not in BACKENDS]:
        raise ValueError(f"{unknown[0]!r} is none of {', '.join(BACKENDS)}")
    return tuple(name.lower() for name in names)


class SearchSettings(Section):
    search: Annotated[Names, AfterValidator(_known)] = ()
    search_url: str = ""
    brave_key: Secret = Field(None, validation_alias="BRAVE_API_KEY")
    tavily_key: Secret = Field(None, validation_alias="TAVILY_API_KEY")


class Search(Parameters):
    query: str


def install(app: App) -> None:
    use = partial(_search, app)
    tool = TypedTool("web_search", "Search the web.", Search, use, repeatable=True)
    app.toolbox.add(tool.name, tool, to_everyone)


def order(app: App, own: SearchSettings) -> Sequence[str]:
    """Gives the back ends to try: what the owner set up, then what is free, then what is billed."""
    from tamago.adapters.providers.web_search import SEARCHES

    if own.search or own.search_url:
        # Whoever names a back end may not want their queries to go anywhere else.
        return own.search or ["url"]
    at = None if app.provider else endpoints(app.settings).resolve(app.setups.base.model)
    usable = {
        "brave": own.brave_key,
        "tavily": own.tavily_key,
        "ddgs": True,
        "provider": at and at.provider in SEARCHES and at.key and not at.custom,
    }
    return [name for name in usable if usable[name] and app.online]


async def _search(app: App, asked: Search, run: Run) -> str:
    own = app.settings.section(SearchSettings)
    backends: dict[str, Backend] = {
        name: partial(_ask, name, app, own, run) for name in order(app, own)
    }
    return await search_web(backends, asked.query, run.redactor)


async def _ask(name: str, app: App, own: SearchSettings, run: Run, query: str) -> Findings:
    from tamago.adapters.web.search.services import search_at, search_brave, search_tavily

    match name:
        case "url":
            # The owner named this back end, so it may be on a private address.
            return await search_at(own.search_url, guard_for(app, run, own.search_url), query)
        case "brave" if own.brave_key:
            return await search_brave(own.brave_key.get_secret_value(), query)
        case "tavily" if own.tavily_key:
            return await search_tavily(own.tavily_key.get_secret_value(), query)
        case "ddgs":
            from tamago.adapters.web.search.keyless import search_keyless

            return await search_keyless(query)
        case "provider":
            return await _ask_provider(app, run, query)
    raise Failed(f"{name.upper()}_API_KEY is not set.")


async def _ask_provider(app: App, run: Run, query: str) -> Findings:
    from tamago.adapters.providers.faults import missing_key
    from tamago.adapters.providers.web_search import search_with

    at = endpoints(app.settings).resolve(app.setups.base.model)
    if at.lacks_key:
        raise missing_key(at)
    if await budget(app).is_used_up():
        raise Failed("The daily budget is used up.")
    return await search_with(at, query, app.clock.now(), run.record)
