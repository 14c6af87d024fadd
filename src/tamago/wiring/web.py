"""Wires the tool that reads the web."""

from pydantic import Field

from tamago.adapters.web.guard import Guard
from tamago.app import App
from tamago.application.engine.run import Run
from tamago.application.tools.tool import Parameters, TypedTool, to_everyone
from tamago.settings import Names, Section


class WebSettings(Section):
    web_allow: Names = ()


class Fetch(Parameters):
    url: str
    start: int = Field(0, ge=0)


def install(app: App) -> None:
    app.toolbox.add(FETCH.name, FETCH, to_everyone)


def guard_for(run: Run, *also: str) -> Guard:
    """`also` is allowed besides the owner's list of private hosts, which is not for guests."""
    return Guard([*also, *(() if run.started.guest else WebSettings.load().web_allow)])


async def _fetch(asked: Fetch, run: Run) -> str:
    from tamago.adapters.web.pages import read_page
    from tamago.adapters.web.readable import part

    return part(await read_page(asked.url, guard_for(run), run.redactor), asked.start)


FETCH = TypedTool("fetch", "Read a web page as text.", Fetch, _fetch, repeatable=True)
