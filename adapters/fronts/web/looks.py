"""Answers a page's one question: what is there to show that it does not have?

The page asks again after each answer, and the server keeps nothing about it. So a first visit, a
second tab, a reload and a lost connection all take the same way.
"""

import time
from collections.abc import Callable
from functools import lru_cache, partial

from pydantic import BaseModel, Field

from tamago.adapters.fronts.web.live import Live
from tamago.adapters.fronts.web.markdown import code_block, rendered
from tamago.adapters.fronts.web.turns import Json, Turn, message_of
from tamago.adapters.store.log import SqliteLog
from tamago.application.background.jobs import JobRows
from tamago.application.chat.chats import Chats
from tamago.application.chat.conversations import ConversationsView, TurnRow
from tamago.application.chat.questions import buttons, for_whom
from tamago.application.chat.views import Delivery
from tamago.domain.agent.questions import AskPerson
from tamago.domain.engine.events import milliseconds
from tamago.domain.text import exact

LONGEST_WAIT = 25
POLL_SECONDS = 0.25
"""How soon a page learns of what another process has recorded."""

COMMIT_SECONDS = 0.01
"""How soon the log is read again after a wake, which comes before its event is committed."""

GATHER_SECONDS = 0.03
"""How long news without text waits for more. A turn's first steps then take one answer between
them, and that does not hold up the request to the model."""

KEPT_TURNS = 400


class Look(BaseModel):
    """`seen` and `listed` are the stamps of the last answer, and `have` those of its turns."""

    seen: str = ""
    listed: str = ""
    have: dict[str, str] = {}
    count: int = Field(20, ge=1, le=100_000)
    wait: bool = False


class Looks:
    """`unfinished` gives the channel and the status of each run that has not ended, and blocks."""

    def __init__(
        self,
        chats: Chats,
        log: SqliteLog,
        view: ConversationsView,
        jobs: JobRows,
        live: Live,
        unfinished: Callable[[], list[tuple[str, str]]],
    ) -> None:
        self._chats, self._log, self._view, self._jobs = chats, log, view, jobs
        self._live, self._unfinished = live, unfinished
        self._turn = lru_cache(KEPT_TURNS)(partial(Turn, chats.redactor))
        self._erasures = 0

    async def answer(self, channel: str, look: Look) -> Json:
        if look.wait and look.seen:
            await self._wait_for_news(channel, look.seen)
        store, stored = self._chats.store, await self._stored()
        drafts = {run: (d.after, d.written) for run, d in self._live.drafts_in(channel).items()}
        answer: Json = {"seen": self._stamp(stored, channel)}
        if stored != look.seen.partition("+")[0]:
            # Opening a conversation reads many turns, which is no work for the event loop.
            do = store.do_inline if look.seen else store.do
            answer |= await do(partial(self.read, channel, look))
        answer["drafts"] = {
            run: {"after": after, "html": rendered(text)} for run, (after, text) in drafts.items()
        }
        return answer

    async def _wait_for_news(self, channel: str, seen: str) -> None:
        live, pause, deadline = self._live, COMMIT_SECONDS, time.monotonic() + LONGEST_WAIT
        while self._stamp(await self._stored(), channel) == seen:
            if live.closed or time.monotonic() >= deadline:
                return
            woken = await live.news.within(pause)
            pause = COMMIT_SECONDS if woken else min(2 * pause, POLL_SECONDS)
        if self._stamp(seen.partition("+")[0], channel) == seen:
            await live.writing.within(GATHER_SECONDS)

    async def _stored(self) -> str:
        """Gives the log's part of a stamp."""
        log = self._log
        return await self._chats.store.do_inline(lambda: f"{log.head()}.{log.erasures()}")

    def _stamp(self, stored: str, channel: str) -> str:
        drafts = self._live.drafts_in(channel).values()
        return "+".join([stored, *(f"{each.after}.{len(each.written)}" for each in drafts)])

    def read(self, channel: str, look: Look) -> Json:
        """Gives what the log holds for a page. It blocks."""
        if (erasures := self._log.erasures()) != self._erasures:
            self._turn.cache_clear()
            self._erasures = erasures
        # The inbox first, so that a message which a turn takes meanwhile is in one or the other.
        waiting = [each.message for each in self._chats.inbox.waiting() if each.channel == channel]
        rows = self._view.latest(channel, look.count + 1)
        shown = rows[-look.count :]
        turns = (self._news_of(row, look.have.get(row.run)) for row in shown)
        questions = map(_question, self._chats.outbox.questions_in(channel))
        return self._listing(look.listed) | {
            "order": [row.run for row in shown],
            "earlier": len(rows) > look.count,
            "turns": list(filter(None, turns)),
            "waiting": [message_of(each) for each in waiting if not (each.job or each.stops)],
            "questions": list(filter(None, questions)),
            "jobs": [
                {"id": job.id, "title": exact(job.title), "at": milliseconds(job.started)}
                for job in self._jobs.open()
                if job.channel == channel
            ],
        }

    def _news_of(self, row: TurnRow, had: str | None) -> Json | None:
        """Gives a turn, unless the page has it as it is. One that has ended is not even read."""
        stamp = f"{self._erasures}.{row.undone}.{len(row.versions)}"
        if row.ended and had == stamp:
            return None
        if not (turn := self._turn(row.run)).ended:
            turn.catch_up(self._log)
        stamp += "" if turn.ended else f".{turn.version}"
        parts = [dict(part) for part in turn.parts]
        whole = {"run": row.run, "stamp": stamp, "undone": row.undone, "versions": row.versions}
        return None if had == stamp else {**turn.facts, **whole, "parts": parts}

    def _listing(self, had: str) -> Json:
        states = dict(sorted(self._unfinished(), key=lambda each: each[1] == "parked"))
        listed = self._view.listed()
        if (stamp := str(hash((*listed, *states.items())))) == had:
            return {}
        conversations = [
            {
                "id": each.channel.partition("/")[2],
                "title": each.title,
                "archived": each.archived,
                "news": each.position,
                "at": each.at,
                "state": states.get(each.channel, ""),
            }
            for each in listed
        ]
        return {"listed": stamp, "conversations": conversations}


def _question(item: Delivery) -> Json | None:
    """An approval is shown to the letter, since a yes is given to exactly these words."""
    if not isinstance(asked := item.content, AskPerson) or item.answer is not None:
        return None
    shown = {"key": item.key, "buttons": buttons(item.key, asked)}
    if not asked.choices:
        return shown | {"title": for_whom(item.started).strip(), "html": rendered(asked.question)}
    title, _, rest = exact(asked.question).partition("\n")
    language = "diff" if "\n@@ " in rest else ""
    return shown | {"title": for_whom(item.started) + title, "html": code_block(rest, language)}
