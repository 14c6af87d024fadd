"""The results of `eval`, as text and as JSON."""

from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import unified_diff

from tamago.cli.showing import say, show_lines
from tamago.domain.agent.spending import dollars
from tamago.domain.agent.tool_use import parse_arguments
from tamago.domain.history.evaluations import Attempt, Call, TurnEvaluated, sum_of
from tamago.domain.text import brief, counted

MOST_LINES = 30
"""Of one attempt's diff. The JSON and the inspector have it all."""


def standing(turn: TurnEvaluated) -> str:
    changes = f"changed {' and '.join(turn.differences)}" if turn.differences else "same"
    return changes + ", noisy" * turn.noisy


def as_row(turn: TurnEvaluated) -> dict[str, object]:
    """Gives a turn as its JSON object, in which `today` is the first of the `repeats`."""
    return {
        "run": turn.record,
        "channel": turn.channel,
        "input": turn.input,
        "changed": bool(turn.differences),
        "differences": turn.differences,
        "noisy": turn.noisy,
        "recorded": _side(turn.recorded),
        "today": _side(turn.attempts[0]),
        "repeats": [_side(attempt) for attempt in turn.attempts],
        "notices": turn.notices,
        "evaluation": turn.evaluation,
    }


def report(turns: Sequence[TurnEvaluated]) -> None:
    for turn in turns:
        if turn.differences or any(attempt.unmet for attempt in turn.attempts):
            _show(turn)
    for line in _totals(turns):
        say(line)


def _show(turn: TurnEvaluated) -> None:
    say(f"{turn.record} {standing(turn)}: {brief(turn.input)}", bold=True)
    for number, attempt in enumerate(turn.attempts, 1):
        name = f"today, repeat {number}" if len(turn.attempts) > 1 else "today"
        lines = _lines(turn.recorded), _lines(attempt)
        diff = list(unified_diff(*lines, "recorded", name, n=1, lineterm=""))
        show_lines([*diff[:MOST_LINES], *["…"] * (len(diff) > MOST_LINES)])
        for call in attempt.unrecorded:
            say(f"Not recorded: {brief(f'{call.name} {call.arguments}')}")
        for unmet in attempt.unmet:
            say(f"Unmet: it {unmet}.", "red")
        if attempt.verdict:
            say(f"Judged {attempt.verdict}. {attempt.reason}")
    say()


def _lines(attempt: Attempt) -> list[str]:
    calls = [brief(f"call {call.name} {call.arguments}", 300) for call in attempt.calls]
    ending = [f"({attempt.status})"] if attempt.status != "finished" else []
    return [*calls, *(line for reply in attempt.replies for line in reply.splitlines()), *ending]


def _totals(turns: Sequence[TurnEvaluated]) -> Iterator[str]:
    attempts, parts = [a for t in turns for a in t.attempts], Counter[str]()
    for turn in turns:
        parts.update(turn.differences)
    changed = sum(bool(turn.differences) for turn in turns)
    kinds = f" ({parts['calls']} in calls, {parts['replies']} in replies)" if changed else ""
    yield f"{counted(len(turns), 'turn')} evaluated, {changed} changed{kinds}"
    then, today = sum_of([t.recorded.cost for t in turns]), sum_of([t.cost for t in turns])
    yield f"Cost: {_money(then)} recorded, {_money(today)} today"
    before, now = sum(t.recorded.seconds for t in turns), sum(t.seconds for t in turns)
    yield f"Model time: {before:,.1f} s recorded, {now:,.1f} s today"
    if len(attempts) > len(turns):
        yield f"Noise: the repeats of {counted(sum(t.noisy for t in turns), 'turn')} differ"
    if failed := sum(attempt.status == "failed" for attempt in attempts):
        yield f"Failed: {counted(failed, 'attempt')}"
    if verdicts := Counter(attempt.verdict for attempt in attempts if attempt.verdict):
        yield "Judged: " + ", ".join(f"{n} {verdict}" for verdict, n in sorted(verdicts.items()))
    unmet_then = sum(bool(turn.recorded.unmet) for turn in turns)
    unmet = sum(any(attempt.unmet for attempt in turn.attempts) for turn in turns)
    if unmet or unmet_then:
        yield f"Turns that miss an expectation: {unmet_then} recorded, {unmet} today"


def _money(cost: float | None) -> str:
    return "unknown" if cost is None else dollars(cost)


def _side(attempt: Attempt) -> dict[str, object]:
    calls = {"calls": attempt.calls, "unrecorded": attempt.unrecorded}
    return vars(attempt) | {name: list(map(_call, each)) for name, each in calls.items()}


def _call(call: Call) -> dict[str, object]:
    parsed = parse_arguments(call.arguments)
    return {"name": call.name, "arguments": call.arguments if parsed is None else parsed}
