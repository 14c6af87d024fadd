"""Wires `,trace`, which shows what a run did."""

from tamago.app import App
from tamago.application.chat.commands import ChatCommand
from tamago.application.history.tracing import Tracing
from tamago.projections.runs import Filter


def install(app: App) -> None:
    runs = app.runs
    tracing = Tracing(
        app.store, lambda name: runs.matching(Filter(channel=name), app.log), runs.find
    )
    summary = "Show the id and steps of the last run"
    app.commands.add(ChatCommand("trace", summary, tracing.command, "[RUN]", at_once="always"))
