"""Searches the web through the first back end that answers."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass

from tamago.domain.errors import Failed
from tamago.domain.redaction import Redactor
from tamago.domain.text import brief

RESULTS = 10


@dataclass(frozen=True)
class Hit:
    url: str
    title: str = ""
    snippet: str = ""


@dataclass(frozen=True)
class Findings:
    """What one back end found."""

    hits: tuple[Hit, ...] = ()
    text: str = ""
    """Whatever is no list of hits: a page of results, or a provider's summary."""
    shortfall: str = ""
    """Why these findings are only worth giving if no later back end answers."""


Backend = Callable[[str], Awaitable[Findings]]
"""Searches for a query. It raises Failed if it is turned away."""


async def search_web(backends: Mapping[str, Backend], query: str, redactor: Redactor) -> str:
    """Tries the back ends in order, and names any that failed. Raises Failed if all do."""
    if not query.strip():
        raise Failed("The query is empty.")
    failures: list[str] = []
    best = None
    for name, backend in backends.items():
        try:
            found = await backend(redactor.text(query))
        except Failed as error:
            failures.append(f"{name}: {brief(redactor.text(str(error)), 400)}")
            continue
        best = found
        if not found.shortfall:
            break
        failures.append(f"{name}: {found.shortfall}")
    if best is None:
        advice = "The owner can choose a back end with TAMAGO_SEARCH or TAMAGO_SEARCH_URL."
        raise Failed("\n".join(["The search failed.", *failures, advice]))
    notes = [f"[Search back end {failure}]" for failure in failures]
    return "\n\n".join([*notes, _listed(best, redactor)])


def _listed(found: Findings, redactor: Redactor) -> str:
    hits = (
        f"## {brief(redactor.text(hit.title), 200)} <{hit.url}>\n"
        + brief(redactor.text(hit.snippet), 500)
        for hit in found.hits[:RESULTS]
    )
    return "\n\n".join([redactor.text(found.text), *hits]).strip() or "No results."
