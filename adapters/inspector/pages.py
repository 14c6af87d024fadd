"""The pages. Each reads a bounded part of the log, however large the log or the run."""

import re
from collections.abc import Callable, Sequence, Set
from contextlib import suppress
from typing import get_args

from jinja2 import Environment
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response

from tamago.adapters.inspector import talk, timeline
from tamago.adapters.inspector.lanes import lanes
from tamago.adapters.inspector.library import Library, Memory, Run
from tamago.adapters.inspector.machines import machines
from tamago.adapters.inspector.moment import Moment
from tamago.adapters.inspector.outline import Outlines
from tamago.adapters.inspector.replays import Replays
from tamago.adapters.inspector.values import value_at
from tamago.adapters.store.log import SqliteLog
from tamago.application.edges import Edges
from tamago.application.history.record import edges_around
from tamago.application.history.replay import Swaps
from tamago.domain.engine.events import Status
from tamago.domain.errors import StoreError, TamagoError
from tamago.domain.history.edge_texts import NO_EDGES, edge_text, edge_title

PAGE = 50
SEARCHED = 100
STATUSES = (*get_args(Status), "forgotten")

_ID = re.compile(r"\d\w{5,}")


class Pages:
    def __init__(
        self,
        log: SqliteLog,
        library: Library,
        current: Callable[[], Swaps],
        templates: Environment,
        edges: Edges,
    ) -> None:
        self._edges = edges
        self._log = log
        self._library = library
        self._templates = templates
        self._outlines = Outlines(log)
        self._replays = Replays(log, current)

    def pulse(self, request: Request) -> Response:
        return PlainTextResponse(self._pulse(self._library.interrupted()))

    def home(self, request: Request) -> Response:
        render = self.renderer("home")
        latest = self._library.conversations(number_in(request, "before"), PAGE + 1)
        return render(latest=latest[:PAGE], older=_older(latest))

    def runs(self, request: Request) -> Response:
        render, before = self.renderer("runs"), number_in(request, "before")
        channel, status, text = (_word(request, name) for name in ("channel", "status", "text"))
        if _ID.fullmatch(text.strip()):
            with suppress(TamagoError):
                return RedirectResponse(f"runs/{self._library.find(text).id}")
        runs = self._library.runs(channel, status, before, SEARCHED if text.strip() else PAGE + 1)
        excerpts, onward = {}, None
        if text.strip():
            excerpts = talk.excerpts(self._log, runs, text)
            onward = runs[-1].position if len(runs) == SEARCHED else None
            runs = [run for run in runs if run.id in excerpts]
        return render(
            runs=runs[:PAGE],
            older=_older(runs) or onward,
            excerpts=excerpts,
            most=PAGE,
            statuses=STATUSES,
            channel=channel,
            status=status,
            text=text,
        )

    def conversation(self, request: Request) -> Response:
        render, channel = self.renderer("conversation"), _word(request, "channel")
        runs = self._library.runs(channel, "", before := number_in(request, "before"), PAGE + 1)
        positions = [at for run in runs[:PAGE] for at in (run.position, run.end_position) if at]
        entries = {entry.position: entry for entry in self._log.at(positions)}
        turns = [(r, entries[r.position], entries.get(r.end_position or 0)) for r in runs[:PAGE]]
        midway = {run.id: talk.said_midway(self._log, run) for run in runs[:PAGE]}
        return render(
            channel=channel, turns=turns[::-1], midway=midway, before=before, older=_older(runs)
        )

    def memory(self, request: Request) -> Response:
        render, channel = self.renderer("memory"), _word(request, "channel")
        records = self._library.memories(channel, number_in(request, "before"), PAGE + 1)
        rows = lanes([(record.id, record.parents) for record in records[:PAGE]])
        width = 1 + max((max([row.lane, *row.parents]) for row in rows), default=0)
        pairs = list(zip(records, rows, strict=False))
        return render(channel=channel, rows=pairs, width=width, older=_older(records))

    def run(self, request: Request) -> Response:
        render, run = self.renderer("run"), self._find(request)
        outline = self._outlines.of(run.id)
        end, asked = Moment(outline, len(outline.stubs)), number_in(request, "at")
        now = Moment(outline, asked) if asked and asked < end.version else end
        shown = [outline.stub(v).position for v in now.span.versions if v <= now.version]
        return render(
            run=run,
            now=now,
            end=end,
            shown=self._log.at(shown),
            steps=timeline.steps(self._log, outline, now),
            agents=timeline.agents(outline, now, end),
            machines=machines(now, end),
        )

    def wire(self, request: Request) -> Response:
        render, run = self.renderer("wire"), self._find(request)
        edges = edges_around(self._edges, [self._log.stream(run.id)])
        chosen = min(number_in(request, "at") or len(edges), len(edges))
        text = edge_text(edges[chosen - 1]) if edges else NO_EDGES
        return render(run=run, titles=[*map(edge_title, edges)], chosen=chosen, text=text)

    def replay(self, request: Request) -> Response:
        render, run = self.renderer("replay"), self._find(request)
        outline, current = self._outlines.of(run.id), bool(_word(request, "current"))
        anew = "tamago-update" not in request.headers
        job = self._replays.of(run.id, outline, self._log.erasures(), current=current, anew=anew)
        differs = job and job.verdict and job.verdict.divergence
        at = (span.first for span in outline.spans if differs and span.address == differs.address)
        return render(run=run, current=current, job=job, version=next(at, None))

    def value(self, request: Request) -> Response:
        for entry in self._log.at([number_in(request, "position") or 0]):
            return value_at(entry.event, _word(request, "path"))
        raise HTTPException(404, "The log has no such event.")

    def error(self, request: Request, error: Exception) -> Response:
        status = error.status_code if isinstance(error, HTTPException) else 500
        message = error.detail if isinstance(error, HTTPException) else str(error)
        page = self._templates.get_template("error.html")
        return HTMLResponse(page.render(page="error", pulse="", message=message), status)

    def _find(self, request: Request) -> Run:
        try:
            return self._library.find(_word(request, "run"))
        except StoreError:
            raise
        except TamagoError as error:
            raise HTTPException(404, str(error)) from None

    def renderer(self, page: str) -> Callable[..., Response]:
        """Takes the pulse before the page reads anything, so that no update is missed."""
        template = self._templates.get_template(f"{page}.html")
        interrupted = self._library.interrupted()
        common = {"page": page, "pulse": self._pulse(interrupted), "interrupted": interrupted}
        return lambda **values: HTMLResponse(template.render(common, **values))

    def _pulse(self, interrupted: Set[str]) -> str:
        """Changes whenever a page might."""
        counts = self._log.head(), self._log.erasures(), self._replays.finished, len(interrupted)
        return ".".join(map(str, counts))


def _word(request: Request, name: str) -> str:
    return str(request.path_params.get(name) or request.query_params.get(name, ""))


def number_in(request: Request, name: str) -> int | None:
    word = _word(request, name)
    if word and not (word.isdecimal() and len(word) < 19):
        raise HTTPException(400, f"`{name}` must be a whole number of at most 18 digits.")
    return int(word) if word else None


def _older(rows: Sequence[Run | Memory]) -> int | None:
    """Says where the next page begins, if the rows overflow this one."""
    return rows[PAGE - 1].position if len(rows) > PAGE else None
