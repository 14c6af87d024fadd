"""Wires the running summary of each conversation."""

from tamago.app import App
from tamago.application.chat.commands import ChatCommand
from tamago.application.engine.run import Run
from tamago.application.memory.summaries import Summaries
from tamago.wiring.memory import memory_access


def install(app: App) -> None:
    def last_try(channel: str) -> tuple[str, str]:
        row = app.runs.last_summary(channel)
        return (row.id, row.status) if row else ("", "")

    async def is_delicate(run: Run) -> bool:
        """Guests read a group's summary, and the guards take no summary for outside text."""
        if app.chats.in_group(run.channel) and not run.started.guest:
            return True
        return bool((await app.exposures.of(run)).outside)

    wanted, runner = app.settings.summary, app.runner
    on = app.provider is None if wanted is None else wanted
    app.setups.base = app.setups.base.but(summarizes=on)
    app.summaries = summaries = Summaries(
        memory_access(app), runner.aside(), app.locks, runner.ticket, last_try, is_delicate
    )
    runner.followers += [summaries.after] if on else []
    app.finishers.append(summaries.close)
    about = "Show the summary of earlier turns"
    app.commands.add(ChatCommand("summary", about, summaries.command, guests=True))
