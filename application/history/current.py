"""What `--current` brings into a recorded run: today's skills, preferences, agents and prompts."""

from collections.abc import Callable
from functools import lru_cache, partial

from tamago.application.agent.setups import Setups
from tamago.application.engine.run import Origin
from tamago.application.history.replay import Swaps
from tamago.domain.agent.setup import ReadSetup, SetupRead
from tamago.domain.channels import FORKS
from tamago.domain.engine.events import Event, RunStarted, StepInterrupted
from tamago.domain.errors import TamagoError
from tamago.domain.history.revisions import chat_with_files, project_with_files, with_files
from tamago.domain.patterns.project import ProjectRead, ReadProject
from tamago.domain.redaction import Redactor

Swap = Callable[..., Event]


def swaps_for_today(
    setups: Setups,
    read_project: Callable[[str, str], ProjectRead],
    redactor: Redactor,
    workspace: str = "",
) -> Swaps:
    """Makes the swaps that put today's files in a recorded run.

    `read_project` takes an agent and a workspace. A `workspace` overrides each run's own.
    """

    def setup(effect: ReadSetup, recorded: Event, origin: Origin) -> Event:
        if not isinstance(recorded, SetupRead):
            return recorded
        if effect.bare:
            return SetupRead(setup=with_files(recorded.setup, setups.base))
        return SetupRead(setup=chat_with_files(recorded.setup, setups.for_chat(origin)))

    def project(effect: ReadProject, recorded: Event, origin: Origin) -> Event:
        today = read_project(effect.agent, origin.started.workspace)
        if not isinstance(recorded, ProjectRead):
            return today
        return ProjectRead(project=project_with_files(recorded.project, today.project))

    @lru_cache(maxsize=64)
    def read(swap: Swap, effect: Event, recorded: Event, origin: Origin) -> Event:
        try:
            return redactor.value(swap(effect, recorded, origin))
        except TamagoError as error:
            return StepInterrupted(cause="failed", detail=redactor.text(str(error)))

    def swapped(swap: Swap, effect: Event, recorded: Event, origin: Origin) -> Event:
        # Without their inputs a history's origins are few, so the files are read only a few times.
        folder = workspace or origin.started.workspace
        started = RunStarted(input="", workspace=folder, guest=origin.started.guest)
        return read(swap, effect, recorded, Origin(origin.channel.removeprefix(FORKS), started))

    return {ReadSetup: partial(swapped, setup), ReadProject: partial(swapped, project)}
