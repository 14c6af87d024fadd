"""Reads the exchange that a message replies to."""

from tamago.application.engine.run import Run
from tamago.application.engine.store import Store
from tamago.domain.chat.incoming import Passage
from tamago.domain.chat.message_turn import QuoteRead, ReadQuote
from tamago.domain.engine.events import RunEnded, RunStarted
from tamago.domain.text import clip

LONGEST_QUOTE = 2000


async def read_quote(store: Store, effect: ReadQuote, run: Run, address: str) -> QuoteRead:
    # By text, since a reminder's input is also its output.
    authors: dict[str, str] = {}
    for entry in await store.do_inline(lambda: store.log.stream(effect.parent)):
        match entry.event:
            case RunStarted(input=text) if text:
                authors[text] = "user"
            case RunEnded(output=text) if text:
                authors[text] = "you"
    passages = (
        Passage(tag="replying-to", text=clip(text, LONGEST_QUOTE), author=author, run=effect.parent)
        for text, author in authors.items()
    )
    return QuoteRead(passages=tuple(passages))
