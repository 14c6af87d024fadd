"""Mends the runs of an export that its own redaction has made inconsistent.

A stub is named by the digest of its result, and results are cleared by their length. So a run
that met a secret would today ask the model for something else than its redacted record says.
"""

from collections.abc import Iterator, Sequence
from itertools import chain

from tamago.application.history.record import RecordedRuns
from tamago.domain.history.edges import Edge, ModelExchange
from tamago.domain.history.sharing import texts_in
from tamago.domain.redaction import MARKER, Redactor
from tamago.world.rerun import Outcome, rerun

OF_THE_CONTEXT = {"memory", "request", "wire", "step"}
"""The layers that clearing shows in. What a tool gave or the user got is never rewritten."""


async def mended(record: RecordedRuns, shared: RecordedRuns) -> tuple[RecordedRuns, int]:
    """Gives the `shared` form of a record with such runs taken anew, and counts them.

    A run that differed before it was redacted stays, since that difference is a real one.
    """
    entries = chain(*shared.runs, shared.past.entries if shared.past else ())
    if not any(MARKER in text for text in texts_in(entries)):
        return shared, 0
    outcomes, today = await rerun(shared)
    if ids := {each.first.stream for each in outcomes if _differs_in_context(each)}:
        ids -= {each.first.stream for each in (await rerun(record))[0] if each.differences}
    if not ids:
        return shared, 0
    today = today.shareable(Redactor())
    anew = {run[0].stream: run for run in today.runs if run[0].stream in ids}
    runs = [anew.get(run[0].stream, run) for run in shared.runs]
    edges = list(_with_requests(shared.edges, today, ids))
    return RecordedRuns(runs, edges, shared.past), len(ids)


def _differs_in_context(outcome: Outcome) -> bool:
    layers = {each.layer for each in outcome.differences}
    return bool(layers) and layers <= OF_THE_CONTEXT


def _with_requests(edges: Sequence[Edge], today: RecordedRuns, ids: set[str]) -> Iterator[Edge]:
    """Puts today's exchanges of these runs where the recorded ones stood."""
    replaced: set[tuple[str, str]] = set()
    for edge in edges:
        if not (isinstance(edge, ModelExchange) and edge.stream in ids):
            yield edge
        elif (edge.stream, edge.step) not in replaced:
            replaced.add((edge.stream, edge.step))
            own = today.edges_of(edge.stream)
            yield from (e for e in own if isinstance(e, ModelExchange) and e.step == edge.step)
