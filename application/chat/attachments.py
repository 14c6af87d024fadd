"""Opens the files that come with a message, shows them to the model, and saves them."""

import re
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Protocol

from tamago.application.chat.chats import Chats
from tamago.application.chat.front import FrontError
from tamago.application.chat.received import ReceivedFiles
from tamago.application.engine.run import Run
from tamago.application.lookups import looked_up
from tamago.application.services import backoff
from tamago.domain.agent.files import digest
from tamago.domain.chat.incoming import HOST, Attachment
from tamago.domain.chat.message_turn import AttachmentOpened, OpenAttachment, PictureSaveBegun
from tamago.domain.errors import Failed
from tamago.domain.history.edges import FileRead
from tamago.domain.history.secret_files import without_credentials
from tamago.domain.messages import Image
from tamago.domain.tools import ToolReturned

LARGEST_IMAGE = 3_500_000
"""The most bytes of a picture that every provider takes."""

LARGEST_FILE = 64 << 20

MOST_KEPT = 15_000_000
"""The bytes of pictures and recordings that one turn holds in memory and in the log."""

MOST_TEXT = 48_000
"""The characters of documents that one message shows. The model can read the rest itself."""

ATTEMPTS = 5
FOLDER = "downloads"
SPOKEN = "the words of the voice note"


class Files(Protocol):
    """The file operations that attachments need. Each raises Failed."""

    async def read(self, path: Path, *, limit: int) -> bytes: ...

    async def read_if_there(self, path: Path, *, limit: int) -> bytes | None: ...

    async def create(self, path: Path, data: bytes) -> Path:
        """Never overwrites, and gives the path that it used."""

    async def remove(self, path: Path) -> None: ...


class Documents(Protocol):
    async def read(self, data: bytes, name: str, *, reads_on: bool) -> ToolReturned:
        """Gives a file's first page as text and images. Raises Failed."""


@dataclass(eq=False, repr=False)
class Attachments:
    """Performs `OpenAttachment`."""

    chats: Chats
    files: Files
    documents: Documents
    received: ReceivedFiles
    is_picture: Callable[[bytes, str], bool]
    transcribe: Callable[[bytes, str], Awaitable[str]]

    async def open(self, effect: OpenAttachment, run: Run, address: str) -> AttachmentOpened:
        """Shows a file to the model. One from a chat is saved too, a guest's only in the log."""
        attachment = effect.attachment
        data = await self._fetch(attachment, run)
        if attachment.kind == "voice":
            words = await looked_up(SPOKEN, str, partial(self.transcribe, data, attachment.name))
            heard = AttachmentOpened(text=words)
            return whole if _fits(whole := heard.but(data=data), run) else heard
        opened = await self._read(attachment, data, run)
        if attachment.front == HOST:
            return opened.but(path=attachment.file_id)
        if run.started.guest:
            if opened.problem:
                raise Failed(f"{opened.problem} A guest cannot put files into the workspace.")
            if attachment.kind == "photo" or not self.received.open_to(run.origin):
                return opened
            return opened.but(problem=await self.received.keep(attachment.name, data, run))
        try:
            opened = await self._save(attachment, data, opened, run)
        except Failed as error:
            if opened.problem:
                raise
            return opened.but(problem=f"It was not saved. {error}")
        if self.chats.edges.store:
            edge = without_credentials(FileRead.of(f"/{attachment.name}", data))
            self.chats.edges.keep(run.channel, run.id, address, [edge])
        return opened

    async def _read(self, attachment: Attachment, data: bytes, run: Run) -> AttachmentOpened:
        photo = attachment.kind == "photo"
        reads_on = not run.started.guest or self.received.open_to(run.origin)
        try:
            read = await self.documents.read(data, attachment.name, reads_on=reads_on)
            opened = AttachmentOpened(text="" if photo else read.text, images=read.images)
        except Failed as error:
            if not photo or len(data) > LARGEST_IMAGE:
                return AttachmentOpened(problem=str(error))
            # The service itself has encoded a photo, so the provider is likely to take it as it is.
            opened = AttachmentOpened(images=(Image(mime=attachment.mime, data=data),))
        if _fits(opened, run):
            return opened
        return AttachmentOpened(problem="It is not shown, since the message holds too much.")

    async def _save(
        self, attachment: Attachment, data: bytes, opened: AttachmentOpened, run: Run
    ) -> AttachmentOpened:
        path = Path(run.started.workspace, FOLDER, _safe(attachment.name))
        if attachment.kind == "photo":
            # Photos come without names of their own.
            path = path.with_stem(f"{path.stem}-{self.chats.store.clock.now():%Y%m%d-%H%M%S}")
        if is_picture := attachment.kind == "photo" or self.is_picture(data, attachment.name):
            run.record(PictureSaveBegun(picture=str(path), digest=digest(data)))
            await run.save()
        path = await self.files.create(path, data)
        if is_picture:
            opened = opened.but(picture=str(path), digest=digest(data))
        return opened.but(path=f"{FOLDER}/{path.name}")

    async def _fetch(self, attachment: Attachment, run: Run) -> bytes:
        if attachment.front != HOST:
            return await self._download(attachment)
        if run.is_fork:
            raise Failed("A fork does not open the files that a recording names.")
        return await self.files.read(Path(attachment.file_id), limit=LARGEST_FILE)

    async def _download(self, attachment: Attachment, attempt: int = 1) -> bytes:
        try:
            return await self.chats.fronts[attachment.front].download(attachment.file_id)
        except FrontError as error:
            if error.fault not in ("limited", "unsent", "unknown") or attempt == ATTEMPTS:
                raise
            await self.chats.store.clock.sleep(error.retry_after or backoff(attempt))
        return await self._download(attachment, attempt + 1)


def _fits(opened: AttachmentOpened, run: Run) -> bool:
    """Tells whether the turn still has room for this file's pictures, sound and text."""
    every = [opened, *(e.event for e in run.entries if isinstance(e.event, AttachmentOpened))]
    size = sum(len(each.data) + sum(len(image.data) for image in each.images) for each in every)
    return size <= MOST_KEPT and (not opened.text or sum(len(e.text) for e in every) <= MOST_TEXT)


def _safe(name: str) -> str:
    """Gives a file's name in a form that cannot lead elsewhere, hide, or pass for an option."""
    last = re.split(r"[/\\]", name)[-1]
    fitting = last.encode()[-200:].decode(errors="ignore")
    return "".join(c if c.isprintable() else "_" for c in fitting).lstrip(".- ") or "file"
