"""The one way in: turns a file's bytes and name into a page of text, and images."""

import asyncio
import json
import os
import sys
from base64 import b64decode
from hashlib import sha256
from subprocess import DEVNULL

from tamago.adapters.documents.converted import Converted
from tamago.adapters.documents.recent import Recent
from tamago.adapters.encodings import decoded
from tamago.adapters.file_kinds import LARGEST_DOCUMENT, Kind, kind_of
from tamago.adapters.subprocesses import run_program
from tamago.adapters.workspace import paging
from tamago.adapters.workspace.launcher import Launcher
from tamago.domain.errors import Failed
from tamago.domain.messages import Image
from tamago.domain.tools import ToolReturned

SECONDS = 60
MEMORY = 1024**3
AT_ONCE = 2

_FROM_THE_START = paging.Wanted()


class Documents:
    """Converts each file in a process of its own, which runs as the tools' user if there is one."""

    def __init__(self, launcher: Launcher, seconds: float = SECONDS, memory: int = MEMORY) -> None:
        self._launcher, self._seconds, self._memory = launcher, seconds, memory
        self._places = asyncio.Semaphore(AT_ONCE)
        self._recent = Recent[Converted]()

    async def read(
        self,
        data: bytes,
        name: str,
        page: int = 1,
        wanted: paging.Wanted = _FROM_THE_START,
        *,
        reads_on: bool = True,
    ) -> ToolReturned:
        """Gives up to 16 KB of redacted text from `page` on, and images. Raises Failed.

        The text ends by naming the next `page`, or without `reads_on` by saying that it is cut.
        A file with no pages of its own is cut into pages of 16 KB.
        """
        if len(data) > LARGEST_DOCUMENT:
            raise Failed(f"Cannot read {name}: It is larger than {LARGEST_DOCUMENT:,} bytes.")
        result, redactor = await self._converted(data, name, page), self._launcher.redactor
        text = await asyncio.to_thread(redactor.text, result.text.strip() or "[It has no text.]")
        last, pages = result.last, result.pages
        if not pages and not (wanted.offset or wanted.line or wanted.lines):
            parts = paging.split(text)
            last, pages = page, len(parts)
            if page > pages:
                raise Failed(f"Cannot read {name}: There is no page {page}. It ends at {pages}.")
            text = parts[page - 1]
        if last < pages:
            how = f"Read on with page={last + 1}." if reads_on else "The rest is not shown."
            text += f"\n[That was up to page {last} of {pages}. {how}]"
        # One page of a PDF can be longer than a result, and is then cut in its turn.
        wanted = wanted._replace(along_with=f"page={page} and ")
        text = paging.page(paging.window_of(text.encode(), wanted, redactor), wanted, redactor)
        images = (Image(mime=mime, data=b64decode(encoded)) for mime, encoded in result.images)
        return ToolReturned(text=text, images=tuple(images))

    async def _converted(self, data: bytes, name: str, page: int) -> Converted:
        kind = kind_of(data, name)
        if kind is None:
            if "\0" in (text := await asyncio.to_thread(decoded, data)):
                raise Failed(f"Cannot read {name}: It is no text, PDF, Office file or picture.")
            return Converted(text)
        if kind in ("pdf", "picture"):
            return await self._in_process(kind, data, name, page)
        # These are converted whole, so the result is kept for the next page.
        key = sha256(data).digest()
        result = self._recent.get(key) or await self._in_process(kind, data, name, page)
        self._recent.keep(key, result)
        return result

    async def _in_process(self, kind: Kind, data: bytes, name: str, page: int) -> Converted:
        arguments = map(str, (kind, page, int(self._seconds) + 1, self._memory))
        worker = (sys.executable, "-sP", "-m", f"{__package__}.worker", *arguments)
        argv = self._launcher.argv(*worker)
        env = {"PYTHONPATH": os.pathsep.join(filter(os.path.isabs, sys.path))}
        try:
            async with self._places:
                process = await run_program(
                    argv, data, seconds=self._seconds, env=env, stderr=DEVNULL
                )
        except TimeoutError:
            raise Failed(f"Cannot read {name}: It took over {self._seconds:g} s.") from None
        if process.returncode:
            cause = f"It is damaged, or needs over {self._memory // 2**20:,} MiB of memory"
            raise Failed(f"Cannot read {name}: {cause} (exit status {process.returncode}).")
        answer = json.loads(process.stdout)
        if "error" in answer:
            raise Failed(f"Cannot read {name}: {answer['error']}")
        return Converted(**answer)
