"""The `reopen` tool, which shows again what a stub stands for and runs nothing."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from tamago.application.engine.run import Run
from tamago.application.engine.store import Store
from tamago.domain.agent.stubs import REOPEN, Original
from tamago.domain.agent.tool_use import arguments_in
from tamago.domain.agent.transcripts import TranscriptKept
from tamago.domain.channels import FORKS
from tamago.domain.errors import Failed
from tamago.domain.memory.records import MemoriesQuoted
from tamago.domain.messages import ToolSpec
from tamago.domain.text import brief
from tamago.domain.tools import ToolReturned

MOST_LISTED = 50


class Reopenable(NamedTuple):
    """Whose results a run may reopen. An empty `channel` or `run` stands for any."""

    channel: str
    run: str
    guest: bool


class StoredResult(NamedTuple):
    id: str
    label: str
    run: str
    position: int


class Transcripts(Protocol):
    """The transcripts and the cleared results in the log. Its methods block."""

    def of(self, runs: Collection[str]) -> dict[str, TranscriptKept]: ...

    def original(self, id_: str, reach: Reopenable) -> tuple[str, Original] | None:
        """Gives what a stub's id stands for, with the run that holds it."""

    def labelled(self, words: str, reach: Reopenable, limit: int) -> list[StoredResult]:
        """Lists the results whose calls hold the words, newest first."""


@dataclass(eq=False, repr=False)
class Reopen:
    store: Store
    transcripts: Transcripts

    @property
    def spec(self) -> ToolSpec:
        return REOPEN

    def risk(self, arguments: str, run: Run) -> None:
        """Needs no approval, since this chat's model was shown the result before."""

    async def call(self, arguments: str, run: Run) -> ToolReturned:
        asked = run.redactor.text(str(arguments_in(arguments).get("id") or "")).strip()
        # Forks, SDK calls and agents share a channel with runs that are no part of their past.
        fork = run.channel.startswith(FORKS)
        reach = Reopenable(
            run.channel, "" if run.started.ordered and not fork else run.id, run.started.guest
        )
        # A fork's stubs were made in its origin's channel, and an id cannot be guessed.
        anywhere = Reopenable("", "", reach.guest) if fork else reach
        if found := await self.store.do(lambda: self.transcripts.original(asked, anywhere)):
            holder, original = found
            run.record(MemoriesQuoted(ids=(holder,)))
            return ToolReturned(text=original.text or original.label, images=original.images)
        listed = await self.store.do(lambda: self.transcripts.labelled(asked, reach, MOST_LISTED))
        if not listed:
            raise Failed(f"No earlier result has the id or the words “{brief(asked)}”.")
        run.record(MemoriesQuoted(ids=tuple(dict.fromkeys(each.run for each in listed))))
        lines = "\n".join(f"{each.id} {each.label}" for each in listed)
        return ToolReturned(text=f"Ids of earlier results, newest first:\n{lines}")
