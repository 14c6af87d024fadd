"""What `runs show` prints."""

from collections.abc import Sequence

import typer

from tamago.app import App
from tamago.application.history.record import edges_around
from tamago.cli.runs.listing import run_facts
from tamago.cli.showing import COLOURS, as_json, local, say, table
from tamago.domain.agent.model import AskModel
from tamago.domain.engine.events import Event, RunForked
from tamago.domain.engine.run_state import RunState
from tamago.domain.history.damage import damage_in
from tamago.domain.history.describing import event_text, name_of
from tamago.domain.history.edge_texts import NO_EDGES, edge_text, edge_title
from tamago.domain.history.edges import Delivered, Edge
from tamago.domain.history.steps import NumberedStep, find_step, loss, steps_of, totals
from tamago.projections.agents import Agents
from tamago.projections.runs import RunRow


def show_run(
    tamago: App, row: RunRow, *, llm: bool, wire: bool, step: str | None, json: bool
) -> None:
    entries = tamago.log.stream(row.id)
    recorded, steps = RunState.of(entries), steps_of(entries)
    if step is not None:
        steps = [find_step(steps, step)]
    elif llm:
        steps = [each for each in steps if isinstance(each.intent, AskModel)]
    texts = {
        "input": recorded.started.input if recorded.started else "",
        "output": recorded.ended.output if recorded.ended else "",
    }
    edges = edges_around(tamago.chats.edges, [entries])
    sent = [edge.text for edge in edges if isinstance(edge, Delivered)]
    edges = [edge for edge in edges if step is None or edge.step == steps[0].address]
    if json:
        listed = {"steps": [_step_facts(each) for each in steps], "sent": sent}
        raw = {"edges": [vars(edge) | {"body": edge.text} for edge in edges]} if wire else {}
        typer.echo(as_json(run_facts(tamago, row) | texts | listed | raw, indent=2))
        return
    say(f"Run {row.id} in {row.channel}: {row.status}", COLOURS.get(row.status), bold=True)
    say(f"Started {local(entries[0].at, tamago.zone)}, {totals(entries)}")
    for marker in (entry.event for entry in entries if isinstance(entry.event, RunForked)):
        say(f"Forked from {marker.origin} at {marker.at}; steps marked * are copies")
    if state := Agents(tamago.database).state(row.id):
        say(f"State: {state}")
    if damage := damage_in(entries):
        say(damage, "red")
    elif recorded.forgotten:
        say(f"Forgotten: {loss(entries)}")
    if wire:
        _show_edges(edges)
        return
    if llm or step is not None:
        _in_full(steps)
        return
    say(f"\nInput: {texts['input']}\n" if recorded.started else "")
    table([("#", "STEP", "TIME", "WHAT"), *map(_line, steps)])
    if recorded.ended:
        say(f"\nOutput: {texts['output']}")
    if sent and sent != [texts["output"]]:
        say("".join(f"\nSent: {text}\n" for text in sent).rstrip())


def _show_edges(edges: Sequence[Edge]) -> None:
    if not edges:
        say(NO_EDGES)
    for edge in edges:
        say(f"\n── {edge_title(edge)}", "cyan", bold=True)
        say(edge_text(edge).rstrip())


def _in_full(steps: Sequence[NumberedStep]) -> None:
    if not steps:
        say("It holds no request to a model.")
    for step in steps:
        say(f"\n── Step {step.number}{'*' * step.inherited}: {step.address}", "cyan", bold=True)
        say("\n\n".join(map(event_text, step.events)))


def _line(step: NumberedStep) -> tuple[str, ...]:
    seconds = f"{step.seconds:,.1f} s" if len(step.events) == 2 and not step.inherited else ""
    return f"{step.number}{'*' * step.inherited}", step.address, seconds, step.summary()


def _step_facts(step: NumberedStep) -> dict[str, object]:
    def named(event: Event | None) -> object:
        return event and {"event": name_of(event), **vars(event)}

    return vars(step) | {"intent": named(step.intent), "result": named(step.result)}
