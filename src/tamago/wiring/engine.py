"""What every run needs."""

from functools import partial

from tamago.app import App
from tamago.application.agent import performers
from tamago.application.agent.outages import wait_out
from tamago.application.agent.outputs import check_output
from tamago.domain.agent.model import Pause
from tamago.domain.agent.options import CheckOutput
from tamago.domain.agent.outages import WaitOutOutage
from tamago.domain.agent.questions import CheckInbox
from tamago.domain.agent.setup import ReadSetup
from tamago.domain.chat.commands import RunCommand
from tamago.domain.engine.collecting import CollectResult
from tamago.domain.tools import CallTool
from tamago.projections.holds import HOLDS
from tamago.projections.runs import RUNS
from tamago.projections.tapes import TAPES


def install(app: App) -> None:
    app.database.projections += [RUNS, TAPES, HOLDS]
    app.chats.readiness.steps.append(partial(app.store.do, app.toolbox.specs))
    app.runner.performers.update(
        {
            ReadSetup: app.setups.perform,
            Pause: partial(performers.pause, app.clock),
            WaitOutOutage: partial(wait_out, app.clock),
            CheckOutput: check_output,
            CallTool: app.toolbox.call,
            CollectResult: app.toolbox.collect,
            RunCommand: app.commands.perform,
            CheckInbox: performers.check_inbox,
        }
    )
