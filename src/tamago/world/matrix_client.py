"""Stands for the Matrix client in a rerun, under the real front. It needs no library or server."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from itertools import count

from tamago.adapters.fronts.matrix.events import Raw


@dataclass
class RoomState:
    """As much of nio's state of a room as the front reads."""

    room_id: str
    own_user_id: str = ""
    users: Collection[str] = ()
    names: dict[str, str] = field(default_factory=dict)
    join_rule: str = "invite"
    history_visibility: str = "shared"
    replacement_room: str | None = None

    def user_name(self, user: str) -> str | None:
        return self.names.get(user)


class InMemoryClient:
    """`files` holds what can be downloaded, by its room and event."""

    def __init__(self) -> None:
        self.rooms: dict[str, RoomState] = {}
        self.visitors: defaultdict[str, set[str]] = defaultdict(set)
        self.files: dict[str, bytes] = {}
        self._numbers = count(1)

    async def post(self, room: str, content: Raw, key: str) -> str:
        return f"{room} $sent-{next(self._numbers)}"

    async def fetch(self, room: str, event: str) -> Raw:
        return {"content": {"url": f"{room} {event}"}}

    async def file_in(self, content: Raw) -> bytes:
        return self.files[content["url"]]

    async def room_typing(self, room: str, typing: bool = True, timeout: int = 0) -> None:
        """Nobody is watching."""

    async def room_redact(self, room: str, event: str) -> None:
        """Nothing was kept that could be deleted."""
