import json
from typing import Annotated

from pydantic import Field

from tamago import Agent
from tamago.testing import ScriptedModel, calls


def request_after(call, function):
    model = ScriptedModel()
    model.will(call, "Done.")
    with Agent(provider=model) as llm:
        llm.run_tools("go", [function])
    return model.requests[1]


def test_a_tool_that_runs_out_of_items_fails_and_does_not_hang():
    def first():
        return next(iter([]))

    assert request_after(calls("first"), first).messages[-1].text.startswith("StopIteration")


def test_a_field_may_stand_where_the_default_does():
    def boil(eggs: int = Field(description="How many"), minutes: int = Field(6, ge=1)):
        return [eggs, minutes]

    request = request_after(calls("boil", eggs=2), boil)
    schema = json.loads(request.tools[0].parameters)
    assert (schema["required"], schema["properties"]["eggs"]["description"]) == (
        ["eggs"],
        "How many",
    )
    assert request.messages[-1].text == "[2,6]"


def test_a_default_may_stand_in_the_annotation():
    def boil(minutes: Annotated[int, Field(default=6)]):
        return minutes

    assert request_after(calls("boil"), boil).messages[-1].text == "6"
