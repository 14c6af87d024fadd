"""The model loop that chat turns, SDK calls and agents share."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby

from tamago.domain.agent.context import Transcript, cleared, size_of
from tamago.domain.agent.model import Asker, ModelError
from tamago.domain.agent.shrinking import room, tokens
from tamago.domain.agent.stalls import Stalls
from tamago.domain.agent.stubs import REOPEN, ContextCleared, holds_stub
from tamago.domain.agent.tool_use import ToolUse, parse_arguments
from tamago.domain.engine.events import RunEnded
from tamago.domain.engine.flow import Flow
from tamago.domain.messages import (
    Answer,
    AssistantMessage,
    Message,
    Request,
    ToolCall,
    ToolMessage,
    UserMessage,
)
from tamago.domain.tools import ToolReturned


class Loop:
    """Asks the model and runs its calls until it is done. Subclasses override the hooks.

    `history` holds the earlier turns, and `messages` what this run has added so far.
    """

    def __init__(
        self,
        tool_use: ToolUse,
        *,
        system: str,
        messages: Iterable[Message],
        history: Sequence[Transcript] = (),
    ) -> None:
        self.tool_use = tool_use
        self.setup = tool_use.setup
        self.system = system
        self.history = list(history)
        self.preface: Transcript = ()
        """What goes before the history, and is never cleared."""
        self.messages = list(messages)
        self.result: str | None = None
        """Setting it ends the loop."""
        self.steps, self.limit = 0, self.setup.max_iterations
        """The model calls made so far, and the most that may be."""
        self.stalls = Stalls()
        self.asker = Asker(tool_use.setup, tool_use.notices, patient=tool_use.started.patient)
        self.history_tokens = 0
        """An estimate for `history`. It is worked out if nobody has set it."""
        self._counted = self._tokens = 0
        """How many of `messages` have been counted, and their tokens."""

    @property
    def request(self) -> Request:
        """What the model would be asked now."""
        return Request(model=self.setup.model, system=self.system).but(
            tools=self.tool_use.tools,
            history=tuple(chain(self.preface, *self.history)),
            messages=tuple(self.messages),
        )

    async def run(self, flow: Flow) -> str | None:
        """Gives the result, or None if the steps ran out or the model stalled first."""
        self.steps = 0
        if self.setup.context_tokens and not self.tool_use.offers(REOPEN.name):
            earlier = chain.from_iterable(self.history)
            if any(holds_stub(message, self.setup) for message in earlier):
                self.tool_use.unlock([REOPEN])
        while self.result is None and self.steps < self.limit:
            if self.steps:
                await self.between_steps(flow)
            self._keep_within_budget(flow)
            answer = await self._ask(flow)
            self.steps += 1
            self.stalls.answered()
            await self.on_answer(flow.after("model"), answer)
            if self.stalls.stalled:
                self.on_stall()
        return self.result

    async def between_steps(self, flow: Flow) -> None:
        """Is called before every model call but the first."""

    async def on_answer(self, flow: Flow, answer: Answer) -> None:
        """Acts on an answer: runs its calls, or takes its text."""
        message = answer.message
        if answer.truncated and message.text.strip() and not message.calls:
            self.tool_use.notices.append(self.setup.say("cut-off-notice"))
            self.result = message.text
        elif answer.truncated:
            # Arguments may be cut short, so nothing runs and no call is left without a result.
            self.tell(self.setup.say("cut-off"))
        elif message.calls:
            self.messages.append(_sendable(message))
            await self._run_calls(flow, message.calls)
        else:
            if message.text.strip():
                self.messages.append(message)
            await self.on_text(flow, message.text)

    async def on_call(self, flow: Flow, call: ToolCall) -> ToolReturned:
        """Gives the result of a tool call."""
        return await self.tool_use.use(flow, call.name, call.arguments)

    async def on_text(self, flow: Flow, text: str) -> None:
        """Is called for a whole answer without calls. Set `result`, or `tell` the model more."""
        self.result = text

    def on_stall(self) -> None:
        """Is called after each step once the model has stalled."""
        self.limit = self.steps

    def may_be_empty(self) -> bool:
        """Tells whether an empty reply would do now, so that the model is not asked again."""
        return False

    def tell(self, text: str, note: str = "") -> None:
        self.messages.append(UserMessage(text=text, note=note))

    def drop_refused_step(self) -> None:
        """Goes back to the last request that the provider took, after it has refused the next."""
        answers = [n for n, each in enumerate(self.messages) if isinstance(each, AssistantMessage)]
        del self.messages[answers[-1] if answers else len(self.messages) :]

    def unfinished(self) -> RunEnded:
        """Gives the end of a run whose loop had no result."""
        prompt = "stall-notice" if self.stalls.stalled else "limit-notice"
        loops = self.limit > self.setup.max_iterations
        setting = "TAMAGO_MAX_LOOPS" if loops else "TAMAGO_MAX_LOOP_ITERATIONS"
        actions = self.tool_use.done
        output = self.setup.say(prompt, limit=self.limit, setting=setting, actions=actions)
        return RunEnded(status="limited", output=output)

    async def _ask(self, flow: Flow) -> Answer:
        try:
            return await self.asker.ask(flow, self.request, may_be_empty=self.may_be_empty())
        except ModelError as error:
            # A result that one model took and another refuses must not fail every later turn.
            if error.fault != "rejected" or (words := _words_of(self.history)) == self.history:
                raise
        self.history, self.history_tokens = words, 0
        self.tool_use.notices.append(self.setup.say("results-refused-notice"))
        return await self._ask(flow)

    def _keep_within_budget(self, flow: Flow) -> None:
        if not (budget := self.setup.context_tokens):
            return
        if window := self.asker.window:
            budget = min(budget, room(window, self.setup.model))
        self.history_tokens = self.history_tokens or sum(map(size_of, self.history))
        self._tokens += size_of(self.messages[self._counted :])
        self._counted = len(self.messages)
        fixed = Request(model=self.setup.model, system=self.system).but(
            tools=self.tool_use.tools, history=self.preface
        )
        if self.history_tokens + self._tokens <= (free := budget - tokens(fixed)):
            return
        turns = [*self.history, tuple(self.messages)]
        batch = cleared(turns, free, self.setup)
        if batch.turns != turns:
            *self.history, own = batch.turns
            self.messages = list(own)
            self.history_tokens = self._counted = self._tokens = 0
            flow.note(ContextCleared(originals=batch.originals, guest=self.tool_use.started.guest))
            if batch.originals:
                self.tool_use.unlock([REOPEN])

    async def _run_calls(self, flow: Flow, calls: Sequence[ToolCall]) -> None:
        for group in self._groups(flow, calls):
            if len(group) == 1:
                results = [await self.on_call(flow.within(at), call) for at, call in group.items()]
            else:
                results = await self.tool_use.use_at_once(flow, group)
            for call, result in zip(group.values(), results, strict=True):
                text = self.watched(flow, call, result.text or "(no output)")
                self.messages.append(ToolMessage(call_id=call.id, text=text, images=result.images))
            if self.result is not None:
                return

    def watched(self, flow: Flow, call: ToolCall, result: str) -> str:
        """Gives a call's result, with a warning if the model is repeating itself."""
        reads = self.tool_use.only_reads(call.name)
        if flow.since(2) and self.stalls.see(call, result, only_reads=reads):
            return f"{result}\n\n{self.setup.say('repeat-warning')}"
        return result

    def _groups(self, flow: Flow, calls: Sequence[ToolCall]) -> Iterator[dict[str, ToolCall]]:
        """Yields the calls by their places: neighbouring reads together, and any other alone."""
        placed = [(f"call[{number}]", call) for number, call in enumerate(calls, 1)]
        for together, group in groupby(placed, lambda each: self.tool_use.overlaps(each[1].name)):
            if together and flow.since(2):
                yield dict(group)
            else:
                yield from (dict([each]) for each in group)


def _sendable(message: AssistantMessage) -> AssistantMessage:
    """Empties broken arguments, for which servers refuse a conversation. The result quotes them."""
    calls = tuple(
        call.but(arguments="{}") if parse_arguments(call.arguments) is None else call
        for call in message.calls
    )
    return message if calls == message.calls else message.but(calls=calls)


def _words_of(turns: Sequence[Transcript]) -> list[Transcript]:
    """Gives turns without their calls and results."""

    def spoken(message: Message) -> bool:
        calls = isinstance(message, AssistantMessage) and message.calls
        return not (calls or isinstance(message, ToolMessage))

    return [tuple(filter(spoken, turn)) for turn in turns]
