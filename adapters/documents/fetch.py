"""The `fetch` tool, which reads web pages, and documents and pictures on the web."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from pydantic import Field

from tamago.adapters.documents.reader import Documents
from tamago.adapters.documents.recent import Recent
from tamago.adapters.web.guard import Guard
from tamago.adapters.workspace.paging import Wanted
from tamago.application.engine.run import Run
from tamago.application.lookups import looked_up
from tamago.application.tools.tool import Parameters, Tool, TypedTool
from tamago.domain.errors import Failed
from tamago.domain.guards.links import request_risk, whole_url
from tamago.domain.history.edges import LARGEST_FILE, PAGE
from tamago.domain.tools import Risk, ToolReturned

if TYPE_CHECKING:
    from tamago.adapters.web.client import Fetched


class Fetch(Parameters):
    url: str
    start: int = Field(0, ge=0)
    page: int = Field(0, ge=0)


def _risk(asked: Fetch, run: Run) -> Risk:
    return request_risk(asked.url)


def _is_a_small_page(fetched: "Fetched") -> bool:
    return fetched.document is None and len(fetched.text) <= LARGEST_FILE


@dataclass(eq=False, repr=False)
class Fetcher:
    documents: Documents
    guard_for: Callable[..., Guard]
    _downloaded: "Recent[Fetched]" = field(default_factory=Recent)
    """The latest download. A web page is kept as its readable text, which is slow to work out."""

    def tool(self) -> Tool:
        text = "Read a web page (no JavaScript), document or image, 16 KB a call."
        return TypedTool("fetch", text, Fetch, self._fetch, _risk, repeatable=True)

    async def _fetch(self, asked: Fetch, run: Run) -> str | ToolReturned:
        from tamago.adapters.web.client import Fetched
        from tamago.adapters.web.pages import get_page, page_text
        from tamago.adapters.web.readable import part

        url = whole_url(asked.url)
        # Later parts come from the same download, so that they fit. The first is always fresh.
        key = (run.channel, run.started.guest, url)
        fetched = self._downloaded.get(key) if asked.page > 1 or asked.start else None
        if fetched is None:
            download = partial(get_page, url, self.guard_for(run, url=url))
            fetched = await looked_up(PAGE, Fetched, download, _is_a_small_page)
            if fetched.document is None:
                fetched = replace(fetched, text=await page_text(fetched, run.redactor))
        self._downloaded.keep(key, fetched)
        if fetched.document is None:
            if asked.page > 1:
                raise Failed("`page` is for documents. Read on in a web page with `start`.")
            return part(fetched.text, asked.start)
        name = urlsplit(fetched.url).path.rpartition("/")[2] or "the document"
        wanted = Wanted(asked.start, offset_name="start")
        return await self.documents.read(fetched.document, name, asked.page or 1, wanted)
