"""`eval`: takes past turns anew with a live model, and compares the results with the record."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from tamago.application.budget import Budget
from tamago.application.engine.run import Performer, Run
from tamago.application.engine.store import Store
from tamago.domain.agent.model import AskModel, ModelAnswered, ModelFailed
from tamago.domain.agent.spending import EvaluationBilled, Spending
from tamago.domain.engine.events import Entry, Event
from tamago.domain.engine.run_state import RunState
from tamago.domain.errors import TamagoError
from tamago.domain.history.evaluations import (
    EVALUATIONS,
    Attempt,
    Call,
    TurnEvaluated,
    attempt_of,
    runs_shown,
    sum_of,
)
from tamago.domain.history.expectations import Expectation, checked
from tamago.domain.history.judging import judged, question
from tamago.domain.messages import ModelChoice, Usage

JUDGEMENT = Usage(input=1500, output=150)
"""What one answer of the judge is taken to use, for the estimate."""

LASTING_FAULTS = ("budget", "denied", "unavailable")
"""The faults that every further turn would meet too."""


@dataclass(frozen=True)
class Plan:
    """What to try. Without a `model`, each turn has the one that it had."""

    model: str | None = None
    current: bool = False
    judge: str | None = None
    repeat: int = 1
    expectations: Sequence[Expectation] = ()

    @property
    def title(self) -> str:
        parts = [
            self.model or "the recorded models",
            "today's files" if self.current else "",
            f"{self.repeat} repeats" if self.repeat > 1 else "",
            f"judged by {self.judge}" if self.judge else "",
        ]
        return ", ".join(filter(None, parts))


class Trial(NamedTuple):
    """A turn that was taken anew in a scratch world."""

    run: Run
    unrecorded: Sequence[Call]
    notices: Sequence[str]


TakeAnew = Callable[[Sequence[Entry], Performer[AskModel]], Awaitable[Trial]]
"""Takes a recorded turn in a scratch world, whose model calls go to the performer."""


class Interrupted(TamagoError):
    """No model can be asked, so the evaluation cannot go on."""


@dataclass
class Evaluation:
    """One `eval`. `store` is the real one, and gets only the spend and the results."""

    id: str
    plan: Plan
    store: Store
    budget: Budget
    ask_model: Performer[AskModel]
    take_anew: TakeAnew
    judge_prompt: str
    redacted: Callable[[Event], Event]
    spent: Spending = field(default_factory=Spending)
    _waited: float = 0
    """The seconds that models have taken so far."""
    _judgements: int = 0

    async def likely_cost(self, entries: Sequence[Entry]) -> float | None:
        """Prices a turn's recorded tokens. None are taken as cached, since the caches are cold."""
        uses = [
            (self.plan.model or event.model, event.answer.usage.but(cached=0, cache_written=0))
            for event in (entry.event for entry in entries)
            if isinstance(event, ModelAnswered)
        ]
        uses += [(self.plan.judge, JUDGEMENT)] if self.plan.judge else []
        prices = [await self.budget.price(ModelChoice(name=name), used) for name, used in uses]
        return sum_of([0 if local else cost for cost, local in prices] * self.plan.repeat)

    async def turn(self, entries: Sequence[Entry]) -> TurnEvaluated:
        """Evaluates a turn and records the result. Raises Interrupted."""
        first, started = entries[0], RunState.of(entries).started
        assert started
        expected = [e for e in self.plan.expectations if e.concerns(first.stream, started.input)]
        recorded = checked(attempt_of(entries), expected)
        attempts, notices, shown = [], list[str](), runs_shown(entries)
        for _ in range(self.plan.repeat):
            before, trial = self._waited, await self.take_anew(entries, self._metered)
            _require_usable_model(trial.run.entries)
            attempt = checked(attempt_of(trial.run.entries), expected).but(
                seconds=round(self._waited - before, 3), unrecorded=tuple(trial.unrecorded)
            )
            if self.plan.judge and attempt.differences(recorded):
                attempt = await self._judged(self.plan.judge, (entries, recorded), trial, attempt)
            attempts.append(attempt)
            notices += trial.notices
            shown |= runs_shown(trial.run.entries)
        result = TurnEvaluated(
            evaluation=self.id,
            title=self.plan.title,
            record=first.stream,
            ids=tuple(sorted(shown)),
            channel=first.channel,
            input=started.input,
            recorded=recorded,
            attempts=tuple(attempts),
            notices=tuple(dict.fromkeys(notices)),
        )
        # A `forget` in the meantime must not be undone.
        now = await self.store.do(lambda: self.store.log.stream(first.stream))
        if not RunState.of(now).forgotten:
            await self.store.publish(EVALUATIONS, self.redacted(result))
        return result

    async def _judged(
        self, judge: str, recorded: tuple[Sequence[Entry], Attempt], trial: Trial, today: Attempt
    ) -> Attempt:
        # Judges favour one place, so the sides take turns in it.
        runs, swap = [recorded, (trial.run.entries, today)], self._judgements % 2 == 1
        self._judgements += 1
        text = trial.run.started.input
        request = question(judge, self.judge_prompt, text, runs[::-1] if swap else runs)
        answer = await self._metered(AskModel(request=request), trial.run, "judge")
        if isinstance(answer, ModelAnswered):
            return judged(today, answer.answer.message.text, shown_first=swap)
        assert isinstance(answer, ModelFailed)
        if answer.fault in LASTING_FAULTS:
            raise Interrupted(answer.message)
        return today.but(verdict="unclear", reason=answer.message)

    async def _metered(self, effect: AskModel, run: Run, address: str) -> Event:
        """Asks a model within the real budget, and records at once what that cost."""
        began = self.store.clock.now()
        result = await self.budget.rule(self.ask_model, effect, run, address)
        self._waited += (self.store.clock.now() - began).total_seconds()
        if isinstance(result, ModelAnswered):
            bill = EvaluationBilled(
                model=result.model, usage=result.answer.usage, cost=result.cost, local=result.local
            )
            await self.store.publish(EVALUATIONS, bill)
            self.spent = self.spent.plus(Spending.of(bill))
        return result


def _require_usable_model(entries: Sequence[Entry]) -> None:
    """Raises Interrupted if a run failed for want of a key, money or a server."""
    results = [e.event for e in entries if isinstance(e.event, ModelAnswered | ModelFailed)]
    if results and isinstance(last := results[-1], ModelFailed) and last.fault in LASTING_FAULTS:
        raise Interrupted(last.message)
