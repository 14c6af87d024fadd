"""The commands that steer a conversation."""

from functools import partial

from tamago.app import App
from tamago.application.chat.commands import ChatCommand
from tamago.application.engine.run import Origin, Run
from tamago.domain.agent.messages import ModelChoice
from tamago.domain.agent.setup import Setup
from tamago.domain.errors import UsageError
from tamago.domain.memory.records import ConversationStarted, ModelChosen
from tamago.domain.text import brief
from tamago.projections.memory.reading import Memories
from tamago.wiring.models import endpoints
from tamago.wiring.terminal import drop_ownerless_lines

_IDLE = "Nothing is running."


def install(app: App) -> None:
    app.setups.stages.append(partial(_chosen_model, Memories(app.database)))
    app.commands.add(
        ChatCommand("help", "List the commands", app.commands.help, guests=True),
        ChatCommand("bash", "Run a shell command", argument="COMMAND"),
        ChatCommand("stop", "Stop the current run", partial(_stop, app), guests=True),
        ChatCommand("new", "Start a new conversation", _new, guests=True),
        ChatCommand("status", "Show the model, workspace and skills", partial(_status, app)),
        ChatCommand("model", "Show or change this chat's model", partial(_model, app), "[NAME]"),
        ChatCommand("quit", "Leave the chat", _quit, guests=True),
        ChatCommand("exit", "The same as ,quit", _quit, guests=True),
    )


def _chosen_model(memories: Memories, setup: Setup, origin: Origin) -> Setup:
    model = memories.state(origin.channel).model
    return setup.but(model=ModelChoice(name=model, effort=setup.model.effort)) if model else setup


async def _stop(app: App, argument: str, run: Run) -> str:
    """A front end stops its own runs at once. This ends what no process is working on."""
    if run.started.guest:
        return _IDLE
    # The lines go first, or a crash in between would leave them with no run to wait for.
    dropped = await drop_ownerless_lines(app, run.channel)
    stopped = []
    for row in await app.ownerless(run.channel):
        if running := await app.runner.resume(row.id):
            running.run.stop()
            await running.ended
            stopped.append(f"Stopped run {row.id}.")
    return "\n".join(stopped + [f"Not run: `{brief(line.text)}`" for line in dropped]) or _IDLE


async def _quit(argument: str, run: Run) -> str:
    return "Goodbye."


async def _new(argument: str, run: Run) -> str:
    run.record(ConversationStarted())
    return "Started a new conversation."


async def _status(app: App, argument: str, run: Run) -> str:
    setup = await app.store.do(lambda: app.setups.for_chat(run.origin))
    facts = {
        "Model": setup.model.name,
        "Channel": run.channel,
        "Workspace": run.started.workspace,
        "Approval": run.started.approval,
        "Skills": ", ".join(skill.name for skill in setup.skills) or "none",
    }
    lines = [f"- {name}: `{value}`" for name, value in facts.items()]
    return "\n".join(lines + [f"- Not loaded: {problem}" for problem in setup.problems])


async def _model(app: App, argument: str, run: Run) -> str:
    name = argument.strip()
    if not name:
        setup = await app.store.do(lambda: app.setups.for_chat(run.origin))
        return f"This chat uses `{setup.model.name}`. `,model provider:model` changes it."
    if name.lower() == "default":
        run.record(ModelChosen(model=""))
        return f"This chat now uses the default, `{app.settings.llm_model}`."
    if app.provider is None:
        at = endpoints(app.settings).resolve(ModelChoice(name=name))
        if at.lacks_key:
            raise UsageError(f"No API key is set for `{at.name}`. Set {at.key_setting} first.")
        name = at.name
    run.record(ModelChosen(model=name))
    return f"This chat now uses `{name}`. `,model default` changes it back."
