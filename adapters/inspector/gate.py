"""Who may see the inspector, and what a browser may do with its pages."""

import re
import secrets

from starlette.middleware.base import RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)
"""Any port will do, since a tunnel or a container may publish another."""

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self'; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class Gate:
    """The link that is printed holds the token, and leaves it in a cookie.

    Browsers send a host's cookies to all its ports. So the pages lie under a random `root`, and the
    cookie is for that path alone: no other server on this machine can ask for it.
    """

    def __init__(self) -> None:
        self.token = secrets.token_urlsafe(24)
        self.root = f"/{secrets.token_hex(6)}"

    def link(self, port: int) -> str:
        return f"http://127.0.0.1:{port}{self.root}/?token={self.token}"

    async def __call__(self, request: Request, answer: RequestResponseEndpoint) -> Response:
        response: Response
        if not _LOOPBACK.fullmatch(request.headers.get("host", "")):
            response = PlainTextResponse("The inspector answers only as localhost.\n", 403)
        elif self._opens(request.query_params.get("token", "")):
            response = await answer(request)
            response.set_cookie(
                "tamago", self.token, path=self.root, httponly=True, samesite="strict"
            )
        elif self._opens(request.cookies.get("tamago", "")):
            response = await answer(request)
        else:
            response = PlainTextResponse("Open the link that `tamago ui` printed.\n", 401)
        response.headers.update(_HEADERS)
        return response

    def _opens(self, offered: str) -> bool:
        return secrets.compare_digest(offered.encode(), self.token.encode())
