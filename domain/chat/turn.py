"""The chat turn: a comma command or a conversation with the model, then a memory record."""

import json

from tamago.domain.agent.model import ModelError
from tamago.domain.agent.options import StartedWithOptions
from tamago.domain.agent.prompting import situation, system_prompt
from tamago.domain.agent.questions import AskPerson
from tamago.domain.agent.setup import ReadSetup
from tamago.domain.agent.transcripts import keep_transcript, room_for_history
from tamago.domain.agent.window import history, preface
from tamago.domain.chat.commands import Command, CommandAnswered, RunCommand, user_command
from tamago.domain.chat.loop import ChatLoop, command_block
from tamago.domain.chat.silence import NO_REPLY, spoken
from tamago.domain.engine.events import RunEnded, RunStarted
from tamago.domain.engine.flow import Flow
from tamago.domain.errors import Failed, Stopped
from tamago.domain.memory.records import Recall, Recalled, TurnRemembered
from tamago.domain.messages import UserMessage
from tamago.domain.patterns.delegation import ChatToolUse
from tamago.domain.tools import ToolReturned


class TurnStarted(StartedWithOptions):
    topic = "turn.started/1"
    workflow = "turn"


async def turn(flow: Flow, started: TurnStarted) -> RunEnded:
    return await converse(flow, started, started.message)


async def converse(
    flow: Flow,
    started: RunStarted,
    message: UserMessage,
    *,
    commands: bool = True,
    parent: str = "",
    schedule: str = "",
    hint: str = "",
) -> RunEnded:
    """A whole turn, for any workflow that has a message to answer.

    `commands` is false for text that the user did not type, such as a forwarded message.
    `schedule` is the one that fired the turn. `hint` names a prompt to show beside the message.
    """
    setup = (await flow.perform(ReadSetup())).setup
    this = _Turn(flow, started, ChatToolUse(setup, started), message, parent, schedule)
    if hint:
        this.message = message.noted(setup.say(hint))
    try:
        command = user_command(message.text) if commands else None
        ended = await (this.obey(command) if command else this.answer())
    except Stopped as stop:
        ended = RunEnded.by(stop)
    except Failed as error:
        if this.loop:
            this.loop.release_remarks(flow)
        fault = error.fault if isinstance(error, ModelError) else ""
        ended = RunEnded(status="failed", output=f"{this.failure}\n\n{error}".strip(), key=fault)
        if this.tool_use.actions and not this.failure:
            this.tool_use.notices.append(setup.say("done-notice", actions=this.tool_use.done))
    ended = this.tool_use.with_notices(ended)
    this.remember(ended)
    return ended


