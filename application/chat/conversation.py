"""The commands that steer a conversation."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from tamago.application.agent.setups import Setups
from tamago.application.chat.commands import ChatCommand
from tamago.application.chat.recovery import Recovery
from tamago.application.confinement import Availability, Confining
from tamago.application.engine.run import Run
from tamago.application.lookups import look_up, looked_up
from tamago.domain.memory.records import ConversationStarted, ModelChosen

_IDLE = "Nothing is running."


@dataclass(eq=False, repr=False)
class Conversation:
    """The commands' handlers. `usable_model` gives a model's full name, or raises UsageError."""

    recovery: Recovery
    setups: Setups
    usable_model: Callable[[str], str]
    confining: Confining

    def commands(self) -> list[ChatCommand]:
        return [
            ChatCommand("bash", "Run a shell command", argument="COMMAND"),
            ChatCommand("stop", "Stop the current run", self._stop, guests=True),
            ChatCommand("new", "Start a new conversation", _new, guests=True),
            ChatCommand(
                "status", "Show the model, workspace and skills", self._status, at_once="always"
            ),
            ChatCommand(
                "model", "Show or change this chat's model", self._model, "[NAME]", at_once="bare"
            ),
            ChatCommand("quit", "Leave the chat", _quit, guests=True),
            ChatCommand("exit", "The same as ,quit", _quit, guests=True),
        ]

    async def _stop(self, argument: str, run: Run) -> str:
        """Ends what no process is working on. A `,stop` that finds a live run gets no turn."""
        if run.started.guest:
            return _IDLE
        stopped, dropped = await self.recovery.end(run.channel)
        lines = [f"Stopped run {each.id}." for each in stopped]
        lines += [f"Not run: `{each.message.title}`" for each in dropped]
        return "\n".join(lines) or _IDLE

    async def _status(self, argument: str, run: Run) -> str:
        setup, approval, found = await self._setup(run), run.started.approval, Availability(None)
        if approval == "auto":
            found = await self.confining().availability(run.started.workspace)
        facts = {
            "Model": setup.model,
            "Channel": run.channel,
            "Workspace": run.started.workspace,
            "Approval": approval,
            "Confinement": found.described(approval).replace("`", ""),
            "Skills": ", ".join(setup.skills) or "none",
        }
        lines = [f"- {name}: `{value}`" for name, value in facts.items()]
        return "\n".join(lines + [f"- Not loaded: {problem}" for problem in setup.problems])

    async def _model(self, argument: str, run: Run) -> str:
        if not (name := argument.strip()):
            name = (await self._setup(run)).model
            return f"This chat uses `{name}`. `,model provider:model` changes it."
        if name.lower() == "default":
            run.record(ModelChosen(model=""))
            default = look_up("default model", lambda: self.setups.base.model.name, "")
            return f"This chat now uses the default, `{default}`."
        name = await looked_up(f"full name of {name}", str, partial(self._usable, name))
        run.record(ModelChosen(model=name))
        return f"This chat now uses `{name}`. `,model default` changes it back."

    async def _usable(self, model: str) -> str:
        return self.usable_model(model)

    async def _setup(self, run: Run) -> "_Outline":
        def read() -> _Outline:
            setup = self.setups.for_chat(run.origin)
            return _Outline(setup.model.name, [each.name for each in setup.skills], setup.problems)

        return await looked_up("setup", _Outline, partial(self.recovery.store.do, read))


@dataclass(frozen=True)
class _Outline:
    """What the commands show of a chat's setup."""

    model: str
    skills: list[str]
    problems: tuple[str, ...]


async def _quit(argument: str, run: Run) -> str:
    return "Goodbye."


async def _new(argument: str, run: Run) -> str:
    run.record(ConversationStarted())
    return "Started a new conversation."
