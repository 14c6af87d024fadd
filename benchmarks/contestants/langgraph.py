"""A graph that saves one SQLite checkpoint a turn.

It keeps `ten-turns` or `twenty-turns`, or else is LangChain's agent, at its `defaults` or with
summaries.
"""

from contextlib import asynccontextmanager
from pathlib import Path

from langchain_core.messages import RemoveMessage
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

from benchmarks.workload import WINDOWS


def read_file(path: str) -> str:
    """Read a file."""
    return Path(path).read_text()


SUMMARIES = {
    "task-summaries": {"trigger": ("tokens", 40_000), "keep": ("messages", 10)},
    "chat-summaries": {"trigger": ("messages", 32 * 4), "keep": ("messages", 13 * 4)},
}
"""As in Tamago, five results stay, or 13 to 32 turns. The budget suits results of 8 kB."""


def agent(model, saver, setting):
    from langchain.agents import create_agent
    from langchain.agents.middleware import SummarizationMiddleware

    limits = SUMMARIES.get(setting)
    middleware = [SummarizationMiddleware(model, **limits)] if limits else []
    return create_agent(model, [read_file], middleware=middleware, checkpointer=saver)


def latest_turns(model, saver, turns):
    model = model.bind_tools([read_file])

    def ask(state):
        dropped = [RemoveMessage(message.id) for message in state["messages"][: -4 * turns - 1]]
        return {"messages": [*dropped, model.invoke(state["messages"])]}

    builder = StateGraph(MessagesState).add_node(ask).add_node("tools", ToolNode([read_file]))
    builder.add_edge(START, "ask").add_conditional_edges("ask", tools_condition)
    return builder.add_edge("tools", "ask").compile(saver)


@asynccontextmanager
async def conversation(url, data, setting="ten-turns"):
    model = ChatOpenAI(model="gpt-6.2-sol", base_url=url, api_key="none", use_responses_api=False)
    with SqliteSaver.from_conn_string(str(data / "checkpoints.db")) as saver:
        turns = WINDOWS.get(setting)
        graph = latest_turns(model, saver, turns) if turns else agent(model, saver, setting)

        async def turn(text):
            thread = {"configurable": {"thread_id": "bench"}, "recursion_limit": 10_000}
            state = graph.invoke({"messages": [("user", text)]}, thread, durability="exit")
            return state["messages"][-1].content

        yield turn
