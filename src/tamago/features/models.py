"""Wires the model providers."""

from functools import partial

from tamago.app import App
from tamago.application.performers import ask_model
from tamago.domain.model import AskModel


def install(app: App) -> None:
    if app.provider:
        app.runner.performers[AskModel] = partial(ask_model, app.provider)
