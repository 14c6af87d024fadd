"""Tells the user what dead processes left, and takes it up."""

from collections.abc import Callable

from tamago.adapters.fronts.terminal.audience import TerminalAudience, follow
from tamago.adapters.fronts.terminal.chat import TerminalChat
from tamago.adapters.fronts.terminal.screen import Screen
from tamago.application.chat.chats import Chats
from tamago.application.chat.recovery import Recovery
from tamago.domain.chat.incoming import Incoming


async def take_up(chat: TerminalChat) -> None:
    """Begins a chat with what its channel's last one left: runs, and then waiting lines."""
    gateway, recovery, channel = chat.gateway, chat.chats.recovery, chat.channel
    runs = await recovery.ownerless(channel)
    # A pipe leaves an approval open, and what was typed behind that must not overtake it.
    held_up = chat.piped and any([await recovery.holds_up(run) for run in runs])
    left = [] if held_up else await gateway.holder.adopt(channel)
    for run in runs:
        if run.parked and chat.piped:
            chat.screen.note(f"“{run.title}” awaits an answer: `tamago resume {run.id}`.")
        elif await gateway.resume(run) and not run.started.deliver:
            chat.screen.note(f"Resuming: {run.title}")
    if held_up:
        await mention_lines(recovery, channel, chat.screen)
    for _, message in left:
        chat.screen.note(f"{_kind(message)}: {message.title}")
        gateway.inbox.add(channel, message)


async def answer_lines(chats: Chats, audience: Callable[[], TerminalAudience]) -> int:
    """Gives each line that waits in any channel its turn, and gives the exit status."""
    status = 0
    while True:
        # Read anew for each, since `forget` may have erased some while the last was answered.
        async with chats.recovery.adopted() as left:
            if not left:
                return status
            (channel, message), shown = left[0], audience()
            shown.screen.note(f"{_kind(message)} in {channel}: {message.title}")
            running = chats.start_turn(None, channel, [message], shown)
            status |= await follow(running)
        if running.run.stopped:
            return status


async def mention_unfinished(recovery: Recovery, channel: str, screen: Screen) -> None:
    for run in await recovery.ownerless(channel):
        ways = f"`tamago resume {run.id}` finishes it, and the message `,stop` drops it"
        if run.started.in_background:
            ways = "It goes on under `serve`, in a chat, or with `tamago resume`"
        screen.note(f"Unfinished: “{run.title}”. {ways}.")
    await mention_lines(recovery, channel, screen)


async def mention_lines(recovery: Recovery, channel: str, screen: Screen) -> None:
    for _, message in await recovery.unanswered(channel):
        ways = "`tamago resume` answers it, and the message `,stop` drops it"
        screen.note(f"Unanswered: “{message.title}”. {ways}.")


def _kind(message: Incoming) -> str:
    return "Answering" if message.job else "Typed earlier"
