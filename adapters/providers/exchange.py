"""One request to a model, asked again in other words for as long as a refusal says how."""

import re
from collections.abc import Callable
from typing import TYPE_CHECKING

from pydantic_core import to_json

from tamago.adapters.providers.endpoints import Endpoint
from tamago.adapters.providers.faults import Refusal
from tamago.adapters.providers.messages import MESSAGES
from tamago.adapters.providers.presets import known_wants
from tamago.adapters.providers.quirks import Quirks
from tamago.adapters.providers.wire import Format, Json, RawResponse, Reader
from tamago.application.edges import collector
from tamago.domain.history.edges import Manner, ModelExchange
from tamago.domain.messages import Answer, Message, Native, Request, ToolSpec, UserMessage

if TYPE_CHECKING:
    from tamago.adapters.providers.connection import Connection

MOST_REWORDINGS = 8
"""Besides one for each tool, since a provider names only the first that it refuses."""

_STALE_THOUGHTS = (
    r"encrypted|signature|thinking|reasoning|extra_content|phase|item with id|duplicate item"
)
_TOOL_NUMBER = r"(?:tools|functions|function_?declarations)[\[./](\d+)"
_BAD_SCHEMA = r"schema|grammar|function.?declaration|(tool|function).{0,40}(parameters|definition)"


class Exchange:
    """Asks one model. `quirks` ends up holding what the refusals taught.

    `stale` holds the hashes of reasoning that a provider no longer accepts. Sealed reasoning turns
    invalid when the account, the tools or the text before it change, and must then stay out of
    every later request too, since later reasoning was sealed without it.
    """

    def __init__(
        self,
        connection: "Connection",
        at: Endpoint,
        format: Format,
        quirks: Quirks,
        stale: set[int],
    ) -> None:
        self.quirks = quirks
        self._connection, self._at, self._format = connection, at, format
        self._stale, self._suspect = stale, set[int]()
        self._asked = False

    async def answer(self, request: Request, on_text: Callable[[str], None]) -> Answer:
        """Asks until the model answers or no change is left. Raises Refusal or ModelError."""
        # As bytes, which take a fraction of the memory while the model thinks.
        body, left = to_json(self._worded(request)), MOST_REWORDINGS + len(request.tools)
        while True:
            reader = self._format.reader(request, on_text)
            try:
                answer = await self._ask(request, body, reader)
            except Refusal as refusal:
                if reader.shown or not left or not await self._learn(refusal, request):
                    raise
                body, left = to_json(self._worded(request)), left - 1
            else:
                self._stale |= self._suspect
                notices = self.quirks.notices(request)
                return answer.but(notices=notices) if notices else answer

    async def _ask(self, request: Request, body: bytes, reader: Reader) -> Answer:
        """Posts one body, and notices the exchange however it ends."""
        heard, path, first = RawResponse(), self._format.path, not self._asked
        self._asked = True
        try:
            return await self._connection.ask(self._at, path, body, reader, heard)
        finally:
            if (noticed := collector()) is not None:
                edge = ModelExchange.of(path, body, heard.chunks, heard.status)
                manner = self._manner(request) if first else None
                noticed.append(edge.but(headers=heard.headers, manner=manner))

    def _manner(self, request: Request) -> Manner:
        quirks, messages = self.quirks, request.conversation if self._stale else ()
        return Manner(
            arguments=self._format.arguments,
            wants=tuple(sorted(quirks.wants - known_wants(self._at.provider, self._at.model))),
            swaps=to_json(list(quirks.swaps.items())).decode(),
            refused=quirks.left_out(request),
            stale=tuple(n for n, each in enumerate(messages) if self._is_stale(_native(each))),
        )

    def _worded(self, request: Request) -> Json:
        request = self.quirks.with_offered_tools(request)
        if self._stale or self._suspect:
            history, messages = (
                tuple(m.but(native=None) if self._is_stale(_native(m)) else m for m in part)
                for part in (request.history, request.messages)
            )
            request = request.but(history=history, messages=messages)
        return self.quirks.applied(self._format.body(request, self._at.model, self.quirks.wants))

    def _is_stale(self, native: Native | None) -> bool:
        return bool(native) and (hash(native) in self._stale or hash(native) in self._suspect)

    async def _learn(self, refusal: Refusal, request: Request) -> bool:
        """Makes one change that the refusal calls for. False if there is none left to make."""
        refused = self._worded(request)
        tools = self.quirks.with_offered_tools(request).tools
        about_request = refusal.status in (200, 400, 422, 500) and not refusal.overflow
        named = _named_tools(refusal, tools) if about_request else []
        if not named:
            self.quirks = self.quirks.after(refusal, refused, needs_limit=self._format is MESSAGES)
            if self._worded(request) != refused:
                return True
            if refusal.status < 429 and refusal.says(_STALE_THOUGHTS):
                self._suspect |= {hash(n) for n in map(_native, request.conversation) if n}
                if self._worded(request) != refused:
                    return True
        if not (named or (tools and about_request and refusal.says(_BAD_SCHEMA))):
            return False
        self.quirks = self.quirks.without(*(named or await self._culprits(request, tools)))
        return self._worded(request) != refused

    async def _culprits(self, request: Request, tools: tuple[ToolSpec, ...]) -> list[ToolSpec]:
        """Finds by halving which tools a server refuses without naming them."""
        if not await self._refuses(request, tools) or await self._refuses(request, (_HARMLESS,)):
            return []
        culprits, groups = list[ToolSpec](), [tools]
        while groups:
            group = groups.pop()
            if len(group) == 1:
                culprits += group
            else:
                halves = (group[: len(group) // 2], group[len(group) // 2 :])
                groups += [half for half in halves if await self._refuses(request, half)]
        return culprits

    async def _refuses(self, request: Request, tools: tuple[ToolSpec, ...]) -> bool:
        """Tells whether these tools are refused in a request that holds nothing else."""
        model = request.model.but(max_tokens=16)
        probe = Request(model=model, tools=tools, messages=(UserMessage(text="Say OK."),))
        body, reader = to_json(self._worded(probe)), self._format.reader(probe, lambda piece: None)
        try:
            await self._ask(probe, body, reader)
        except Refusal as refusal:
            return refusal.says(_BAD_SCHEMA)
        return False


_HARMLESS = ToolSpec(name="wait", description="Waits.")


def _native(message: Message) -> Native | None:
    return message.native if message.role == "assistant" else None


def _named_tools(refusal: Refusal, tools: tuple[ToolSpec, ...]) -> list[ToolSpec]:
    """Gives the tools whose definitions a refusal blames, by name or by position."""
    text = f"{refusal.parameter} {refusal.text}"
    if refusal.says(_BAD_SCHEMA):
        names = re.findall(r"""(?:function|tool)[ :\\]+['"`]?([\w-]+)""", text)
        if named := [tool for tool in tools if tool.name.lower() in names]:
            return named
    # Gemini writes tools[0].function_declarations[7], where only the second number is a tool's.
    numbers = re.findall(rf"{_TOOL_NUMBER}(?!\d|\]\.function_?decl)", text)
    return [tools[int(number)] for number in numbers if int(number) < len(tools)]
