"""Chooses the turns for `eval`, and prints its estimate, its progress and its results."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from pathlib import Path

from tamago.adapters.recordings.reader import Recording
from tamago.app import App
from tamago.application.history.evaluating import Evaluation, Interrupted, Plan
from tamago.cli.common import tell
from tamago.cli.history.evaluation_report import as_row, report, standing
from tamago.cli.moments import moment
from tamago.cli.showing import json_array
from tamago.cli.sources import require_channel
from tamago.domain.agent.spending import dollars
from tamago.domain.channels import FORKS
from tamago.domain.engine.events import Entry, RunStarted
from tamago.domain.errors import TamagoError, UsageError
from tamago.domain.history.evaluations import TurnEvaluated, sum_of, why_left_out
from tamago.domain.text import brief, counted
from tamago.projections.runs import Filter
from tamago.world.evaluation import evaluation

Runs = Callable[[], Iterator[list[Entry]]]
"""Reads the chosen runs anew, oldest first, so that only one at a time is in memory."""


def chosen_runs(tamago: App, files: Sequence[Path], channel: str | None, since: str | None) -> Runs:
    if files:
        recordings = [Recording(file) for file in dict.fromkeys(files)]
        return lambda: chain.from_iterable(recordings)
    if channel is not None:
        require_channel(tamago, channel)
    wanted = Filter(channel, since=moment(since, tamago.clock.now().astimezone(tamago.zone)))
    rows = tamago.runs.matching(wanted, tamago.log)
    ids = [row.id for row in rows if channel or not row.channel.startswith(FORKS)]
    return lambda: map(tamago.log.stream, reversed(ids))


async def evaluate(tamago: App, runs: Runs, plan: Plan, *, foreign: bool, json: bool) -> int:
    """Gives the exit status: 1 if it could not finish, or if an expectation is not met."""
    this, results, status = evaluation(tamago, plan, foreign=foreign), list[TurnEvaluated](), 0
    total = await _announce(this, runs)
    try:
        for entries in (each for each in runs() if not why_left_out(each)):
            results.append(turn := await this.turn(entries))
            tell(
                f"[{len(results)}/{total}] {turn.record} {standing(turn)}: {brief(turn.input, 50)}"
            )
    except Interrupted as error:
        tell(f"Error: Stopped after {len(results)} of {counted(total, 'turn')}. {error}")
        status = 1
    finally:
        if json:
            json_array(map(as_row, results))
        elif results:
            report(results)
        for notice, times in Counter(n for turn in results for n in turn.notices).items():
            tell(f"{counted(times, 'turn')}: {notice}")
        shown = f" `tamago ui` shows it side by side, as {this.id}." if results else ""
        tell(f"This evaluation cost {this.spent.money}.{shown}")
    return status or int(any(each.unmet for turn in results for each in turn.attempts))


async def _announce(this: Evaluation, runs: Runs) -> int:
    """Says what is about to be done and what it is likely to cost, and counts the turns."""
    costs, left_out, unused = [], Counter[str](), list(this.plan.expectations)
    for entries in runs():
        if reason := why_left_out(entries):
            left_out[reason] += 1
        elif isinstance(started := entries[0].event, RunStarted):
            costs.append(await this.likely_cost(entries))
            unused = [e for e in unused if not e.concerns(entries[0].stream, started.input)]
    if left_out:
        reasons = (f"{counted(number, 'run')} {why}" for why, number in left_out.items())
        tell(f"Left out: {', '.join(reasons)}.")
    if not costs:
        raise TamagoError("There is no turn to evaluate.")
    if unused:
        raise UsageError(f"No turn's input holds “{unused[0].about}”, which an expectation names.")
    cost = sum_of(costs)
    likely = "unknown, as a model has no known price" if cost is None else f"about {dollars(cost)}"
    tell(f"Evaluating {counted(len(costs), 'turn')} with {this.plan.title}.")
    tell(f"Likely cost: {likely}. {await this.budget.standing()}")
    return len(costs)
