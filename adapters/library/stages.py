"""Puts the skills, the preferences and AGENTS.md into a turn's setup."""

from functools import partial
from pathlib import Path

from tamago.adapters.library.instructions import workspace_instructions
from tamago.adapters.library.preferences import all_preference_problems, channel_preferences
from tamago.adapters.library.skill_groups import (
    all_skills,
    channel_skills,
    unloaded_skills,
)
from tamago.adapters.library.watching import Watched
from tamago.application.engine.run import Origin
from tamago.application.upkeep.checks import Finding
from tamago.domain.agent.setup import Document, Setup, Skill
from tamago.domain.learning import LEARNED
from tamago.domain.redaction import Redactor


class LibraryStages:
    """Each stage reads its files again only once one of them has changed."""

    def __init__(self, config: Path, redactor: Redactor) -> None:
        self._skills, self._preferences = config / "skills", config / "preferences"
        self._redactor = redactor
        self._instructions = Watched[tuple[str, tuple[str, ...]]]()
        self._loaded = Watched[tuple[tuple[Skill, ...], tuple[str, ...]]]()
        self._documents = Watched[tuple[tuple[Document, ...], tuple[str, ...]]]()

    def with_skills_and_preferences(self, setup: Setup, origin: Origin) -> Setup:
        channel, source = origin.channel, origin.channel.partition("/")[0]
        loaded, broken = self._loaded.get(source, partial(channel_skills, self._skills, source))
        cascade = partial(channel_preferences, self._preferences, channel)
        preferences, unread = self._documents.get(channel, cascade)
        if origin.started.guest:
            loaded = tuple(skill for skill in loaded if not skill.learned)
            preferences = tuple(p for p in preferences if not p.name.startswith(f"{LEARNED}/"))
        return setup.but(
            skills=setup.skills + loaded,
            preferences=setup.preferences + preferences,
            problems=setup.problems + broken + unread,
        )

    def with_instructions(self, setup: Setup, origin: Origin) -> Setup:
        workspace = origin.started.workspace
        if origin.started.guest or not workspace:
            return setup
        read = partial(workspace_instructions, workspace, self._redactor)
        text, problems = self._instructions.get(workspace, read)
        if not (text or problems):
            return setup
        return setup.but(instructions=text, problems=setup.problems + problems)

    async def check(self) -> list[Finding]:
        skills, preferences = self._skills, self._preferences
        uris, broken = all_skills(skills)
        strays = unloaded_skills(skills, uris, broken)
        return [
            Finding("Skills", "ok", f"{len(uris)} in {skills}"),
            *(Finding("Skills", "error", problem) for problem in sorted(broken)),
            *(Finding("Skills", "warning", stray) for stray in strays),
            *(
                Finding("Preferences", "error", p)
                for p in sorted(all_preference_problems(preferences))
            ),
        ]
