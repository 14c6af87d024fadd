from tamago.application.history.evaluating import Plan
from tamago.world.evaluation import evaluation


async def test_an_evaluation_shows_both_sides_as_text(scenario, client):
    scenario.model.will("425.", "<b>220</b> Celsius.")
    await scenario.when("How hot?")
    this = evaluation(scenario.app, Plan(model="openai:cheap"))
    await this.turn(scenario.entries)
    assert "1 of 1 changed" in (await client.get("evaluations")).text
    page = (await client.get(f"evaluations/{this.id}")).text
    assert "425.</del>" in page
    assert "&lt;b&gt;220&lt;/b&gt; Celsius.</ins>" in page
    assert (await client.get("evaluations/nothing")).status_code == 404
