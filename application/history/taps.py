"""Keeps the edges of a run's steps: its exchanges with a model, its files and its lookups."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from tamago.application.background.jobs import call_id
from tamago.application.edges import Edges
from tamago.application.engine.run import Performer, Run
from tamago.application.lookups import noting
from tamago.domain.agent.model import AskModel
from tamago.domain.agent.tool_use import arguments_in
from tamago.domain.engine.events import Effect, Event
from tamago.domain.history.edges import Edge, FileRead, LookedUp, ModelExchange
from tamago.domain.history.secret_files import without_credentials
from tamago.domain.history.tool_edges import SHOWING_OUTPUT, output_path
from tamago.domain.tools import AssessRisk, CallTool, RiskAssessed

Replacing = Literal["", "whole", "in part"]

FILE_TOOLS: Mapping[str, Replacing] = {
    "read_file": "",
    "write_file": "whole",
    "edit_file": "in part",
}

_READING: Mapping[str, Replacing] = {
    **FILE_TOOLS,
    **dict.fromkeys(("send_file", *SHOWING_OUTPUT), ""),
}

LOOKING_TOOLS = ("schedule", "fetch", "web_search", "send_file", *SHOWING_OUTPUT)


async def tap_model(
    edges: Edges, perform: Performer[Any], effect: AskModel, run: Run, address: str
) -> Event:
    with edges.collecting() as noticed:
        try:
            result = await perform(effect, run, address)
            if noticed and run.redactor.value(result) is not result:
                noticed[:] = [e.without_response() for e in noticed if isinstance(e, ModelExchange)]
            return result
        finally:
            edges.keep(run.channel, run.id, address, noticed)


@dataclass(eq=False, repr=False)
class FileTap:
    """Keeps the files that tools and their `aliases` read. See `FileRead` for the folders."""

    edges: Edges
    aliases: Mapping[str, str]
    config: str
    home: str

    async def call(
        self, perform: Performer[Any], effect: CallTool, run: Run, address: str
    ) -> Event:
        replaced = _READING.get(self.aliases.get(effect.name, effect.name))
        if replaced is None or effect.name in run.functions:
            return await perform(effect, run, address)
        with self.edges.collecting() as noticed:
            result = await perform(effect, run, address)
        if effect.name in SHOWING_OUTPUT:
            # Other jobs may have been found to have ended meanwhile.
            own = output_path(_command_of(effect, run, address))
            noticed = [edge for edge in noticed if getattr(edge, "path", "") == own]
        about = {"replaced": replaced, "config": self.config, "home": self.home}
        self.edges.keep(run.channel, run.id, address, [e.but(**about) for e in _best(noticed)])
        return result


@dataclass(eq=False, repr=False)
class LookupTap:
    """Keeps what a guard, a comma command, a file tool or one of `LOOKING_TOOLS` has looked up."""

    edges: Edges
    aliases: Mapping[str, str]
    config: str
    home: str

    async def step(
        self, perform: Performer[Any], effect: Effect[Event], run: Run, address: str
    ) -> Event:
        name = self.aliases.get(effect.name, effect.name) if isinstance(effect, CallTool) else ""
        looks_up = not name or name in LOOKING_TOOLS or name in FILE_TOOLS
        if not (looks_up and self.edges.store):
            return await perform(effect, run, address)
        with noting() as answers:
            result = await perform(effect, run, address)
        # Most file tools pass the guards with nothing unusual seen, which costs a turn no edge.
        of_a_file = isinstance(effect, AssessRisk) and effect.call.name in FILE_TOOLS
        if answers or not (name in FILE_TOOLS or (of_a_file and result == RiskAssessed())):
            edge = LookedUp.of(answers).but(config=self.config, home=self.home)
            self.edges.keep(run.channel, run.id, address, [edge])
        return result


def _command_of(call: CallTool, run: Run, address: str) -> str:
    if call.name != "job":
        return call_id(run, address)
    asked = arguments_in(call.arguments)
    return str(asked.get("id")) if asked.get("action") == "read" else ""


def _best(noticed: Collection[Edge]) -> list[FileRead]:
    """For each path, the first reading that saw all of it."""
    best: dict[str, FileRead] = {}
    for edge in noticed:
        if isinstance(edge, FileRead) and (edge.path not in best or best[edge.path].withheld):
            best[edge.path] = without_credentials(edge)
    return list(best.values())
