"""Sends files to a chat."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import NoneType

from pydantic import Field

from tamago.application.chat.front import Front, FrontError
from tamago.application.chat.gateway import Gateways
from tamago.application.engine.run import Origin, Run
from tamago.application.lookups import looked_up, note
from tamago.application.services import backoff
from tamago.application.tools.tool import Parameters
from tamago.domain.chat.conversations import FileSent, FileStored
from tamago.domain.chat.events import MessageSent
from tamago.domain.errors import Failed
from tamago.domain.history.tool_edges import UPLOAD

ATTEMPTS = 5
REMARK_SECONDS = 10


class SendFile(Parameters):
    path: str
    caption: str = Field("", max_length=1024)


@dataclass(eq=False, repr=False)
class ChatFiles:
    """Carries out `send_file`. `read` takes a path and a limit in bytes."""

    gateways: Gateways
    locate: Callable[[str, Run], Path]
    read: Callable[[Path, int], Awaitable[bytes]]

    def recipient(self, origin: Origin) -> Front | None:
        """The front through which a run can send files, if there is one."""
        front, started = self.gateways.chats.front_of(origin.channel), origin.started
        owed = started.deliver and not started.guest
        return front if front and owed and front.limits.upload else None

    async def send(self, order: SendFile, run: Run) -> str:
        if (front := self.recipient(run.origin)) is None:
            raise Failed("This run has no chat to send a file to.")
        path = self.locate(order.path, run)
        if not (data := await self.read(path, front.limits.upload)):
            raise Failed(f"{path.name} is empty, so it was not sent.")
        if run.redactor.finds_in_file(data):
            raise Failed(f"{path.name} holds one of Tamago's secrets, so it was not sent.")
        name, caption = path.name, order.caption
        note(UPLOAD, {"name": name, "size": len(data), "caption": caption})
        transfer = partial(self._transfer, front, name, data, caption, run)
        await looked_up("the upload", NoneType, transfer)
        return f"Sent {name}."

    async def _transfer(self, front: Front, name: str, data: bytes, caption: str, run: Run) -> None:
        if front.limits.reads_log:
            await self._store(FileStored(name=name, data=data, run=run.id), caption, run)
        else:
            await self._upload(front, run, lambda at: front.upload(at, name, data, caption))

    async def _store(self, file: FileStored, caption: str, run: Run) -> None:
        store = self.gateways.chats.store
        await store.publish(run.channel, file, stream=(stream := store.clock.new_id()))
        run.record(FileSent(file=stream, name=file.name, size=len(file.data), caption=caption))

    async def _upload(self, front: Front, run: Run, call: Callable[[str], Awaitable[str]]) -> None:
        """Tries again only when the file has certainly not arrived."""
        gateway, channel = self.gateways.of(front), run.channel
        sender = gateway.sender
        # What the model said beside the call comes before the file.
        gateway.outbox.wake(channel)
        await gateway.outbox.settle(REMARK_SECONDS, channel)
        async with sender.order[channel]:
            for attempt in range(1, ATTEMPTS + 1):
                await sender.wait_for_turn(channel)
                try:
                    id_ = await sender.call(channel, call)
                    await sender.record(channel, MessageSent(run=run.id, id=id_))
                    return
                except FrontError as error:
                    if error.fault == "unknown":
                        raise Failed(f"The file may or may not have arrived. {error}") from None
                    if error.fault not in ("limited", "unsent", "moved") or attempt == ATTEMPTS:
                        raise
                    await self.gateways.chats.store.clock.sleep(backoff(attempt))
