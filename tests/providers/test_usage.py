"""Prices, the daily budget and the reports."""

from datetime import date

import pytest

from tamago.domain.agent.model import ModelAnswered, ModelFailed
from tamago.domain.agent.spending import Spending
from tamago.domain.engine.events import RunForked
from tamago.domain.messages import Usage
from tamago.projections.usage import Ledger
from tamago.testing import Scenario, ScriptedModel, calls, says
from tamago.wiring.usage import budget
from tests.support.cli import Cli
from tests.support.model_server import Reply

MILLION = Usage(input=1_000_000)
"""$4 of the default model, at its price for long requests."""

FAILED = ModelFailed(model="m", fault="temporary", message="")


def spent(dollars, model="openai:gpt-5.3-codex"):
    return ModelAnswered(model=model, answer=says("").but(usage=MILLION), cost=dollars)


def hungry(folder, **settings):
    return Scenario(
        folder, model=ScriptedModel(otherwise=says("ok").but(usage=MILLION)), **settings
    )


async def test_cached_tokens_cost_less(scenario):
    usage = Usage(input=200_000, cached=100_000, cache_written=40_000, output=10_000)
    scenario.model.will(says("Hi.").but(usage=usage))

    await scenario.when("hi")

    assert scenario.then(ModelAnswered)[0].cost == pytest.approx(0.12 + 0.01 + 0.1 + 0.1)


async def test_the_budget_stops_a_turn_between_its_calls(scenario):
    await scenario.given(spent(12.5))
    scenario.model.otherwise = calls("bash", command="again").but(usage=MILLION)

    ended = await scenario.when("loop")

    assert len(scenario.model.requests) == 2
    assert [failed.fault for failed in scenario.then(ModelFailed)] == ["budget"]
    assert "$20.50 spent of $20.00" in ended.output
    assert "TAMAGO_DAILY_BUDGET_USD" in ended.output


async def test_another_process_spends_from_the_same_budget(tmp_path):
    async with hungry(tmp_path) as ours, hungry(tmp_path) as theirs:
        assert (await ours.when("hi")).status == "finished"

        await theirs.given(spent(19), channel="elsewhere")

        assert (await ours.when("hi")).status == "failed"


async def test_the_budget_returns_at_the_users_midnight(tmp_path):
    async with hungry(tmp_path, timezone="Asia/Kathmandu") as scenario:
        await scenario.given(spent(20))
        scenario.clock.advance(hours=9, minutes=14)
        assert (await scenario.when("hi")).status == "failed"

        scenario.clock.advance(minutes=1)

        assert (await scenario.when("hi")).status == "finished"
        assert [row.day.day for row in await budget(scenario.app).spending(7)] == [8, 7]


@pytest.mark.parametrize(
    ("settings", "answered"),
    [
        ({"llm_model": "openrouter:unheard/of"}, 4),
        ({"llm_model": "ollama:big-cloud"}, 4),
        ({"llm_model": "ollama:qwen3:8b"}, 6),
        ({"llm_model": "openai:smol", "llm_api_base": "http://192.168.1.9:8080/v1"}, 6),
        ({"llm_api_base": "http://localhost:4000", "daily_budget_usd": 5}, 2),
        ({"llm_model": "openrouter:unheard/of", "daily_budget_usd": 0}, 6),
    ],
)
async def test_an_unknown_price_is_capped_by_tokens_unless_local(tmp_path, settings, answered):
    async with hungry(tmp_path, **settings) as scenario:
        for _ in range(6):
            await scenario.when("hi")

        assert len(scenario.model.requests) == answered


async def test_an_unknown_name_at_a_local_address_is_not_reported_as_free(tmp_path):
    async with hungry(tmp_path, llm_model="openai:alias", llm_api_base="http://localhost") as local:
        await local.when("hi")

        report = (await local.when(",usage")).output

    assert report.startswith("Today: $0.00 spent of $20.00.")
    assert "- `openai:alias`: unknown price (local), 1,000,000 tokens in" in report


async def test_a_local_model_goes_on_when_the_budget_is_spent(scenario):
    await scenario.given(spent(25))
    scenario.model.will("Still here.")

    await scenario.when(",model ollama:qwen3:8b")

    assert (await scenario.when("hi")).output == "Still here."


@pytest.mark.parametrize("filler", [0, 1997, 1998])
async def test_what_a_fork_copied_is_not_spent_again(scenario, filler):
    app, marker = scenario.app, RunForked(origin="x", at="model[2]")
    ledger, today = Ledger(app.database, app.log, app.zone), date(2030, 1, 7)
    ledger.on(today)
    await scenario.given(spent(1), *[FAILED] * filler)
    await scenario.given(spent(1), marker, spent(2))
    await scenario.given(spent(1), marker, spent(2), marker, channel="fork")

    live = await budget(app).spending(1)
    app.database.rebuild()

    assert ledger.on(today) == Spending(2, 2_000_000, nanodollars=3 * 10**9)
    assert [(row.channel, row.spending.dollars) for row in live] == [("cli", 3)]
    assert await budget(app).spending(1) == live


async def test_the_chat_report_has_days_models_and_channels(scenario):
    await scenario.given(spent(1.5), spent(None, "openrouter:x"), channel="work")

    report = (await scenario.when(",usage")).output
    in_group = (await scenario.when(",usage", channel="telegram/chat/-5")).output

    assert "- `2030-01-07`: $1.50 + unknown price, 2,000,000 tokens in (0% cached), 0 out" in report
    assert "- `openrouter:x`: unknown price" in report
    assert ("`work`" in report, "`work`" in in_group) == (True, False)
    assert "from 1 to" in (await scenario.when(",usage lots")).output


def test_the_command_reports_what_a_turn_cost(tmp_path, server):
    cli = Cli(tmp_path, **server.env)
    server.will(Reply("Hi.", input=100_000, cached=50_000, output=1000))
    cli.ok("ask", "hi")

    [row] = cli.json("usage")

    assert (row["channel"], row["cached_share"], row["cost_usd"]) == ("cli", 0.5, 0.115)
    assert "Today: $0.12 spent of $20.00." in cli.ok("usage")


@pytest.mark.parametrize(
    ("name", "wire", "dollars_per_million"),
    [
        ("openai:gpt-6.2-sol", "responses", (2, 0.1, 2.5, 10)),
        ("openai:gpt-6.2-sol", "chat", (2, 0.1, 2.5, 10)),
        ("anthropic:claude-sonnet-4-5", "messages", (3, 0.3, 3.75, 15)),
    ],
)
@pytest.mark.parametrize("ending", ["whole", "json"])
async def test_each_formats_usage_reaches_the_ledger_at_its_price(
    online, server, name, wire, dollars_per_million, ending
):
    server.formats = (wire,)
    server.will(Reply("Hi.", input=9000, cached=5000, written=3000, output=700, ending=ending))
    scenario = await online(name)

    await scenario.when("hi")

    [answered], [row] = scenario.then(ModelAnswered), await budget(scenario.app).spending(1)
    assert answered.answer.usage == Usage(input=9000, cached=5000, cache_written=3000, output=700)
    tokens = zip((1000, 5000, 3000, 700), dollars_per_million, strict=True)
    assert row.spending.nanodollars == round(1000 * sum(count * price for count, price in tokens))
