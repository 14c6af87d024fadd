"""The pages leave out nothing that was said, and say how things stand."""

import fcntl
import re
import threading

import httpx2
import pytest
from typer import Exit

from tamago.adapters.locks import locks_beside
from tamago.cli.history.replaying import replay_all
from tamago.domain.agent.model import AskModel
from tamago.domain.agent.questions import AskPerson, InboxChecked, PersonAnswered
from tamago.domain.agent.spending import SearchBilled
from tamago.domain.chat.loop import Remarked
from tamago.domain.chat.turn import TurnStarted
from tamago.domain.engine.events import RunEnded
from tamago.domain.messages import Usage, UserMessage
from tamago.domain.tools import ToolReturned
from tamago.testing import calls
from tamago.wiring.history import current_swaps, forgetting_runs
from tests.inspector.sample import write_project
from tests.inspector.serving import serving


@pytest.mark.parametrize("forgotten", [[3], [2, 3], [0]])
async def test_memory_stays_one_chain_past_forgotten_turns(scenario, client, forgotten):
    scenario.model.otherwise, runs = "Fine.", []
    for word in ("ant", "bee", "cat", "dog", "eel"):
        await scenario.when(word)
        runs.append(scenario.run_id)
    forgetting_runs(scenario.app, [runs[n] for n in forgotten]).erase()
    html = (await client.get("memory?channel=cli")).text
    assert (html.count("Forgotten"), "lane1" in html) == (1, False)
    assert len(re.findall(r'd="M\d+ 32Q', html)) == 5 - len(forgotten) - 1


async def test_all_that_was_said_is_shown_and_found(scenario, read):
    await scenario.given(
        TurnStarted(input="Plan a trip"),
        Remarked(text="Looking."),
        ToolReturned(text="x" * 300 + " Night\ntrain at nine"),
        InboxChecked(messages=(UserMessage(text="To Lisbon"),)),
        AskPerson(question="When?"),
        PersonAnswered(text="In May"),
        RunEnded(output="Booked.", abandoned=True),
    )
    talk = await read("conversation?channel=cli", "turns")
    assert talk.startswith("Plan a trip Looking. To Lisbon When? In May Booked.")
    assert "7 Jan 2030, 09:00 message: To Lisbon" in await read("runs?text=lisbon", "list")
    assert "answer: In May" in await read("runs?text=in+may", "list")
    found = await read("runs?text=night+TRAIN", "list")
    assert re.search(r"tool result: …x{69} Night train at nine$", found)


@pytest.mark.parametrize("path", ["skills/core/broken/SKILL.md", "agents/broken/AGENT.md"])
async def test_replay_names_a_file_that_does_not_load(scenario, read, capsys, path):
    scenario.model.will("Hello.")
    await scenario.when("hi")
    (scenario.config / path).parent.mkdir(parents=True)
    (scenario.config / path).write_text("---\nname: [\n---\n")
    while "replaying" in (page := await read("runs/last/replay?current=1", "verdict")):
        pass
    assert re.search(f"In today's files: .*{path}", page)
    with pytest.raises(Exit):
        await replay_all([scenario.entries] * 2, current_swaps(scenario.app))
    assert len(re.findall(f"In today.s files: .*{path}", capsys.readouterr().out)) == 1


async def test_replay_names_the_broken_file_of_a_project(scenario, read):
    write_project(scenario, {"solo": ("pattern: oneshot", "Answer.")})
    scenario.model.will("Hello.")
    await scenario.when(",run solo go")
    next(scenario.workspace.rglob("AGENT.md")).write_text("---\nname: [\n---\n")
    while "replaying" in (page := await read("runs/last/replay?current=1", "verdict")):
        pass
    assert re.search("In today's files: .*solo/AGENT.md", page)


async def test_a_run_that_no_process_runs_is_interrupted(scenario, client, read):
    run = await scenario.given(TurnStarted(input="go"))
    owner = scenario.app.locks.claim(f"run {run}")
    pulse = (await client.get("pulse")).text
    assert "running" in await read("runs", "list")
    owner.release()
    assert (await client.get("pulse")).text != pulse
    for path in ("", "runs", "conversation?channel=cli", f"runs/{run}"):
        assert "interrupted" in await read(path)
    assert f"tamago resume {run}" in await read(f"runs/{run}")


def test_a_look_at_a_lock_does_not_keep_a_run_from_being_resumed(tmp_path):
    locks = locks_beside(tmp_path / "log.db")
    locks.claim("run").release()
    with next(locks.folder.iterdir()).open() as look:
        fcntl.flock(look, fcntl.LOCK_SH)
        threading.Timer(0.02, fcntl.flock, (look, fcntl.LOCK_UN)).start()
        owner = locks.claim("run")
    assert locks_beside(tmp_path / "log.db").claim("run") is None
    owner.release()


async def test_results_are_named_and_folded_and_bookkeeping_is_quiet(scenario, client):
    scenario.shell.results = {"seq": "line\n" * 1500, "id": "me"}
    scenario.model.will(calls("bash", calls("bash", command="id"), command="seq"), "Done.")
    await scenario.when("go")
    asked = [entry.version for entry in scenario.entries if isinstance(entry.event, AskModel)]
    html = (await client.get(f"runs/last?at={asked[-1] + 1}")).text
    assert re.findall(r'<header>tool <code class="line">([^<]*)', html) == ["bash: seq", "bash: id"]
    assert re.findall(r'<summary class="line">([\d,]+) lines', html) == ["1,500"]
    rows = re.findall(r'<li class="([^"]*)">\s*<a id="step', html)
    loud = [marks.partition(" ")[0] for marks in rows if "quiet" not in marks]
    assert loud[1:-1] == ["model", "tool", "tool", "model"]


async def test_a_recording_says_what_it_is_and_suggests_what_works(scenario):
    await scenario.given(TurnStarted(input="go"))
    async with (
        serving(scenario.app, "my bug.jsonl") as link,
        httpx2.AsyncClient(base_url=link.partition("?")[0], trust_env=False) as client,
    ):
        assert "This is the recording <code>my bug.jsonl" in (await client.get(link)).text
        assert "tamago resume" not in (await client.get("runs/last")).text
        assert "replay &#39;my bug.jsonl&#39;" in (await client.get("runs/last/replay")).text


async def test_a_run_whose_model_thought_at_length_has_a_page(scenario, read):
    scenario.model.will(f"<think>{'Let me see. ' * 20}</think>Four.")
    await scenario.when("Two and two?")
    assert "Model calls 1" in await read(f"runs/{scenario.run_id}", "state")


async def test_the_cost_of_a_run_includes_its_searches(scenario, read):
    billed = SearchBilled(model="m", usage=Usage(input=100), cost=0.002, fees=0.01)
    run = await scenario.given(TurnStarted(input="Look it up"), billed)
    assert "Tokens in 100 Tokens out 0 Cost $0.0120" in await read(f"runs/{run}", "state")
