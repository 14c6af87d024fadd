"""How any process is started for a tool: without Tamago's keys, and in the sandbox if any."""

import os
from collections.abc import Callable, Collection
from dataclasses import dataclass

from tamago.domain.redaction import Redactor

OWN_KEYS = ("TAMAGO_LLM_API_KEY", "TAMAGO_TELEGRAM_TOKEN")
"""Tools never get these, even if they are listed as allowed."""


@dataclass(frozen=True)
class Launcher:
    """Gives a tool's process its argv and environment. `sandbox` runs it as the tools' user."""

    redactor: Redactor
    is_secret: Callable[[str, str], bool]
    allowed: Collection[str] = ()
    sandbox: str | None = None

    def argv(self, *command: str) -> list[str]:
        return [self.sandbox, *command] if self.sandbox else list(command)

    def environment(self) -> dict[str, str]:
        return {name: value for name, value in os.environ.items() if self._passes(name, value)}

    def _passes(self, name: str, value: str) -> bool:
        # Linux allows a variable without a name, which no program can be started with.
        if not name or name.upper() in OWN_KEYS:
            return False
        # A key may also sit under a harmless name, or inside a URL.
        return name in self.allowed or not (
            self.is_secret(name, value) or self.redactor.finds(value)
        )
