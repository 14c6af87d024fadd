"""Wires the tool `web_search` to its back ends."""

from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Annotated

from pydantic import AfterValidator, Field

from tamago.app import App
from tamago.application.engine.run import Run
from tamago.application.tools.tool import Parameters, TypedTool, to_everyone
from tamago.settings import Names, Secret, Section
from tamago.wiring.models import endpoints
from tamago.wiring.usage import budget
from tamago.wiring.web import guard_for

if TYPE_CHECKING:
    from tamago.adapters.web.search.backends import Backends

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


def backends(app: App) -> "Backends":
    from tamago.adapters.web.search.backends import Backends

    own = app.settings.section(SearchSettings)
    has_provider = "provider" in own.search or not app.provider
    return Backends(
        named=own.search,
        url=own.search_url,
        brave_key=own.brave_key.get_secret_value() if own.brave_key else "",
        tavily_key=own.tavily_key.get_secret_value() if own.tavily_key else "",
        model=endpoints(app.settings).resolve(app.setups.base.model) if has_provider else None,
        online=app.online,
        guard_for=partial(guard_for, app),
        budget=budget(app),
        clock=app.clock,
    )


async def _search(app: App, asked: Search, run: Run) -> str:
    return await backends(app).search(asked.query, run)