class _Turn:
    def __init__(
        self,
        flow: Flow,
        started: RunStarted,
        tool_use: ChatToolUse,
        message: UserMessage,
        parent: str,
        schedule: str,
    ) -> None:
        self.flow, self.started, self.tool_use = flow, started, tool_use
        self.message, self.parent = message, parent
        self.schedule = schedule if flow.since(2) else ""
        self.may_be_silent = flow.since(2) and started.unprompted
        self.heard = [message.content]
        self.failure = ""
        """The output of the user's own command, if it failed."""
        self.recalled: Recalled | None = None
        """Stays None for commands that are no part of the conversation, such as `,help`."""
        self.loop: ChatLoop | None = None

    async def obey(self, command: Command) -> RunEnded:
        if command.name in ("bash", "run"):
            await self._recall()
            result = await self._act(command)
        else:
            answer = await self.flow.perform(RunCommand(**command._asdict()))
            if answer.if_accepted:
                answer = await self._confirm(command, answer)
            if answer.resend:
                self.message, self.parent = answer.resend[0], ""
                self.heard = [self.message.content]
                self.tool_use.notices += filter(None, [answer.text])
                again = user_command(self.message.text) if answer.resend_obeys else None
                return await (self.obey(again) if again else self.answer())
            result = ToolReturned(text=answer.text, ok=answer.ok)
        if result.ok and self.may_be_silent and not spoken(result.text).strip():
            return RunEnded(said_already=0)
        if result.ok:
            return RunEnded(output=result.text)
        self.failure = result.text
        self.message = self.message.but(note=command_block(command.name, result))
        return await self.answer()

    async def answer(self) -> RunEnded:
        setup, recalled = self.tool_use.setup, await self._recall()
        self.tool_use.unlock(spec for memory in recalled.window for spec in memory.unlocked)
        self.loop = ChatLoop(
            self.tool_use,
            system=system_prompt(setup, recalled, workspace=self.started.workspace),
            history=history(recalled.window),
            messages=[situation(setup, recalled), self.message],
            may_be_silent=self.may_be_silent,
        )
        self.loop.preface = preface(setup, recalled.summary, left_out=recalled.left_out)
        self.loop.history_tokens = recalled.window_tokens
        await self.loop.run(self.flow)
        return self.loop.ending(self.flow)

    def remember(self, ended: RunEnded) -> None:
        """Notes the turn's memory record and its transcript, however the turn ended."""
        if self.recalled is None:
            return
        loop, note = self.loop, self.flow.note
        reply = self._reply_to_remember(ended)
        record = TurnRemembered(
            input="\n\n".join(self.heard),
            output=reply,
            parents=self.recalled.parents,
            schedule=self.schedule,
        )
        # Left in the window, what the provider has refused would fail every later turn.
        refused = ended.key in ("rejected", "overflow")
        if refused and loop and loop.steps and self.flow.since(2):
            ending = loop.setup.say("step-refused")
            loop.drop_refused_step()
            keep_transcript(self.flow, loop, self.recalled, ending)
            note(record.but(output=ending))
            return
        if loop and not refused:
            keep_transcript(self.flow, loop, self.recalled, reply)
        if loop:
            remarks = [each for each in loop.remarks if each not in reply]
            record = record.but(
                input="\n\n".join([*self.heard, *loop.heard]),
                output="\n\n".join([*remarks, reply] if ended.output else remarks or [reply]),
            )
        silent = ended.said_already == 0 and record.output == NO_REPLY
        if silent:
            # With its hint, or the model would learn that any message may go unanswered.
            heard = [self.message.content, *(loop.heard if loop else ())]
            record = record.but(input="\n\n".join(heard))
        note(record.but(actions=self.tool_use.latest_actions, hidden=refused, silent=silent))

    def _reply_to_remember(self, ended: RunEnded) -> str:
        """A model that found a provider's error among its own replies would take it for one."""
        if ended.status == "failed" and self.loop and self.flow.since(2):
            return f"{self.failure}\n\n{self.loop.setup.say('unanswered')}".strip()
        return (ended.output.strip() or NO_REPLY) if ended.said_already == 0 else ended.output

    async def _confirm(self, command: Command, proposal: CommandAnswered) -> CommandAnswered:
        """Asks before a command's change. An accepted one is a turn, which `,undo` takes back."""
        asked = AskPerson(question=proposal.text, choices=("once", "no"))
        answer = (await self.flow.perform(asked)).text
        if answer != "once":
            nobody = " There is nobody here to accept it." if answer is None else ""
            return CommandAnswered(text=f"Nothing was changed.{nobody}")
        await self._recall()
        return await self.flow.perform(RunCommand(name=command.name, argument=proposal.if_accepted))

    async def _act(self, command: Command) -> ToolReturned:
        flow = self.flow.within("command[1]")
        if command.name == "run":
            return await self.tool_use.run_agent(flow, command.argument)
        if self.started.guest and flow.since(3):
            return ToolReturned(text="Only an owner can use ,bash.")
        if not command.argument:
            return ToolReturned(text="Usage: ,bash COMMAND", ok=False)
        arguments = json.dumps({"command": command.argument}, ensure_ascii=False)
        return await self.tool_use.use(flow, "bash", arguments, asks=self.started.retold)

    async def _recall(self) -> Recalled:
        room = room_for_history(self.tool_use.setup)
        recall = Recall(
            query=self.message.text, parent=self.parent, room=room, schedule=self.schedule
        )
        recall = recall.but(summary=self.tool_use.setup.summarizes)
        self.recalled = self.recalled or await self.flow.perform(recall)
        return self.recalled
