"""The web chat as a front. Its page reads the log, so to send is only to wake the page."""

import json
from collections.abc import Callable

from tamago.application.chat.front import Front, FrontError, Limits, Outgoing, Receiver
from tamago.application.edges import collector
from tamago.application.engine.audience import Audience
from tamago.application.engine.runner import Running
from tamago.application.engine.store import Store
from tamago.domain.chat.conversations import WEB_CHAT, FileStored, is_conversation
from tamago.domain.chat.styled import Styled
from tamago.domain.history.edges import Delivered

LARGEST_UPLOAD = 20_000_000
"""The bytes of one message's files, and of one file that is sent back."""


class WebFront(Front):
    name = host_chat = WEB_CHAT
    limits = Limits(
        upload=LARGEST_UPLOAD, buttons=True, idempotent=True, gathers=False, reads_log=True
    )

    def __init__(self, store: Store) -> None:
        self._store = store
        self.follow: Callable[[Running], Audience | None] = lambda running: None
        self.wake: Callable[[], None] = lambda: None
        """The process that serves the page sets both."""

    def serves(self, channel: str) -> bool:
        return is_conversation(channel)

    async def listen(self, reception: Receiver) -> None:
        """Messages come with the page's requests."""

    async def send(self, address: str, message: Outgoing) -> str:
        if (noticed := collector()) is not None and not (message.quiet or message.buttons):
            noticed.append(_as_on_the_page(message.text))
        self.wake()
        return ""

    async def edit(self, address: str, id_: str, text: Styled) -> None:
        self.wake()

    def view(self, running: Running) -> Audience | None:
        return self.follow(running)

    def inbox_changed(self) -> None:
        self.wake()

    async def download(self, file_id: str) -> bytes:
        return (await self.stored(file_id)).data

    async def stored(self, file_id: str) -> FileStored:
        """Gives a file from the log. Its id is its stream and its version there."""
        stream, _, version = file_id.rpartition("/")
        for entry in await self._store.do(lambda: self._store.log.stream(stream)):
            if str(entry.version) == version and isinstance(entry.event, FileStored):
                return entry.event
        raise FrontError("rejected", "The file has been erased.")


def _as_on_the_page(styled: Styled) -> Delivered:
    """Gives a reply with its HTML. Only the output of the user's own command comes styled."""
    from tamago.adapters.fronts.web.markdown import code_block, rendered

    html = code_block(styled.text) if styled.spans else rendered(styled.text)
    return Delivered(body=(styled.text,), styles=json.dumps([html]))
