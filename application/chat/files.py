"""Files in and out of a chat."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from pydantic import Field

from tamago.application.chat.front import Front, FrontError
from tamago.application.chat.gateway import Gateways
from tamago.application.engine.run import Origin, Run
from tamago.application.services import backoff
from tamago.application.tools.tool import Parameters
from tamago.domain.chat.events import MessageSent
from tamago.domain.chat.incoming import Attachment
from tamago.domain.chat.message_turn import AttachmentOpened, OpenAttachment
from tamago.domain.errors import Failed

LARGEST_IMAGE = 3_500_000
"""A larger picture is only saved, since providers refuse it."""

MOST_KEPT = 15_000_000
"""The bytes of pictures and recordings that one turn holds in memory and in the log."""

ATTEMPTS = 5
REMARK_SECONDS = 10
FOLDER = "downloads"
_VIEWABLE = ("image/jpeg", "image/png", "image/webp", "image/gif")


class SendFile(Parameters):
    path: str
    caption: str = Field("", max_length=1024)


@dataclass(frozen=True)
class ChatFiles:
    """`save` never overwrites, and gives the path that it used. `read` takes a limit in bytes."""

    gateways: Gateways
    locate: Callable[[str, Run], Path]
    read: Callable[[Path, int], Awaitable[bytes]]
    save: Callable[[Path, bytes], Awaitable[Path]]
    transcribe: Callable[[bytes, str], Awaitable[str]]

    async def open(self, effect: OpenAttachment, run: Run, address: str) -> AttachmentOpened:
        attachment, guest = effect.attachment, run.started.guest
        if attachment.kind == "document" and guest:
            raise Failed("A guest cannot put files into the workspace.")
        data = await self._download(attachment)
        kept = sum(len(e.event.data) for e in run.entries if isinstance(e.event, AttachmentOpened))
        fits = kept + len(data) <= MOST_KEPT
        if attachment.kind == "voice":
            text = await self.transcribe(data, attachment.name)
            return AttachmentOpened(data=data if fits else b"", text=text)
        viewable = fits and attachment.mime in _VIEWABLE and len(data) <= LARGEST_IMAGE
        if attachment.kind == "photo" and viewable:
            return AttachmentOpened(data=data)
        if guest:
            raise Failed("It is too large to show to the model.")
        path = await self.save(Path(run.started.workspace, FOLDER, _safe(attachment.name)), data)
        if attachment.kind == "photo":
            raise Failed(f"It is too large to show to the model, and is in {FOLDER}/{path.name}.")
        return AttachmentOpened(data=data if viewable else b"", path=f"{FOLDER}/{path.name}")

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
        if run.redactor.text(text := data.decode("utf-8", "ignore")) != text:
            raise Failed(f"{path.name} holds one of Tamago's secrets, so it was not sent.")
        await self._upload(front, run, lambda at: front.upload(at, path.name, data, order.caption))
        return f"Sent {path.name}."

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

    async def _download(self, attachment: Attachment, attempt: int = 1) -> bytes:
        try:
            return await self.gateways.chats.fronts[attachment.front].download(attachment.file_id)
        except FrontError as error:
            if error.fault not in ("limited", "unsent", "unknown") or attempt == ATTEMPTS:
                raise
            await self.gateways.chats.store.clock.sleep(error.retry_after or backoff(attempt))
        return await self._download(attachment, attempt + 1)


def _safe(name: str) -> str:
    """A file's name that cannot lead elsewhere, hide, or pass for an option."""
    last = re.split(r"[/\\]", name)[-1]
    fitting = last.encode()[-200:].decode(errors="ignore")
    return "".join(c if c.isprintable() else "_" for c in fitting).lstrip(".- ") or "file"
