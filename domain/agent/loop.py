"""The model loop that chat turns, SDK calls and agents share."""

from collections.abc import Iterable

from tamago.domain.agent.messages import (
    Answer,
    AssistantMessage,
    Message,
    Request,
    ToolCall,
    ToolMessage,
    UserMessage,
)
from tamago.domain.agent.model import Asker
from tamago.domain.agent.tool_use import ToolUse, parse_arguments
from tamago.domain.engine.events import RunEnded
from tamago.domain.engine.flow import Flow


class Loop:
    """Asks the model and runs its calls until it is done. Subclasses override the three hooks."""

    def __init__(
        self,
        tool_use: ToolUse,
        *,
        system: str,
        messages: Iterable[Message],
        history: tuple[Message, ...] = (),
    ) -> None:
        self.tool_use = tool_use
        self.setup = tool_use.setup
        self.messages = list(messages)
        self.result: str | None = None
        """Setting it ends the loop."""
        self._asker = Asker(tool_use.setup, tool_use.notices)
        self._request = Request(model=tool_use.setup.model, system=system).but(history=history)

    async def run(self, flow: Flow) -> str | None:
        """The result, or None if the iterations ran out first."""
        for iteration in range(self.setup.max_iterations):
            if iteration:
                await self.between_steps(flow)
            request = self._request.but(tools=self.tool_use.tools, messages=tuple(self.messages))
            answer = await self._asker.ask(flow, request)
            await self._act_on(flow.after("model"), answer)
            if self.result is not None:
                break
        return self.result

    async def between_steps(self, flow: Flow) -> None:
        """Called before every model call but the first."""

    async def on_call(self, flow: Flow, call: ToolCall) -> str:
        """The text that answers a tool call."""
        return (await self.tool_use.use(flow, call.name, call.arguments)).text

    async def on_text(self, flow: Flow, text: str) -> None:
        """Called for a whole answer without calls. Set `result`, or `tell` the model more."""
        self.result = text

    def tell(self, text: str, note: str = "") -> None:
        self.messages.append(UserMessage(text=text, note=note))

    def out_of_iterations(self) -> RunEnded:
        output = self.setup.say(
            "limit-notice", limit=self.setup.max_iterations, actions=self.tool_use.done
        )
        return RunEnded(status="limited", output=output)

    async def _act_on(self, flow: Flow, answer: Answer) -> None:
        message = answer.message
        if answer.truncated and message.text.strip() and not message.calls:
            self.tool_use.notices.append(self.setup.say("cut-off-notice"))
            self.result = message.text
        elif answer.truncated:
            # Arguments may be cut short, so nothing runs and no call is left without a result.
            self.tell(self.setup.say("cut-off"))
        elif message.calls:
            self.messages.append(_sendable(message))
            for number, call in enumerate(message.calls, 1):
                text = await self.on_call(flow.within(f"call[{number}]"), call)
                self.messages.append(ToolMessage(call_id=call.id, text=text or "(no output)"))
                if self.result is not None:
                    return
        else:
            if message.text.strip():
                self.messages.append(message)
            await self.on_text(flow, message.text)


def _sendable(message: AssistantMessage) -> AssistantMessage:
    """Servers refuse a conversation that holds broken arguments. The result quotes them."""
    calls = tuple(
        call.but(arguments="{}") if parse_arguments(call.arguments) is None else call
        for call in message.calls
    )
    return message if calls == message.calls else message.but(calls=calls)
