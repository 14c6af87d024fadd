"""The SDK. Import these names from `tamago`."""

from tamago.application.ports import Provider
from tamago.domain.agent.messages import Answer, AssistantMessage, Request, ToolCall, Usage
from tamago.domain.agent.model import ModelError
from tamago.domain.errors import TamagoError, UsageError
from tamago.domain.memory.records import MemoryRecord
from tamago.sdk.arguments import builtin_tools
from tamago.sdk.async_agent import AsyncAgent
from tamago.sdk.results import Call, Result, RunFailed
from tamago.sdk.sync_agent import Agent

__all__ = [
    "Agent",
    "Answer",
    "AssistantMessage",
    "AsyncAgent",
    "Call",
    "MemoryRecord",
    "ModelError",
    "Provider",
    "Request",
    "Result",
    "RunFailed",
    "TamagoError",
    "ToolCall",
    "Usage",
    "UsageError",
    "builtin_tools",
]
