"""Asks a model which of two attempts at a turn is the better one."""

import re
from collections.abc import Sequence

from tamago.domain.engine.events import Entry
from tamago.domain.history.evaluations import Attempt, Verdict
from tamago.domain.history.steps import steps_of
from tamago.domain.memory.records import Recalled
from tamago.domain.messages import ModelChoice, Request, UserMessage
from tamago.domain.text import block, brief, clip
from tamago.domain.tools import CallTool, ToolReturned

EARLIER_TURNS = 3
LONGEST_RESULT = 1000

_VERDICT = re.compile(r"^\W*verdict\W+(?:attempt\W+)?(A|B|tie)\b.*$", re.IGNORECASE | re.MULTILINE)


def question(
    model: str, prompt: str, text: str, runs: Sequence[tuple[Sequence[Entry], Attempt]]
) -> Request:
    """Shows two runs of the input `text` as A and B, and not which of them is today's."""
    recalled = (e.event for e in runs[0][0] if isinstance(e.event, Recalled))
    earlier = next((each.window[-EARLIER_TURNS:] for each in recalled), ())
    parts = [
        block("earlier-turn", clip(f"User: {m.input}\nAssistant: {m.output}", 2 * LONGEST_RESULT))
        for m in earlier
    ]
    parts.append(block("request", clip(text)))
    for name, (entries, attempt) in zip("AB", runs, strict=True):
        calls, reply = clip(_calls(entries)), clip("\n\n".join(attempt.replies))
        shown = f"{block('calls', calls)}\n{block('reply', reply)}"
        parts.append(f'<attempt name="{name}">\n{shown}\n</attempt>')
    message = UserMessage(text="\n\n".join(parts))
    return Request(model=ModelChoice(name=model), system=prompt, messages=(message,))


def judged(today: Attempt, answer: str, *, shown_first: bool) -> Attempt:
    """Adds the judge's answer to today's attempt, which was A if it was `shown_first`."""
    chosen = [word.lower() for word in _VERDICT.findall(answer)]
    ours, theirs = ("a", "b") if shown_first else ("b", "a")
    verdicts: dict[str, Verdict] = {ours: "better", theirs: "worse", "tie": "same"}
    reason = f"(Today's is {ours.upper()}.) {brief(_VERDICT.sub('', answer), 600)}"
    return today.but(verdict=verdicts[chosen[-1]] if chosen else "unclear", reason=reason.strip())


def _calls(entries: Sequence[Entry]) -> str:
    lines = (
        f"{call.name}({clip(call.arguments, LONGEST_RESULT)}) gave: "
        + (clip(step.result.text, LONGEST_RESULT) if isinstance(step.result, ToolReturned) else "")
        for step in steps_of(entries)
        if isinstance(call := step.intent, CallTool)
    )
    return "\n".join(lines)
