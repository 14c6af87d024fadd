"""Tells which of the guards' verdicts today's code can reach anew from a record alone.

Those on files and commands depend on the machine: its links, and how it confines. Those on
fetching and planting depend only on what the conversation held, if the record has all of that.
"""

from collections.abc import Mapping, Sequence

from tamago.domain.engine.events import Entry, Event
from tamago.domain.guards.intake import IntakeFold
from tamago.domain.tools import CallTool, PermissionGranted, RiskAssessed

JUDGED_BY_THE_LOG = ("fetch", "remember", "schedule", "send_message")


class Verdicts:
    """`runs` are those that the rerun takes, by id."""

    def __init__(self, runs: Mapping[str, Sequence[Entry]]) -> None:
        self._runs = runs
        # A grant may have been revoked from outside the record.
        self._grants = any(isinstance(e.event, PermissionGranted) for r in runs.values() for e in r)

    def can_judge(self, call: CallTool, recorded: Event, entries: Sequence[Entry]) -> bool:
        """`recorded` is the verdict that the call got in the run with these entries."""
        if call.name not in JUDGED_BY_THE_LOG or not isinstance(recorded, RiskAssessed):
            return False
        return not (recorded.granted or self._grants) and self._has_all_shown(entries)

    def _has_all_shown(self, entries: Sequence[Entry]) -> bool:
        """Follows the runs that an exposure is gathered from. A starter brings its window."""
        pending = [entries[0].stream, *(id_ for id_, _ in IntakeFold().of(entries).window)]
        seen: set[str] = set()
        while pending:
            if (run := pending.pop()) in seen:
                continue
            if run not in self._runs:
                return False
            seen.add(run)
            intake = IntakeFold().of(self._runs[run])
            pending += intake.heard + intake.quoted
            if intake.started_by:
                pending += [intake.started_by]
                starters = IntakeFold().of(self._runs.get(intake.started_by, ()))
                pending += [id_ for id_, _ in starters.window]
        return True
