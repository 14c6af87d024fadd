from tamago.domain.memory import TurnRemembered
from tamago.testing import calls


async def test_a_turn_is_answered_and_remembered(scenario):
    scenario.model.will(calls("nope"), "Hello.")
    assert (await scenario.when("hi")).output == "Hello."
    assert scenario.then(TurnRemembered) == [TurnRemembered(input="hi", output="Hello.")]
