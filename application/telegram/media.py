"""Files in and out of a chat."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from tamago.application.engine.run import Run
from tamago.application.telegram.line import Line, backoff
from tamago.application.telegram.ports import BotError
from tamago.domain.errors import Failed
from tamago.domain.telegram.turn import AttachmentOpened, OpenAttachment

LARGEST_UPLOAD = 50_000_000
LARGEST_IMAGE = 3_500_000
"""A larger picture that is sent as a file is only saved: providers refuse it."""

ATTEMPTS = 5
FOLDER = "downloads"
_VIEWABLE = ("image/jpeg", "image/png", "image/webp", "image/gif")


@dataclass(frozen=True)
class Media:
    """`save` never overwrites, and gives the path that it used."""

    line: Line
    save: Callable[[Path, bytes], Awaitable[Path]]
    transcribe: Callable[[bytes, str], Awaitable[str]]

    async def open(self, effect: OpenAttachment, run: Run, address: str) -> AttachmentOpened:
        attachment = effect.attachment
        if attachment.kind == "document" and run.started.guest:
            raise Failed("A guest cannot put files into the workspace.")
        data = await self._download(attachment.file_id)
        if attachment.kind == "photo":
            return AttachmentOpened(data=data)
        if attachment.kind == "voice":
            return AttachmentOpened(data=data, text=await self.transcribe(data, attachment.name))
        path = await self.save(Path(run.started.workspace, FOLDER, _safe(attachment.name)), data)
        viewable = attachment.mime in _VIEWABLE and len(data) <= LARGEST_IMAGE
        return AttachmentOpened(data=data if viewable else b"", path=f"{FOLDER}/{path.name}")

    async def send(self, run: Run, name: str, data: bytes, caption: str) -> None:
        """Tries again only when the file has certainly not arrived."""
        line, channel = self.line, run.channel
        async with line.floors[channel]:
            for attempt in range(1, ATTEMPTS + 1):
                await line.wait_for_turn(channel)
                try:
                    number = await line.call(
                        channel, lambda place: line.bot.upload(place, name, data, caption)
                    )
                    await line.record(channel, run.id, number)
                    return
                except BotError as error:
                    if error.fault == "unknown":
                        raise Failed(f"The file may or may not have arrived. {error}") from None
                    if error.fault not in ("limited", "unsent", "moved") or attempt == ATTEMPTS:
                        raise
                    await line.clock.sleep(backoff(attempt))

    async def _download(self, file_id: str, attempt: int = 1) -> bytes:
        try:
            return await self.line.bot.download(file_id)
        except BotError as error:
            if "too big" in str(error):
                raise Failed("Telegram gives bots only files of up to 20 MB.") from None
            if error.fault not in ("limited", "unsent", "unknown") or attempt == ATTEMPTS:
                raise
            await self.line.clock.sleep(error.number or backoff(attempt))
        return await self._download(file_id, attempt + 1)


def _safe(name: str) -> str:
    """The sender chooses the name, so it must not lead elsewhere, hide, or pass for an option."""
    last = re.split(r"[/\\]", name)[-1]
    fitting = last.encode()[-200:].decode(errors="ignore")
    return "".join(c if c.isprintable() else "_" for c in fitting).lstrip(".- ") or "file"
