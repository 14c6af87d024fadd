"""The chat's page: its files, and the routes that it asks."""

from starlette.routing import Mount, Router
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp


def chat_page(api: ASGIApp) -> Router:
    files = StaticFiles(packages=[("tamago.adapters.fronts.web", "static")], html=True)
    return Router([Mount("/api", api), Mount("/", files)])
