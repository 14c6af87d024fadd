"""Finds the pictures that messages put into a workspace, and erases them for `forget`."""

import asyncio
import glob
from collections import Counter
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tamago.application.chat.attachments import LARGEST_FILE, Files
from tamago.application.ports import EventLog
from tamago.domain.agent.files import digest
from tamago.domain.chat.message_turn import AttachmentOpened, PictureSaveBegun
from tamago.domain.engine.events import RunForked

SavedPicture = AttachmentOpened | PictureSaveBegun


def forget_pictures(
    log: EventLog, files: Files, forgotten: Collection[str], quoting: Collection[str]
) -> None:
    """Removes the pictures that these runs saved, unless they have been changed since."""
    if saved := saved_pictures(log, forgotten):
        # `forget` blocks, perhaps on the event loop's own thread.
        with ThreadPoolExecutor(1) as thread:
            thread.submit(asyncio.run, _remove(files, saved)).result()


def saved_pictures(log: EventLog, runs: Collection[str]) -> list[SavedPicture]:
    """Gives the pictures that these runs put into a workspace, or began to. It blocks."""
    saved: list[SavedPicture] = []
    for entries in map(log.stream, runs):
        events = [entry.event for entry in entries]
        # What a fork holds from before its marker is the original's.
        own = max((n for n, e in enumerate(events) if isinstance(e, RunForked)), default=0)
        opened = [e for e in events[own:] if isinstance(e, AttachmentOpened) and e.picture]
        begun = [e for e in events[own:] if isinstance(e, PictureSaveBegun)]
        cut_short = Counter(e.digest for e in begun) - Counter(e.digest for e in opened)
        saved += [*opened, *(each for each in begun if each.digest in cut_short)]
    return saved


async def _remove(files: Files, saved: list[SavedPicture]) -> None:
    for path, picture in ((path, each) for each in saved for path in _places(each)):
        if path.is_file() and path.stat().st_size <= LARGEST_FILE:
            data = await files.read_if_there(path, limit=LARGEST_FILE)
            if data is not None and digest(data) == picture.digest:
                await files.remove(path)


def _places(saved: SavedPicture) -> Iterator[Path]:
    yield (path := Path(saved.picture))
    if isinstance(saved, PictureSaveBegun):
        yield from path.parent.glob(f"{glob.escape(path.stem)}-[0-9]*")
