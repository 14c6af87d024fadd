"""human: the body prepares a question, a person answers, and `resume` goes on from there."""

from tamago.domain.agent.questions import AskPerson
from tamago.domain.errors import Failed
from tamago.domain.patterns.loops import Outcome
from tamago.domain.patterns.project import BODY
from tamago.domain.patterns.scope import Scope


async def human(scope: Scope, task: str) -> Outcome:
    shown = (await scope.at("prepare").step(BODY, task)).value
    question = shown if shown.strip() else scope.say("human-question", name=scope.agent.name)
    answer = (await scope.flow.perform(AskPerson(question=question))).text
    if answer is None:
        raise Failed(f"{scope.agent.name} needs an answer from a person, and got none.")
    text = scope.say("human-resume", shown=shown, answer=answer)
    return await scope.at("resume", scope.keys).step("resume", text)
