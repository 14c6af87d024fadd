"""What the users of a scenario were sent."""

from collections.abc import Collection
from typing import TYPE_CHECKING

from tamago.adapters.fronts.telegram import addresses
from tamago.application.ports import EventLog
from tamago.domain.agent.outages import OutageAnnounced
from tamago.domain.agent.questions import AskPerson
from tamago.domain.chat.loop import LoopEnded, Remarked
from tamago.domain.engine.events import Event, RunEnded, RunStarted

if TYPE_CHECKING:
    from tamago.testing.telegram import Telegram


def replies(log: EventLog, asked: Collection[str], telegram: "Telegram | None") -> list[str]:
    """Gives the bot's messages as they stand, and what the log has for the other chats.

    `asked` are the runs that the test began, whose results it was handed.
    """
    said: list[tuple[int, str]] = []
    heard = set(asked)
    for entry in log.at(range(1, log.head() + 1)):
        if isinstance(entry.event, RunStarted) and entry.event.deliver:
            in_telegram = telegram and entry.channel.startswith(f"{addresses.NAME}/")
            (heard.discard if in_telegram else heard.add)(entry.stream)
        elif entry.stream in heard and (text := _words(entry.event)):
            said.append((entry.position, text))
    if telegram:
        said += [(telegram.positions[each.id], each.text) for each in telegram.messages.values()]
    return [text for _, text in sorted(said, key=lambda each: each[0])]


def _words(event: Event) -> str | None:
    match event:
        case RunEnded():
            return event.unsent
        case AskPerson():
            return event.question
        case Remarked() | LoopEnded() | OutageAnnounced():
            return event.text
    return None
