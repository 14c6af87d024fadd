"""Reads the exchange that a message replies to."""

from tamago.application.run import Run
from tamago.application.store import Store
from tamago.domain.events import RunEnded, RunStarted
from tamago.domain.telegram.incoming import Passage
from tamago.domain.telegram.turn import QuoteRead, ReadQuote
from tamago.domain.text import clip

LONGEST_QUOTE = 2000


async def read_quote(store: Store, effect: ReadQuote, run: Run, address: str) -> QuoteRead:
    passages = []
    for entry in await store.do(lambda: store.log.stream(effect.parent)):
        match entry.event:
            case RunStarted(input=text) | RunEnded(output=text) if text:
                author = "user" if isinstance(entry.event, RunStarted) else "you"
                said = clip(text, LONGEST_QUOTE)
                passages.append(
                    Passage(tag="replying-to", text=said, author=author, run=entry.stream)
                )
    return QuoteRead(passages=tuple(passages))
