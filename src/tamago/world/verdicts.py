"""Has today's guards judge a recorded call anew, where the record holds all that they would see.

What they had learnt of the machine, such as its links and how it confines, is in the step's
lookups. What the conversation held is in the runs that were shown to the model.
"""

from collections.abc import Mapping, Sequence

from tamago.adapters.projects.tools import ALIASES
from tamago.adapters.workspace.scratch_disk import ScratchDisk
from tamago.application.confinement import CONFINEMENT
from tamago.application.guards.assessor import GIVER
from tamago.application.history.recorded_steps import RecordedStep
from tamago.application.history.taps import FILE_TOOLS
from tamago.application.lookups import answering
from tamago.domain.engine.events import Entry, Event
from tamago.domain.guards.intake import IntakeFold
from tamago.domain.history.edges import FileRead, LookedUp
from tamago.domain.tools import CallTool, GrantRevoked, RiskAssessed
from tamago.world.script import Perform, Script

JUDGED_BY_THE_LOG = ("fetch", "remember", "schedule", "send_message")
JUDGED_BY_THE_MACHINE = (*FILE_TOOLS, "send_file", "bash")


class Verdicts:
    """Judges calls anew. `runs` are the rerun's, by id, and `past` is what went before them."""

    def __init__(
        self, runs: Mapping[str, Sequence[Entry]], past: Sequence[Entry], disk: ScratchDisk
    ) -> None:
        self._runs, self._folders = runs, (str(disk.config), str(disk.home))
        self._revocations = [entry.at for entry in past if isinstance(entry.event, GrantRevoked)]

    async def judge(
        self, script: Script, step: RecordedStep, call: CallTool, assess: Perform
    ) -> Event | None:
        """Gives today's verdict, or None if the record does not allow one."""
        recorded, name = step.result, ALIASES.get(call.name, call.name)
        if not isinstance(recorded, RiskAssessed) or script.is_fork:
            return None
        if name not in (*JUDGED_BY_THE_LOG, *JUDGED_BY_THE_MACHINE):
            return None
        if (answers := self._lookups(script, step, name)) is None:
            script.gaps.add("lookups")
            return None
        if recorded.granted and str(answers.get(GIVER)) not in self._runs:
            return None
        by_the_log = name in JUDGED_BY_THE_LOG or "container" in str(answers.get(CONFINEMENT))
        if by_the_log and not (script.has_window and self._has_all_shown(script.side.entries)):
            return None
        with answering(answers):
            today = await assess()
        if not isinstance(today, RiskAssessed):
            return today
        if today.granted and any(at <= step.ended for at in self._revocations):
            return None  # A revocation names an event by its number, which today's may not have.
        # A preview shows the file as it was, and the record has no copy from before the yes.
        return today.but(preview=recorded.preview) if today.risk and recorded.risk else today

    def _lookups(self, script: Script, step: RecordedStep, name: str) -> dict[str, object] | None:
        edge: LookedUp | FileRead | None = script.lookups_at(step.address)
        if name in JUDGED_BY_THE_LOG:
            return edge.answers if isinstance(edge, LookedUp) else {}
        if edge is None and step.result == RiskAssessed():
            # The guards saw nothing unusual, if the edges of the call itself are still there.
            place = step.address.rpartition("/")[0]
            edge = next(iter(script.files_read(f"{place}/tool[1]")), None)
        if edge is None or (edge.config, edge.home) != self._folders:
            return None
        return edge.answers if isinstance(edge, LookedUp) else {}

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
