"""What `replay` does and prints."""

from collections import Counter
from collections.abc import Iterable, Sequence

import typer

from tamago.application.history.replay import Divergence, Swaps, Verdict, replay
from tamago.cli.showing import COLOURS, say, show_diff
from tamago.domain.engine.events import Entry
from tamago.domain.history.damage import damage_in
from tamago.domain.history.describing import summary
from tamago.domain.history.diffs import diff
from tamago.domain.history.steps import loss


async def replay_all(runs: Iterable[Sequence[Entry]], swaps: Swaps | None = None) -> None:
    """Exits with 1 if any run diverged or is damaged."""
    results = Counter[str]()
    shown: dict[int, str] = {}
    told: set[str] = set()
    for entries in runs:
        if damage := damage_in(entries):
            results["damaged"] += 1
            say(damage, "red")
            continue
        verdict = await replay(entries, swaps)
        results[verdict.result] += 1
        for bug in verdict.bugs:
            say(f"{verdict.run} met a bug: {bug}", "yellow")
        for problem in verdict.problems:
            if problem not in told:
                say(f"In today's files: {problem}", "yellow")
        told.update(verdict.problems)
        if verdict.divergence:
            _explain(verdict, verdict.divergence, entries, shown)
        elif verdict.result == "unfinished":
            say(f"{verdict.run} unfinished: identical as far as it goes", COLOURS["unfinished"])
        elif verdict.result == "forgotten":
            say(f"{verdict.run} forgotten: {loss(entries)}")
    replayed = results.total() - results["forgotten"] - results["damaged"]
    # Scripts match this line, so it says "runs" even of one.
    say(f"{replayed} runs replayed, {results['diverged']} diverged", bold=True)
    raise typer.Exit(1 if results["diverged"] or results["damaged"] else 0)


def _explain(
    verdict: Verdict, divergence: Divergence, entries: Sequence[Entry], shown: dict[int, str]
) -> None:
    """One edit changes a whole history in the same way, so each change is printed once."""
    recorded, today = divergence.recorded, divergence.today
    title = summary(entries[0].event, 60)
    say(f"{verdict.run} diverged at {divergence.address}: {title}", "red", bold=True)
    change = hash(tuple(line for line in diff(recorded, today) if line[0] in "+-"))
    if (first := shown.setdefault(change, verdict.run)) != verdict.run:
        say(f"The same change as in {first}.")
        return
    if recorded is None or today is None:
        say("The record lacks this step." if today else "Today the run does not take this step.")
    say("--- recorded", "red")
    say("+++ today", "green")
    show_diff(recorded, today)
    say()
