"""Checks an answer against the shape that a program asked for."""

from typing import Any, Protocol, runtime_checkable

from pydantic import JsonValue, TypeAdapter, ValidationError

from tamago.application.engine.run import Run
from tamago.domain.agent.options import CheckOutput, OutputChecked
from tamago.domain.errors import faults_in
from tamago.domain.text import brief


@runtime_checkable
class OutputReader(Protocol):
    """An audience that knows the type of its run's answer."""

    def read_output(self, text: str) -> Any:
        """Gives the answer as the type that was asked for. Raises ValidationError."""


async def check_output(effect: CheckOutput, run: Run, address: str) -> OutputChecked:
    """Performs `CheckOutput`. Without the program's type, as in a fork, any JSON passes."""
    audience = run.audience
    try:
        if isinstance(audience, OutputReader):
            audience.read_output(effect.text)
        else:
            TypeAdapter(JsonValue).validate_json(effect.text)
    except ValidationError as error:
        return OutputChecked(problem=brief(faults_in(error), 2000))
    return OutputChecked()
