"""Wires shell commands and background jobs: `bash`, `job`, `,jobs`, and the watch for endings."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from tamago.adapters.commands.folders import folder_of_commands
from tamago.adapters.commands.shell import SupervisedShell
from tamago.adapters.commands.tools import BashTool, Timeouts
from tamago.app import App
from tamago.application.background.commands import KIND, CommandJobs
from tamago.application.background.controls import USAGE, JobTool, jobs_command
from tamago.application.background.upkeep import OutputUpkeep
from tamago.application.background.waking import Waking, every_second
from tamago.application.chat.commands import ChatCommand
from tamago.application.ports import Shell
from tamago.application.upkeep.checks import check_confinement, check_shell
from tamago.domain.errors import TamagoError
from tamago.domain.tools import CallTool
from tamago.projections.background_jobs import BACKGROUND_JOBS
from tamago.wiring.workspace import launcher, places

if TYPE_CHECKING:
    from tamago.adapters.confinement.confiner import Confiner

LONGEST_TIMEOUT = 3600
"""The most seconds that a command may ask for, unless the user has set a limit of their own."""


def confiner(app: App) -> "Confiner":
    """Makes a confiner. `app.confining` gives the process's own."""
    from tamago.adapters.confinement.confiner import Confiner

    config, log = app.settings.config_base, app.settings.database.resolve()
    return Confiner(launcher(app), (config, log.parent), config / "skills")


def shell(app: App, confining: Callable[[], "Confiner"]) -> Shell:
    root = folder_of_commands(app.settings.database)
    return app.shell or SupervisedShell(launcher(app), root, confining)


def install(app: App) -> None:
    confining = app.confining
    commands, jobs, usual = shell(app, confining), app.jobs, app.settings.command_timeout
    timeouts = Timeouts(usual, app.settings.chosen_timeout or LONGEST_TIMEOUT)
    upkeep = OutputUpkeep(commands, jobs, lambda: [row.id for row in app.runs.unfinished()])
    job_tool = JobTool(jobs, usual, partial(_channel_of, app))
    jobs.kinds[KIND] = CommandJobs(commands)
    app.database.projections.append(BACKGROUND_JOBS)
    bash = BashTool(commands, places(app), timeouts, jobs, job_tool, upkeep)
    app.toolbox.add("bash", bash)
    app.runner.announcers[CallTool] = bash.announce
    app.toolbox.add("job", job_tool)
    summary = "List, read or stop background jobs"
    app.commands.add(
        ChatCommand("jobs", summary, partial(jobs_command, jobs), USAGE, at_once="always")
    )
    app.services.append(partial(every_second, Waking(jobs, app.chats).unattended, upkeep.when_due))
    app.chats.people.on_cut_off.append(jobs.stop_those_of)
    app.side_erasers.append(upkeep.forget)
    app.closers.append(upkeep.close)
    workspace, approval = str(app.settings.workspace), app.settings.approval
    app.checks.append(partial(check_shell, commands, app.clock, approval))
    app.checks.append(partial(check_confinement, confining, workspace, approval))


def _channel_of(app: App, run: str) -> str | None:
    try:
        return app.runs.find(run).channel
    except TamagoError:
        return None
