"""Lays out a turn's request, from what changes least to what changes every turn."""

from tamago.domain.agent.setup import Setup
from tamago.domain.memory.records import Recalled
from tamago.domain.messages import UserMessage
from tamago.domain.text import block
from tamago.domain.workspace_copies import original_of


def system_prompt(setup: Setup, recalled: Recalled, *, workspace: str) -> str:
    parts = [setup.say("system", workspace=original_of(workspace))]
    if setup.max_loops > 1:
        parts.append(setup.say("long-work"))
    if setup.preferences:
        texts = "\n\n".join(document.text for document in setup.preferences)
        parts.append(f"<Preferences>\n{texts}\n</Preferences>")
    if setup.instructions:
        parts.append(f'<Workspace file="AGENTS.md">\n{setup.instructions}\n</Workspace>')
    parts.append(skills_section(setup))
    if recalled.facts:
        parts.append(block("facts", "\n".join(f"- {fact.input}" for fact in recalled.facts)))
    return "\n\n".join(filter(None, parts))


def skills_section(setup: Setup) -> str:
    """Gives whole skills, then the name and description of those that `read_skill` loads."""
    parts = [
        f'<Skill uri="{skill.uri}">\n{skill.body}\n</Skill>'
        for skill in setup.skills
        if not skill.description
    ]
    listed = [f"- {s.name}: {s.description}" for s in setup.skills if s.description]
    if listed:
        parts.append(setup.say("skills", skills="\n".join(listed)))
    return "\n\n".join(parts)


def situation(setup: Setup, recalled: Recalled) -> UserMessage:
    """Gives the message with the time, and with older records that may bear on this turn."""
    records = "\n".join(
        block("memory", f"User: {memory.input}\nYou: {memory.output}", day=memory.day)
        for memory in recalled.related
    )
    note = setup.say("related", records=records) if records else ""
    return UserMessage(text=setup.say("clock", now=recalled.now), note=note)
