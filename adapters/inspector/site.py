"""The inspector's routes, none of which takes anything but GET, with the chat beside them."""

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp

from tamago.adapters.inspector.evaluations import EvaluationPage
from tamago.adapters.inspector.gate import Gate
from tamago.adapters.inspector.pages import Pages
from tamago.domain.errors import TamagoError


def site(pages: Pages, evaluations: EvaluationPage, gate: Gate, chat: ASGIApp | None) -> Starlette:
    def to_root(request: Request) -> Response:
        return RedirectResponse(gate.first_page)

    routes = [
        Route("/", pages.home),
        Route("/pulse", pages.pulse),
        Route("/conversation", pages.conversation),
        Route("/memory", pages.memory),
        Route("/runs", pages.runs),
        Route("/runs/{run}", pages.run),
        Route("/runs/{run}/wire", pages.wire),
        Route("/runs/{run}/replay", pages.replay),
        Route("/evaluations", evaluations.show),
        Route("/evaluations/{id}", evaluations.show),
        Route("/events/{position}/{path:path}", pages.value),
        Mount("/static", StaticFiles(packages=[("tamago.adapters.inspector", "static")])),
        *([Mount("/chat", chat)] if chat else []),
    ]
    return Starlette(
        routes=[Route("/", to_root), Mount(gate.root, routes=routes)],
        middleware=[Middleware(BaseHTTPMiddleware, dispatch=gate)],
        exception_handlers={HTTPException: pages.error, TamagoError: pages.error},
    )
