"""Notices a model that goes round in circles."""

import json
import re
from collections import deque
from typing import NamedTuple

from tamago.domain.agent.tool_use import parse_arguments
from tamago.domain.messages import ToolCall

LONGEST_CYCLE = 4
"""Calls. A longer cycle is caught at the end of a loop in which nothing was new."""

_WAITS = re.compile(r'\bsleep\s+[\d$]|"action": "wait"')
_JOB_ID = re.compile(r"\b[0-9a-z]{14}-\d+\b")
"""Each call gets a new one, which does not make its result new."""


class _Made(NamedTuple):
    name: str
    arguments: str
    result: str


class Stalls:
    """Watches one loop's calls. A call repeats another only if its result is the same too."""

    def __init__(self) -> None:
        self.stalled = False
        """Whether the model has gone on repeating itself after it was warned."""
        self._latest = deque[_Made](maxlen=2 * LONGEST_CYCLE)
        self._since_action = deque[_Made](maxlen=LONGEST_CYCLE)
        self._known = deque[_Made](maxlen=40)
        self._repeats = 0
        self._warned = self._novel = False

    def see(self, call: ToolCall, result: str, *, only_reads: bool) -> bool:
        """Takes a call with its result, and tells whether the model should be warned."""
        arguments = json.dumps(parse_arguments(call.arguments) or call.arguments, sort_keys=True)
        made = _Made(call.name, arguments, _JOB_ID.sub("", result))
        self._novel |= made not in self._known
        self._known.append(made)
        if _WAITS.search(arguments):
            self.forget()
            return False
        again = made in self._since_action
        if not only_reads:
            self._since_action.clear()
        self._since_action.append(made)
        self._latest.append(made)
        period = self._period()
        self._repeats = self._repeats + 1 if again or period else 0
        self._warned &= bool(self._repeats)
        self.stalled |= self._warned and self._repeats > (period or LONGEST_CYCLE)
        return bool(self._repeats)

    def answered(self) -> None:
        """Notes that the model has answered, and so has read any warning before it."""
        self._warned = bool(self._repeats)

    def end_loop(self) -> None:
        """Counts a whole loop of calls in which no result was new as a stall."""
        self.stalled |= bool(self._known) and not self._novel
        self._novel = False

    def forget(self) -> None:
        """Starts afresh, since after a wait or a user's message a call may give something else."""
        self._latest.clear()
        self._since_action.clear()
        self._repeats = 0

    def _period(self) -> int:
        """Gives the length of the cycle that the latest calls have gone through twice, or 0."""
        latest = list(self._latest)
        lengths = range(1, len(latest) // 2 + 1)
        return next((n for n in lengths if latest[-n:] == latest[-2 * n : -n]), 0)
