"""Takes a recorded turn anew in a scratch world, with a live model."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from tamago.adapters.lazy_imports import import_openai
from tamago.adapters.prompts import builtin_prompts
from tamago.adapters.scratch_shell import ScratchShell
from tamago.adapters.workspace.scratch_disk import ScratchDisk
from tamago.adapters.workspace_copies import new_copy, remove_copy, root_of
from tamago.app import App
from tamago.application.agent.performers import ModelCalls
from tamago.application.engine.run import Origin, Performer
from tamago.application.history.evaluating import Evaluation, Plan, Trial
from tamago.application.history.forking import reviser, todays_folder
from tamago.application.history.replay import Swaps
from tamago.application.history.trial_copy import TrialCopy
from tamago.application.rewind.scratch import CopyWorkspace
from tamago.domain.agent.model import AskModel
from tamago.domain.engine.events import Entry, RunStarted
from tamago.domain.history.undo import workspace_of
from tamago.domain.patterns.events import TaskStarted
from tamago.domain.workspace_copies import original_of
from tamago.wiring import models, workspace
from tamago.wiring.forks import copy_folder
from tamago.wiring.history import live_swaps
from tamago.wiring.rewind import workspace_copier
from tamago.wiring.usage import budget
from tamago.world.evaluation_answers import EvaluationAnswers
from tamago.world.world import World


def evaluation(app: App, plan: Plan, *, foreign: bool = False) -> Evaluation:
    """Wires an evaluation. No path is read that `foreign` turns, from a recording, name."""
    # Not the runner's own performer, which would keep these exchanges as the recorded run's.
    if app.provider:
        calls = ModelCalls(app.provider)
    else:
        import_openai()  # Now, or the first turn's time would include it.
        provider = models.open_provider(app)
        calls = ModelCalls(provider, provider.window)
    trials = _Trials(app, plan, foreign, live_swaps(app), workspace_copier(app))
    return Evaluation(
        id=app.clock.new_id(),
        plan=plan,
        store=app.store,
        budget=budget(app),
        ask_model=calls.perform,
        take_anew=trials.take,
        judge_prompt=builtin_prompts("evaluation")[0].text,
        redacted=app.redactor.value,
    )


@dataclass(frozen=True)
class _Trials:
    app: App
    plan: Plan
    foreign: bool
    today: Swaps
    copy_workspace: CopyWorkspace

    async def take(self, entries: Sequence[Entry], ask: Performer[AskModel]) -> Trial:
        original = original_of(workspace_of(entries)) or str(self.app.settings.workspace)
        copy = new_copy(original, copy_folder(self.app))
        try:
            with TemporaryDirectory(prefix="tamago-eval-") as folder:
                async with self._world(Path(folder), copy, entries[0]) as world:
                    return await self._take_in(world, copy, entries, ask)
        finally:
            await asyncio.to_thread(remove_copy, copy)

    def _world(self, folder: Path, copy: Path, first: Entry) -> World:
        app, places = self.app, workspace.places(self.app)
        return World(
            folder,
            provider=None,
            shell=ScratchShell(workspace.launcher(app), folder / "commands", app.confining, copy),
            start=first.at,
            disk=ScratchDisk(root_of(copy), places.config, places.home or Path.home()),
            timezone=app.settings.timezone,
            summary=False,
            command_timeout=app.settings.command_timeout,
        )

    async def _take_in(
        self, world: World, copy: Path, entries: Sequence[Entry], ask: Performer[AskModel]
    ) -> Trial:
        first, plan, folder = entries[0], self.plan, str(self.app.settings.workspace)
        assert isinstance(first.event, RunStarted)
        started = _unattended(first.event).but(workspace=original_of(str(copy)))
        folder = folder if self.foreign else todays_folder(started.workspace, folder)
        origin = Origin(first.channel, started.but(workspace=folder))
        revise = partial(reviser, origin=origin, model=plan.model, foreign=self.foreign)
        files = TrialCopy(entries, partial(self.copy_workspace, entries), copy, folder)
        world.rule = answers = EvaluationAnswers(
            self.app,
            world,
            entries,
            files,
            ask,
            revise=revise(self.today if plan.current else {}),
            read_today=revise(self.today),
            current=plan.current,
        )
        # An old run keeps its version, since it has only the prompts of its own release.
        world.app.runner.christen = lambda _: (first.stream, started)
        running = world.app.runner.start(started, first.channel)
        await running.ended
        return Trial(running.run, answers.unrecorded, [*files.notices, *answers.notices])


def _unattended(started: RunStarted) -> RunStarted:
    """Gives a start that waits for nobody. The record answers for a program's own tools."""
    started = started.but(deliver=False, patient=False, functions=())
    return started.but(debug=False) if isinstance(started, TaskStarted) else started
