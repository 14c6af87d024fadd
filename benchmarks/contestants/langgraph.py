"""A graph that keeps ten turns and saves one SQLite checkpoint a turn."""

from contextlib import asynccontextmanager
from pathlib import Path

from langchain_core.messages import RemoveMessage
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition


def read_file(path: str) -> str:
    """Read a file."""
    return Path(path).read_text()


@asynccontextmanager
async def conversation(url, data):
    model = ChatOpenAI(model="bench", base_url=url, api_key="none").bind_tools([read_file])

    def ask(state):
        dropped = [RemoveMessage(message.id) for message in state["messages"][:-41]]
        return {"messages": [*dropped, model.invoke(state["messages"])]}

    builder = StateGraph(MessagesState).add_node(ask).add_node("tools", ToolNode([read_file]))
    builder.add_edge(START, "ask").add_conditional_edges("ask", tools_condition)
    with SqliteSaver.from_conn_string(str(data / "checkpoints.db")) as saver:
        graph = builder.add_edge("tools", "ask").compile(saver)

        async def turn(text):
            thread = {"configurable": {"thread_id": "bench"}}
            state = graph.invoke({"messages": [("user", text)]}, thread, durability="exit")
            return state["messages"][-1].content

        yield turn
