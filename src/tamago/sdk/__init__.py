"""The SDK. Import these names from `tamago`."""

from tamago.application.ports import Provider as Provider
from tamago.domain.agent.model import ModelError as ModelError
from tamago.domain.errors import TamagoError as TamagoError
from tamago.domain.errors import UsageError as UsageError
from tamago.domain.memory.records import MemoryRecord as MemoryRecord
from tamago.domain.messages import Answer as Answer
from tamago.domain.messages import AssistantMessage as AssistantMessage
from tamago.domain.messages import Request as Request
from tamago.domain.messages import ToolCall as ToolCall
from tamago.domain.messages import Usage as Usage
from tamago.sdk.arguments import builtin_tools as builtin_tools
from tamago.sdk.async_agent import AsyncAgent as AsyncAgent
from tamago.sdk.results import Call as Call
from tamago.sdk.results import Result as Result
from tamago.sdk.results import RunFailed as RunFailed
from tamago.sdk.sync_agent import Agent as Agent
