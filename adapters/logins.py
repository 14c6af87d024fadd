"""The login in a URL, as the header that is sent in its place."""

from base64 import b64encode
from urllib.parse import unquote_to_bytes


def basic_header(login: str) -> dict[str, str]:
    """Makes the header for the `user:password` of a URL, which may hold percent escapes."""
    user, _, password = login.partition(":")
    token = b64encode(unquote_to_bytes(f"{user}:{password}")).decode()
    return {"Authorization": f"Basic {token}"}
