"""What the log does not hold: the text that a model is writing, and that something has changed."""

import asyncio
from contextlib import suppress

from tamago.application.chat.questions import Questions
from tamago.application.engine.audience import Audience
from tamago.application.engine.runner import Running
from tamago.domain.agent.model import AskModel
from tamago.domain.agent.questions import AskPerson
from tamago.domain.chat.loop import Remarked
from tamago.domain.chat.silence import Repeats
from tamago.domain.engine.events import Entry


class Signal:
    """Wakes whoever waits for it at the moment."""

    def __init__(self) -> None:
        self._given = asyncio.Event()

    def give(self) -> None:
        self._given.set()
        self._given = asyncio.Event()

    async def within(self, seconds: float) -> bool:
        """Waits for the next signal, and tells whether it came in time."""
        given = self._given
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await given.wait()
        return given.is_set()


class Draft(Audience):
    """Follows one run. `after` is the version of the request that its text answers."""

    def __init__(self, live: "Live", *, visible: bool) -> None:
        self._live, self._visible = live, visible
        self._repeats = Repeats()
        self.written, self.after = "", 0

    def saw(self, entry: Entry) -> None:
        if isinstance(entry.event, AskModel) and "/" not in entry.address:
            self.written, self.after = "", entry.version
            self._repeats.begin_reply()
        elif isinstance(entry.event, Remarked):
            self._repeats.remarks.append(entry.event.text)
        self._live.news.give()

    def text(self, address: str, piece: str) -> None:
        # Steps below the top belong to agents, whose text is not the reply.
        if self._visible and "/" not in address:
            self.written += self._repeats.news(piece)
            self._live.writing.give()
            self._live.news.give()

    async def ask(self, run: str, address: str, question: AskPerson) -> str | None:
        self._live.news.give()
        return await self._live.questions.wait(run, address)


class Live:
    """The drafts of this process's runs, and a way to wait for news."""

    def __init__(self, questions: Questions) -> None:
        self.questions = questions
        self._drafts: dict[str, dict[str, Draft]] = {}
        self.news, self.writing = Signal(), Signal()
        """The first is given for any change, and the second for a model's text."""
        self.closed = False

    def follow(self, running: Running) -> Draft:
        def leave(ended: object) -> None:
            del self._drafts[channel][run]
            self.news.give()

        channel, run, started = running.run.channel, running.run.id, running.run.started
        # A run that may end in silence shows no text before it has decided.
        draft = Draft(self, visible=not started.unprompted)
        self._drafts.setdefault(channel, {})[run] = draft
        running.ended.add_done_callback(leave)
        return draft

    def drafts_in(self, channel: str) -> dict[str, Draft]:
        return {run: each for run, each in self._drafts.get(channel, {}).items() if each.written}

    def close(self) -> None:
        """Lets every waiting page go."""
        self.closed = True
        self.news.give()
