"""Offers the setup at a start with no key."""

import os
from pathlib import Path

import typer

from tamago.cli.common import reported


def offer_setup() -> None:
    """Offers the setup if the model has no key."""
    if _seems_set_up():
        return
    from tamago.cli.setting_up import lacks_key, set_up

    with reported():
        if lacks_key() and typer.confirm("No model is set up yet. Do that now?", default=True):
            set_up()


def _seems_set_up() -> bool:
    """Tells the usual cases without loading the settings, which would delay the prompt."""
    provider = (os.environ.get("TAMAGO_LLM_MODEL") or "openai").partition(":")[0].upper()
    names = ("TAMAGO_LLM_API_KEY", "TAMAGO_LLM_API_BASE", f"{provider}_API_KEY")
    config = Path(os.environ.get("TAMAGO_CONFIG_BASE") or "~/.tamago").expanduser()
    saved = os.path.exists(config / "settings.env")  # noqa: PTH110 (Path's raises if it is denied)
    return saved or provider == "OLLAMA" or any(map(os.environ.get, names))
