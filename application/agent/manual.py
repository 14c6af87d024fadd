"""The built-in skill that tells the model how Tamago is set up, once it asks."""

from dataclasses import dataclass

from tamago.application.engine.run import Origin
from tamago.domain.agent.setup import Setup, Skill

NAME = "tamago"


@dataclass(eq=False, repr=False)
class Manual:
    """Adds the manual as a skill. `wording` has its prompts, and `config` is the config folder."""

    wording: Setup
    config: str

    def added_to(self, setup: Setup, origin: Origin) -> Setup:
        """Adds the skill, unless the turn is a guest's or the owner has one of that name."""
        if origin.started.guest or any(skill.name == NAME for skill in setup.skills):
            return setup
        body = self.wording.say(
            "body",
            steps=setup.max_iterations * setup.max_loops,
            approval=origin.started.approval,
            config=self.config,
        )
        description = self.wording.say("description")
        skill = Skill(name=NAME, description=description, body=body, tools=("learn",), builtin=True)
        return setup.but(skills=(*setup.skills, skill))
