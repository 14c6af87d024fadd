"""Has a scripted model call one tool."""

from tamago.domain.tools import ToolReturned
from tamago.testing import calls


async def use(scenario, tool, **arguments):
    scenario.model.will(calls(tool, **arguments), "Done.")
    await scenario.when("go")
    return scenario.then(ToolReturned)[0]
