"""Cuts and pages anew what the recorded commands printed."""

from collections.abc import Mapping
from typing import Any, NoReturn

from tamago.adapters.commands.output import KeptOutput
from tamago.application.ports import OutputPage
from tamago.domain.errors import Failed
from tamago.domain.history.edges import ENDING, FileRead
from tamago.domain.history.tool_edges import output_path
from tamago.domain.redaction import Redactor


class Nothing:
    """Stands where the model or the shell would be, which a rerun never reaches."""

    def __getattr__(self, name: str) -> Any:
        return self._refuse

    def _refuse(self, *arguments: object) -> NoReturn:
        raise Failed("A rerun asks no model and runs no command.")


class RecordedShell(Nothing):
    """Runs nothing, and pages the outputs that it has been given."""

    def __init__(self) -> None:
        self._outputs: dict[str, KeptOutput] = {}

    def give(self, printed: FileRead) -> None:
        self._outputs[printed.path] = _output(printed)

    def kept(self) -> list[str]:
        return []

    def read(self, command_id: str, offset: int | None) -> OutputPage | None:
        output = self._outputs.get(output_path(command_id))
        return output.read(offset) if output else None


def cut_anew(answers: Mapping[str, object], printed: FileRead) -> dict[str, object]:
    """Gives a command's lookups with as much of its output as today's code would show."""
    match answers.get(ENDING):
        case {"found": dict(exited)}:
            text, cut_at = _output(printed).overview()
            return {**answers, ENDING: {"found": exited | {"output": text, "cut_at": cut_at}}}
    return dict(answers)


def _output(printed: FileRead) -> KeptOutput:
    return KeptOutput({0: printed.data}, Redactor())
