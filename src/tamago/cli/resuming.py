"""What dead processes left: unfinished runs, and lines that wait for a run."""

from tamago.adapters.fronts.terminal.agent_tree import Progress
from tamago.adapters.fronts.terminal.audience import TerminalAudience, follow
from tamago.adapters.fronts.terminal.keyboard import Keyboard
from tamago.adapters.fronts.terminal.screen import Screen, open_screen
from tamago.app import App
from tamago.domain.agent.questions import AskPerson
from tamago.domain.engine.run_state import RunState
from tamago.domain.errors import TamagoError
from tamago.domain.patterns.events import TaskStarted
from tamago.domain.text import brief
from tamago.projections.runs import RunRow
from tamago.wiring.terminal import ownerless_lines, typed_lines


async def mention_unfinished(app: App, channel: str, screen: Screen) -> None:
    for row in await app.ownerless(channel):
        ways = f"`tamago resume {row.id}` finishes it, and the message `,stop` drops it"
        screen.note(f"Unfinished: “{row.title}”. {ways}.")
    await mention_lines(app, channel, screen)


async def mention_lines(app: App, channel: str, screen: Screen) -> None:
    for line in await ownerless_lines(app, channel):
        ways = "`tamago resume` answers it, and the message `,stop` drops it"
        screen.note(f"Unanswered: “{brief(line.text)}”. {ways}.")


async def resume_runs(app: App, prefix: str | None) -> int:
    screen, keyboard = open_screen(), Keyboard()
    rows = [app.runs.find(prefix)] if prefix is not None else await app.ownerless()
    status = 0
    for row in rows:
        task = any(isinstance(started, TaskStarted) for started in await app.starts(row))
        audience = Progress(app.clock.now, keyboard) if task else TerminalAudience(screen, keyboard)
        if prefix is None and row.status == "parked" and await is_delivered(app, row):
            screen.note(f"{row.id} is waiting for an answer in {row.channel}.")
        elif row.ended_at:
            screen.note(f"{row.id} has already ended: it is {row.status}.")
        elif running := await app.runner.resume(row.id, audience):
            screen.note(f"Resuming {row.id} in {row.channel}: {row.title}")
            status |= await (audience.follow if isinstance(audience, Progress) else follow)(running)
            if running.run.stopped:
                return status
        elif prefix is not None:
            raise TamagoError(f"Another process is working on {row.id}.")
    lines = typed_lines(app)
    if not rows and not await lines.adopt():
        screen.note("There is nothing to resume.")
    # Read anew for each, since `forget` may have erased some while the last was answered.
    while prefix is None and (left := await lines.adopt()):
        screen.note(f"Typed earlier in {left[0].channel}: {brief(left[0].text)}")
        running = lines.start(left[0], TerminalAudience(screen, keyboard))
        status |= await follow(running)
        if running.run.stopped:
            break
    return status


async def is_delivered(app: App, row: RunRow) -> bool:
    """Whether its result reaches its chat by another way, as a scheduled job's does."""
    return any(started.deliver for started in await app.starts(row))


async def awaits_approval(app: App, row: RunRow) -> bool:
    """Whether it holds up its chat. A scheduled job or an agent's question does not."""
    if row.status != "parked" or await is_delivered(app, row):
        return False
    steps = RunState.of(await app.store.do(lambda: app.log.stream(row.id))).steps.values()
    asked = (step.intent for step in steps if step.result is None)
    return any(isinstance(each, AskPerson) and each.choices for each in asked)
