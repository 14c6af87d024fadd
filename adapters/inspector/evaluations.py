"""The page that shows an evaluation's turns side by side."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from tamago.adapters.inspector.pages import PAGE, Pages, number_in
from tamago.application.ports import EventLog
from tamago.domain.history.evaluations import TurnEvaluated

LISTED = 200


class Evaluations(Protocol):
    def latest(self, limit: int, only: str = "") -> Sequence[object]:
        """Gives the totals of the latest evaluations, or of the one with the id `only`."""

    def positions(self, evaluation: str, skip: int, limit: int) -> Sequence[int]:
        """Gives the positions of an evaluation's turns in the log, the changed ones first."""


@dataclass(frozen=True)
class EvaluationPage:
    pages: Pages
    log: EventLog
    evaluations: Evaluations

    def show(self, request: Request) -> Response:
        """Shows the evaluation whose id is in the path, or else lists them all."""
        render, chosen = self.pages.renderer("evaluations"), request.path_params.get("id", "")
        rows, skip = self.evaluations.latest(LISTED, chosen), number_in(request, "skip") or 0
        if chosen and not rows:
            raise HTTPException(404, "There is no such evaluation, or its turns were forgotten.")
        positions = self.evaluations.positions(chosen, skip, PAGE)
        found = {entry.position: entry.event for entry in self.log.at(positions)}
        turns = [found[at] for at in positions if isinstance(found.get(at), TurnEvaluated)]
        return render(rows=rows, chosen=chosen, turns=turns, onward=skip + PAGE)
