"""Shell commands as a kind of background job, and the words for how any command ended."""

from dataclasses import dataclass

from tamago.application.background.jobs import JobEnding
from tamago.application.ports import Exited, Shell
from tamago.domain.background.events import Outcome
from tamago.domain.confinement_hints import confinement_hint

KIND = "command"


@dataclass(eq=False, repr=False)
class CommandJobs:
    shell: Shell

    def running(self, job: str) -> bool:
        return self.shell.running(job)

    async def wait(self, job: str) -> JobEnding:
        return _job_ending(job, await self.shell.wait(job))

    async def stop(self, job: str) -> JobEnding:
        return _job_ending(job, await self.shell.stop(job))

    async def read(self, job: str, offset: int | None) -> str:
        page = self.shell.read(job, offset)
        if page is None:
            return "[The output is no longer kept.]"
        if not page.text:
            return f"[No output after byte {page.size}.]"
        more = f"\n{how_to_read_on(job, page.end)}" if page.end < page.size else ""
        return page.text.removesuffix("\n") + more


def how_it_ended(exited: Exited) -> str:
    if exited.interruption == "lost":
        return "outcome unknown: the machine restarted, or its supervisor was killed"
    if exited.interruption == "stopped":
        return "stopped"
    if exited.status is None:
        return f"timed out after {exited.timeout:g} s" if exited.timeout else "timed out"
    return f"exit status {exited.status}"


def shown_output(command_id: str, exited: Exited) -> str:
    """The command's output, how to read what was cut, and whether confinement got in its way."""
    more = "" if exited.cut_at is None else how_to_read_on(command_id, exited.cut_at)
    hint = confinement_hint(exited.reach, exited.output, exited.status)
    return "\n".join(filter(None, [exited.output.removesuffix("\n"), more, hint]))


def how_to_read_on(command_id: str, offset: int) -> str:
    return f"[Read on with job: action=read, id={command_id}, offset={offset}.]"


def _job_ending(job: str, exited: Exited) -> JobEnding:
    outcome: Outcome = "succeeded" if exited.status == 0 else "failed"
    report = shown_output(job, exited)
    return JobEnding(exited.interruption or outcome, how_it_ended(exited), report)
