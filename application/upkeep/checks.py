"""What `doctor` reports, and its checks of the core. An adapter has its own checks."""

from dataclasses import dataclass
from typing import Literal

from tamago.application.chat.recovery import Recovery
from tamago.application.confinement import Confining
from tamago.application.ports import Clock, Shell, ShellCommand
from tamago.domain.errors import Failed

LISTED = 10


@dataclass(frozen=True)
class Finding:
    """A line of `doctor`. One that is not `ok` says how to fix it."""

    subject: str
    level: Literal["ok", "warning", "error"]
    text: str


async def check_runs(recovery: Recovery) -> list[Finding]:
    if runs := await recovery.ownerless():
        listed = "".join(f"\n{run.id}  {run.channel}  {run.title}" for run in runs[:LISTED])
        text = f"{len(runs)} unfinished. `tamago resume` finishes them.{listed}"
        return [Finding("Runs", "warning", text)]
    return [Finding("Runs", "ok", "none left unfinished")]


async def check_typed_lines(recovery: Recovery) -> list[Finding]:
    left = await recovery.unanswered()
    listed = "".join(f"\n{channel}  {message.title}" for channel, message in left[:LISTED])
    text = f"{len(left)} waiting. `tamago resume` answers them.{listed}"
    return [Finding("Typed lines", "warning", text)] if left else []


async def check_shell(commands: Shell, clock: Clock, approval: str) -> list[Finding]:
    command = ShellCommand(id=clock.new_id(), text="id -un", cwd="/", timeout=20)
    try:
        await commands.start(command)
        exited = await commands.wait(command.id)
    except Failed as error:
        return [Finding("Shell", "error", str(error))]
    finally:
        commands.erase(command.id)
    if exited.status != 0:
        return [Finding("Shell", "error", exited.output.strip() or "A command did not end.")]
    text = f"commands run as {exited.output.strip()}, with approval {approval}"
    return [Finding("Shell", "ok", text)]


async def check_confinement(confining: Confining, workspace: str, approval: str) -> list[Finding]:
    found = await confining().availability(workspace)
    missed = approval == "auto" and not found.mechanism
    text = found.described(approval)
    return [Finding("Confinement", "warning" if missed else "ok", text)]
