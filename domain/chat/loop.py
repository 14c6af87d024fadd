"""What the model loop does differently in a chat."""

import json
from collections.abc import Iterable, Sequence
from itertools import chain

from tamago.domain.agent.context import Transcript
from tamago.domain.agent.loop import Loop
from tamago.domain.agent.questions import CheckInbox
from tamago.domain.agent.spending import dollars
from tamago.domain.agent.tool_use import ToolUse
from tamago.domain.chat.commands import model_commands
from tamago.domain.chat.silence import same_words, spoken
from tamago.domain.engine.events import Note, RunEnded
from tamago.domain.engine.flow import Flow
from tamago.domain.messages import (
    Answer,
    AssistantMessage,
    Message,
    ToolCall,
    UserMessage,
)
from tamago.domain.text import block
from tamago.domain.tools import ToolReturned


class Remarked(Note):
    """The model said this beside a tool call, and the user should hear it now."""

    topic = "turn.remarked/1"
    step = "remark"

    text: str


class LoopEnded(Note):
    """A long turn goes on into its next loop. `text` is the line of progress for the user."""

    topic = "loop.ended/1"
    step = "progress"

    text: str


def command_block(name: str, result: ToolReturned) -> str:
    return block("command", result.text, name=name, status="ok" if result.ok else "error")


class ChatLoop(Loop):
    """Goes on for several loops, hears messages sent meanwhile, and runs `,bash` lines.

    A turn that `may_be_silent` holds its remarks back until it is clear that it will speak.
    """

    def __init__(
        self,
        tool_use: ToolUse,
        *,
        system: str,
        messages: Iterable[Message],
        history: Sequence[Transcript],
        may_be_silent: bool = False,
    ) -> None:
        super().__init__(tool_use, system=system, messages=messages, history=history)
        self.limit = self.setup.max_iterations * self.setup.max_loops
        self.heard: list[str] = []
        self.remarks: list[str] = []
        """What the user has been sent beside calls."""
        self.may_be_silent = may_be_silent
        self._held: list[str] = []
        self._wrapping_up = self._answered_already = False

    async def between_steps(self, flow: Flow) -> None:
        inbox = await flow.perform(CheckInbox())
        self.messages += inbox.messages
        self.heard.extend(message.content for message in inbox.messages)
        if inbox.messages:
            self._answered_already = False
            self.stalls.forget()
        if inbox.expects_reply and self.may_be_silent:
            self.may_be_silent = False
            self.tell(self.setup.say("addressed"))
            self.release_remarks(flow)
        if self.steps % self.setup.max_iterations == 0 and not self.stalls.stalled:
            self._end_loop(flow, steered=bool(inbox.messages))
        if flow.since(2) and self.steps + 1 == self.limit:
            self._wrapping_up = True
            self.tell(self.setup.say("wrap-up-stalled" if self.stalls.stalled else "wrap-up"))

    async def on_answer(self, flow: Flow, answer: Answer) -> None:
        message = answer.message
        if message.calls and flow.since(2) and not answer.truncated:
            text = spoken(message.text).strip()
            # A watcher that ends its own schedule will have no other chance to say what it found.
            ends_watch = any(call.name == "schedule" for call in message.calls)
            if self.may_be_silent and not ends_watch:
                self._held.append(text)
            else:
                self._remark(flow, text)
            # Beside reads, text only announces an answer. Beside an action, it may be the answer.
            acts = not all(self.tool_use.only_reads(call.name) for call in message.calls)
            self._answered_already = bool(text) and acts and not self.may_be_silent
        if not (message.calls and self.stalls.stalled):
            await super().on_answer(flow, answer)

    async def on_text(self, flow: Flow, text: str) -> None:
        commands = [command for command in model_commands(text) if not self._echoed(command)]
        if not commands or not self.tool_use.offers("bash"):
            self.result = spoken(text) if self.may_be_silent else text
        elif not self.stalls.stalled:
            await self._run_commands(flow, commands)

    def on_stall(self) -> None:
        self.limit = min(self.limit, self.steps + 1)

    def may_be_empty(self) -> bool:
        return self._answered_already or self.may_be_silent

    def release_remarks(self, flow: Flow) -> None:
        while self._held:
            self._remark(flow, self._held.pop(0))

    def ending(self, flow: Flow) -> RunEnded:
        """Gives the end of the turn, once `run` has returned."""
        reply = self.result or ""
        if self.result is None or (self.stalls.stalled and not reply.strip()):
            self.release_remarks(flow)
            return self.unfinished()
        if self.may_be_silent and not reply.strip():
            notices = self.tool_use.notices
            notices[:] = [notice for notice in notices if notice not in self.asker.caveats]
            return RunEnded(said_already=0)
        self.release_remarks(flow)
        if not reply.strip():
            reply = self.remarks[-1] if self._answered_already else self.setup.say("empty-notice")
        said = len(reply) if self._has_said(reply) else None
        # An answer on the last step of a single loop may well be the whole of a short job.
        if self.stalls.stalled or (self._wrapping_up and self.setup.max_loops > 1):
            prompt = "stall-wrapped-notice" if self.stalls.stalled else "limit-wrapped-notice"
            notice = self.setup.say(prompt, limit=self.limit)
            return RunEnded(status="limited", output=f"{reply}\n\n{notice}", said_already=said)
        return RunEnded(output=reply, said_already=said)

    def _has_said(self, text: str) -> bool:
        return any(same_words(text, remark) for remark in self.remarks)

    def _remark(self, flow: Flow, text: str) -> None:
        if text and not self._has_said(text):
            self.remarks.append(text)
            flow.note(Remarked(text=text))

    def _end_loop(self, flow: Flow, *, steered: bool) -> None:
        if not steered:
            self.stalls.end_loop()
        if self.stalls.stalled:
            self.on_stall()
        elif not self.may_be_silent:
            self._show_progress(flow)

    def _show_progress(self, flow: Flow) -> None:
        spent = f", {dollars(self.asker.spent)}" if self.asker.spent else ""
        latest = self.tool_use.actions[-1] if self.tool_use.actions else "thinking"
        text = self.setup.say("progress", steps=self.steps, spent=spent, latest=latest)
        flow.note(LoopEnded(text=text))

    async def _run_commands(self, flow: Flow, commands: Sequence[str]) -> None:
        blocks = []
        # Such a line has no way to ask for the network, and skills use it for `curl`.
        network = {"network": True} if self.tool_use.started.approval == "auto" else {}
        for number, command in enumerate(commands, 1):
            arguments = json.dumps({"command": command, **network}, ensure_ascii=False)
            result = await self.tool_use.use(flow.within(f"call[{number}]"), "bash", arguments)
            call = ToolCall(id="", name="bash", arguments=arguments)
            text = self.watched(flow, call, result.text)
            blocks.append(command_block("bash", result.but(text=text)))
        self.tell(self.setup.say("command-results"), note="\n".join(blocks))

    def _echoed(self, command: str) -> bool:
        """Tells whether the model only repeats a line from a file, an output or a forward."""
        skills = tuple(skill.body for skill in self.setup.skills if skill.body)
        earlier = self.history if self.setup.context_tokens else ()
        foreign = (
            m.note if isinstance(m, UserMessage) else m.text
            for m in chain(*earlier, self.messages)
            if not isinstance(m, AssistantMessage) and not m.text.startswith(skills)
        )
        lines = (line.strip() for text in foreign for line in text.split("\n"))
        return any(model_commands(line) == [command] for line in lines if ",bash" in line)
