"""What a tool is, and one made from a typed function."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Generic, Protocol, TypeVar, runtime_checkable

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core.core_schema import WithDefaultSchema

from tamago.application.engine.run import Origin, Run
from tamago.domain.errors import Failed, faults_in
from tamago.domain.messages import ToolSpec
from tamago.domain.tools import Risk, ToolReturned


class Tool(Protocol):
    """Something that a model can call. It raises Failed for an error that the model should read."""

    @property
    def spec(self) -> ToolSpec: ...

    def risk(self, arguments: str, run: Run) -> Risk | None:
        """Says what kind of act this call is, if it is one that can need the owner's yes."""

    async def call(self, arguments: str, run: Run) -> ToolReturned: ...


@runtime_checkable
class PreviewingTool(Protocol):
    """A tool that can show the owner more of a call than its risk does."""

    async def preview(self, arguments: str, run: Run) -> str:
        """Says what the call would do, as a diff does. It changes nothing."""


@runtime_checkable
class LastingTool(Protocol):
    """A tool whose calls outlive this process. A call is known by its run and its address."""

    async def begin(self, arguments: str, run: Run, address: str) -> ToolReturned:
        """Makes the call. The toolbox uses this in place of `call`."""

    async def collect(self, arguments: str, run: Run, address: str) -> ToolReturned:
        """Waits for a call that an earlier process began, or ends it if the run is stopped.

        Raises OutcomeUnknown if no trace of it is left, and Stopped if it had to be ended.
        Raises NeverBegan if it has proof of that, and the call is then made as usual.
        """


class Parameters(BaseModel):
    """The base of a tool's parameters."""

    model_config = ConfigDict(defer_build=True)


A = TypeVar("A", bound=BaseModel)


class _ShortSchema(GenerateJsonSchema):
    """Leaves out titles and null defaults, which tell a model nothing."""

    def default_schema(self, schema: WithDefaultSchema) -> JsonSchemaValue:
        described = super().default_schema(schema)
        return {key: each for key, each in described.items() if (key, each) != ("default", None)}

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


@lru_cache(maxsize=256)
def tool_spec(name: str, description: str, parameters: type[BaseModel]) -> ToolSpec:
    schema = parameters.model_json_schema(schema_generator=_ShortSchema)
    # Every byte of a schema is sent with every request.
    bare = {key: value for key, value in schema.items() if key not in ("title", "description")}
    text = json.dumps(bare, separators=(",", ":"))
    return ToolSpec(name=name, description=description, parameters=text)


def parsed_arguments(tool: str, parameters: type[A], arguments: str) -> A:
    """Validates a call's arguments. Raises Failed, with what the model must mend."""
    try:
        return parameters.model_validate_json(arguments)
    except ValidationError as error:
        raise Failed(f"Invalid arguments for {tool}. {faults_in(error)}") from None


@dataclass(frozen=True)
class TypedTool(Generic[A]):
    """A tool that parses its arguments for `use`. `assess` gives its risk, `show` its preview."""

    name: str
    description: str
    parameters: type[A]
    use: Callable[[A, Run], Awaitable[str | ToolReturned]]
    assess: Callable[[A, Run], Risk | None] | None = None
    repeatable: bool = False
    show: Callable[[A, Run], Awaitable[str]] | None = None

    @cached_property
    def spec(self) -> ToolSpec:
        spec = tool_spec(self.name, self.description, self.parameters)
        return spec.but(repeatable=self.repeatable)

    def risk(self, arguments: str, run: Run) -> Risk | None:
        return self.assess(self._parse(arguments), run) if self.assess else None

    async def preview(self, arguments: str, run: Run) -> str:
        return await self.show(self._parse(arguments), run) if self.show else ""

    async def call(self, arguments: str, run: Run) -> ToolReturned:
        result = await self.use(self._parse(arguments), run)
        return ToolReturned(text=result) if isinstance(result, str) else result

    def _parse(self, arguments: str) -> A:
        return parsed_arguments(self.name, self.parameters, arguments)


Offer = Callable[[Origin], bool]
"""Whether a chat turn with this origin is shown a tool."""


def to_owners(origin: Origin) -> bool:
    return not origin.started.guest


def to_everyone(origin: Origin) -> bool:
    return True


def to_nobody(origin: Origin) -> bool:
    """Offers a tool to no chat. It is for tools that only a project's skills or the SDK name."""
    return False
