"""Who may use the inspector and the chat, and what a browser may do with their pages."""

import re
import secrets

from starlette.middleware.base import RequestResponseEndpoint
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response

_LOOPBACK = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?", re.IGNORECASE)
"""Any port will do, since a tunnel or a container may publish another."""

_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; script-src 'self'; img-src 'self' blob:; "
        "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
    "X-DNS-Prefetch-Control": "off",
}


class Gate:
    """The link that is printed holds the token, and leaves it in a cookie. No file holds it.

    Browsers send a host's cookies to all its ports. So the pages lie under a random `root`, and the
    cookie is for that path alone: no other server on this machine can ask for it.
    """

    def __init__(self, *, has_chat: bool = False) -> None:
        self.has_chat = has_chat
        self.token = secrets.token_urlsafe(24)
        self.root = f"/{secrets.token_hex(6)}"
        self.first_page = f"{self.root}/chat/" if has_chat else f"{self.root}/"
        self._ticket = secrets.token_urlsafe(24)

    def link(self, port: int) -> str:
        return f"http://127.0.0.1:{port}{self.first_page}?token={self.token}"

    def link_for_once(self, port: int) -> str:
        """Gives a link that opens once. A browser's command line shows it to every process."""
        return f"http://127.0.0.1:{port}{self.first_page}?ticket={self._ticket}"

    async def __call__(self, request: Request, answer: RequestResponseEndpoint) -> Response:
        response: Response
        if not _LOOPBACK.fullmatch(request.headers.get("host", "")):
            response = PlainTextResponse("Tamago answers only as localhost.\n", 403)
        elif _is_from_elsewhere(request):
            advice = "Tamago answers no other site. Paste its link into the address bar.\n"
            response = PlainTextResponse(advice, 403)
        elif self._follows_link(request):
            response = await answer(request)
            response.set_cookie(
                "tamago", self.token, path=self.root, httponly=True, samesite="strict"
            )
        elif _same(request.cookies.get("tamago", ""), self.token):
            response = await answer(request)
        else:
            response = PlainTextResponse("Open the link that `tamago ui` printed.\n", 401)
        response.headers.update(_HEADERS)
        return response

    def _follows_link(self, request: Request) -> bool:
        if _same(request.query_params.get("ticket", ""), self._ticket):
            self._ticket = secrets.token_urlsafe(24)
            return True
        return _same(request.query_params.get("token", ""), self.token)


def _is_from_elsewhere(request: Request) -> bool:
    """Tells whether another origin's page made a request. One on another port has the cookie."""
    own = f"http://{request.headers['host']}"
    site = request.headers.get("sec-fetch-site", "none")
    return site not in ("none", "same-origin") or request.headers.get("origin", own) != own


def _same(offered: str, secret: str) -> bool:
    return secrets.compare_digest(offered.encode(), secret.encode())
