"""Workflows can grow while old runs keep their steps, and replay sees what reads asked for."""

from dataclasses import replace
from pathlib import Path

import pytest

from tamago.adapters.recordings.reader import Recording
from tamago.application.history.replay import replay
from tamago.domain.agent.model import AskModel
from tamago.domain.chat.turn import TurnStarted
from tamago.domain.engine.workflows import VERSION
from tamago.domain.memory.records import Recall
from tamago.testing import calls

RELEASED = Path(__file__).parents[1] / "fixtures/format-1.1-0.2.0/recording.jsonl"


async def test_a_wrong_recall_query_is_a_divergence(scenario):
    scenario.model.will("Hello.")
    await scenario.when("hi")
    wrong = [
        replace(e, event=Recall(query="other")) if isinstance(e.event, Recall) else e
        for e in scenario.entries
    ]
    divergence = (await replay(wrong)).divergence
    assert (divergence.address, divergence.today.query) == ("recall[1]", "hi")


async def test_a_read_that_used_to_ask_for_nothing_is_a_divergence(scenario):
    scenario.model.will("Hello.")
    await scenario.when("hi")
    plain = [entry for entry in scenario.entries if not isinstance(entry.event, Recall)]
    assert (await replay(plain)).divergence.address == "recall[1]"


async def test_released_runs_replay_only_because_they_keep_their_version():
    """Today's workflows take steps that version 1 did not, so relabelling its runs breaks them."""
    runs = [run for run in Recording(RELEASED) if any(type(e.event) is AskModel for e in run)]
    relabelled = [
        [replace(first, event=first.event.but(version=VERSION)), *rest] for first, *rest in runs
    ]
    assert {(await replay(run)).result for run in runs} == {"identical"}
    assert "diverged" in {(await replay(run)).result for run in relabelled}


async def test_a_run_of_version_1_is_resumed_with_the_steps_that_it_had(scenario):
    run = next(
        run
        for run in Recording(RELEASED)
        if type(run[0].event) is TurnStarted and any(type(e.event) is AskModel for e in run)
    )
    asked = next(entry for entry in run if isinstance(entry.event, AskModel))
    scenario.given_entries(run[: asked.version])
    scenario.model.will(calls("no_such_tool"), "Finished.")
    assert (await scenario.when_resumed()).output == "Finished."
    assert scenario.model.requests[0] == asked.event.request


def test_but_refuses_a_field_that_does_not_exist():
    with pytest.raises(TypeError, match="Recall has no field querry"):
        Recall(query="a").but(querry="b")
