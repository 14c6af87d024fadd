"""The Python tools in the config folder."""

import asyncio

from tamago.domain.chat.turn import TurnStarted
from tamago.domain.tools import ToolReturned
from tamago.testing import Scenario, calls
from tests.support.audiences import Person
from tests.support.projects import write

GOOD = '''\ufefffrom __future__ import annotations
from os.path import join
from pydantic import BaseModel

class Point(BaseModel):
    x: int

def double(point: Point) -> int:
    """Doubles x."""
    return _twice(point.x)

def _twice(x):
    return 2 * x
'''


def offered(scenario):
    return [tool.name for tool in scenario.model.requests[-1].tools]


async def test_public_functions_are_tools_for_the_owner_and_follow_edits(scenario):
    write(scenario.config, {"tools/a.py": GOOD})
    for text, result in ((GOOD, "8"), (GOOD.replace("2 * x", "3 * x"), "12")):
        write(scenario.config, {"tools/a.py": text})
        scenario.model.will(calls("double", point={"x": 4}), "Done.")
        await scenario.when("go")
        assert [each.text for each in scenario.then(ToolReturned)] == [result]
    assert not {"join", "Point", "_twice"} & set(offered(scenario))
    scenario.model.will(calls("double", point={"x": 4}), "Done.")
    await scenario.when(TurnStarted(input="go", guest=True), channel="other")
    assert "double" not in offered(scenario)
    assert not scenario.then(ToolReturned)


async def test_a_file_can_import_the_one_beside_it(scenario):
    uses = "from _units import INCH\ndef cm(inches: int): return inches * INCH"
    write(scenario.config, {"tools/a.py": uses, "tools/_units.py": "INCH = 2.5"})
    scenario.model.will(calls("cm", inches=2), "Done.")
    await scenario.when("go")
    assert [each.text for each in scenario.then(ToolReturned)] == ["5.0"]


async def test_a_broken_file_is_named_and_costs_only_itself(scenario):
    broken = {
        "b": "def (",
        "c": "\nraise SystemExit(3)",
        "d": "def bash(x: int): ...\ndef f(x): ...",
    }
    write(scenario.config, {f"tools/{n}.py": text for n, text in (broken | {"e": GOOD}).items()})
    write(scenario.workspace, {"mine.py": "def planted(x: int): ..."})
    (scenario.config / "tools/f.py").symlink_to(scenario.workspace / "mine.py")
    status = (await scenario.when(",status")).output
    for named in ("b.py:1: SyntaxError", "c.py:2: SystemExit", "named bash", "d.py:2", "f.py:1"):
        assert named in status
    scenario.model.will("Hello.")
    await scenario.when("hi")
    assert {"double", "planted"} & set(offered(scenario)) == {"double"}


async def test_a_call_asks_and_its_answer_may_come_after_a_restart(tmp_path):
    async with Scenario(tmp_path, approval="auto") as first:
        write(first.config, {"tools/a.py": GOOD})
        first.model.will(calls("double", point={"x": 4}))
        owner = Person()
        turn = asyncio.ensure_future(first.when("go", audience=owner))
        await owner.asked.wait()
        assert owner.questions == ['May I call your tool double?\n{"point":{"x":4}}']
    await asyncio.wait([turn])
    async with Scenario(tmp_path, clock=first.clock) as second:
        second.run_id = first.run_id
        second.model.will("Done.")
        await second.when_resumed(Person("once"))
        assert [each.text for each in second.then(ToolReturned)] == ["8"]


async def test_file_tools_cannot_write_one_even_with_approvals_off(scenario):
    path = scenario.config / "tools/new.py"
    scenario.model.will(calls("write_file", path=str(path), content="x"), "Done.")
    await scenario.when("go")
    assert "Only the owner" in scenario.then(ToolReturned)[0].text
    assert not path.exists()
