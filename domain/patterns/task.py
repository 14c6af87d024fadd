"""The table of patterns, and the workflow that gives a task to an agent."""

from tamago.domain.engine.events import RunEnded, RunStarted
from tamago.domain.engine.flow import Flow
from tamago.domain.errors import Failed
from tamago.domain.patterns.best_of_n import best_of_n
from tamago.domain.patterns.chain_of_verification import chain_of_verification
from tamago.domain.patterns.constitutional import constitutional
from tamago.domain.patterns.critic import critic
from tamago.domain.patterns.debate import debate
from tamago.domain.patterns.events import TaskStarted
from tamago.domain.patterns.fsm import fsm
from tamago.domain.patterns.human import human
from tamago.domain.patterns.loops import Keys, Outcome
from tamago.domain.patterns.parallel import parallel
from tamago.domain.patterns.plan_execute import plan_execute
from tamago.domain.patterns.project import ReadProject
from tamago.domain.patterns.reflexion import reflexion
from tamago.domain.patterns.scatter import scatter
from tamago.domain.patterns.scope import Scope, Workflow
from tamago.domain.patterns.single import single

PATTERNS: dict[str, Workflow] = {
    "oneshot": single,
    "react": single,
    "fsm": fsm,
    "parallel": parallel,
    "scatter": scatter,
    "critic": critic,
    "reflexion": reflexion,
    "constitutional": constitutional,
    "chain-of-verification": chain_of_verification,
    "plan-execute": plan_execute,
    "debate": debate,
    "best-of-n": best_of_n,
    "human": human,
}


async def task(flow: Flow, started: TaskStarted) -> RunEnded:
    notices: list[str] = []
    try:
        outcome = await delegate(flow, started, started.agent, started.input, notices)
        ended = RunEnded(output=outcome.value, key=outcome.key)
    except Failed as error:
        ended = RunEnded(status="failed", output=str(error))
    return ended.but(output="\n\n".join([ended.output, *notices]))


async def delegate(
    flow: Flow, started: RunStarted, name: str, text: str, notices: list[str]
) -> Outcome:
    """Reads the agent's project and runs it. What the user must hear is added to `notices`."""
    project = (await flow.perform(ReadProject(agent=name))).project
    entry = project.agent(project.entry)
    assert entry
    scope = Scope(flow.within(entry.name), entry, project, started, PATTERNS, set(), Keys())
    try:
        return await scope.run(entry.name, text)
    finally:
        # Sorted, since branches add theirs in whatever order they finish.
        notices += sorted(scope.notices)
