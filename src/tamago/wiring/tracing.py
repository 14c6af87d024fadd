"""Wires `,trace`, which shows what a run did."""

from collections.abc import Iterator

from tamago.app import App
from tamago.application.chat.commands import ChatCommand
from tamago.application.history.tracing import Tracing
from tamago.domain.chat.summarizing import SummaryStarted
from tamago.projections.runs import Filter, RunRow


def install(app: App) -> None:
    def turns_in(channel: str) -> Iterator[RunRow]:
        rows = app.runs.matching(Filter(channel=channel), app.log)
        return (row for row in rows if row.workflow != SummaryStarted.workflow)

    tracing = Tracing(app.store, turns_in, app.runs.find)
    summary = "Show the id and steps of the last run"
    app.commands.add(ChatCommand("trace", summary, tracing.command, "[RUN]", at_once="always"))
