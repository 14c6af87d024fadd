"""Which calls need a yes under `auto`. No rule rests on the model's judgement."""

from collections.abc import Iterator, Sequence
from typing import assert_never

from tamago.domain.agent.setup import Setup, SetupRead
from tamago.domain.agent.tool_use import arguments_in
from tamago.domain.engine.events import Entry, RunStarted
from tamago.domain.guards.exposure import PAGE_READERS, Exposure
from tamago.domain.guards.links import FREE_PER_SITE, names_host, site_of, stood_in
from tamago.domain.patterns.events import TaskStarted
from tamago.domain.patterns.project import ProjectRead
from tamago.domain.tools import AssessRisk, Risk, RiskAssessed
from tamago.domain.workspace_copies import original_of

ONLY_UNDER_AUTO = ("fetch", "plant")
"""The kinds of act that `ask` lets pass."""

DEPEND_ON_EXPOSURE = ("fetch", "plant", "network", "remote")


def judged(
    risk: Risk, exposure: Exposure, entries: Sequence[Entry], *, in_container: bool
) -> RiskAssessed:
    """Decides on a call of the run whose stream is `entries`. Grants are not yet considered."""
    match risk.kind:
        case "risky" | "instructions":
            return RiskAssessed(risk=risk)
        case "offline":
            return RiskAssessed()
        case "network" | "remote":
            return _asking(risk, exposure.concern) if in_container else RiskAssessed(risk=risk)
        case "plant":
            return _asking(risk, exposure.outside)
        case "fetch":
            return _fetching(risk, exposure, entries)
        case _:
            assert_never(risk.kind)


def _asking(risk: Risk, concern: str) -> RiskAssessed:
    reason = f"I ask because this conversation holds {concern}."
    return RiskAssessed(risk=risk, reason=reason) if concern else RiskAssessed()


def _fetching(risk: Risk, exposure: Exposure, entries: Sequence[Entry]) -> RiskAssessed:
    # A request with headers has them on further lines, so it never stood anywhere.
    url = risk.subject.partition("\n")[0]
    plain = risk.subject.strip() == url.strip()
    if not exposure.concern or (plain and stood_in(url, exposure.words)):
        return RiskAssessed()
    given = plain and stood_in(url, exposure.links)
    if given and _visits(entries, site_of(url)) <= FREE_PER_SITE:
        return RiskAssessed()
    if names_host(_owners_texts(entries), url):
        return RiskAssessed(composed=not given)
    if given:
        reason = f"I ask because this turn has followed {FREE_PER_SITE} links there."
        return RiskAssessed(risk=risk, reason=reason)
    return _asking(risk, exposure.concern).but(composed=True)


def _visits(entries: Sequence[Entry], site: str) -> int:
    """Counts the run's requests to a site, this one included. Reading on in a page is none."""
    calls = [entry.event.call for entry in entries if isinstance(entry.event, AssessRisk)]
    urls = [
        str(arguments_in(call.arguments).get("url")) for call in calls if call.name in PAGE_READERS
    ]
    pairs = zip(["", *urls], urls, strict=False)
    return sum(url != last and site_of(url) == site for last, url in pairs)


def _owners_texts(entries: Sequence[Entry]) -> Iterator[str]:
    """Yields the skills, preferences and agents' prompts that the run has read."""
    started = entries[0].event
    assert isinstance(started, RunStarted)
    for entry in entries:
        match entry.event:
            case SetupRead(setup=setup):
                yield from _texts_of(setup)
            # A chat's own model may have written the agents in its workspace.
            case ProjectRead(project=project) if isinstance(started, TaskStarted) or original_of(
                project.root
            ) != original_of(started.workspace):
                yield from _texts_of(project.setup)
                yield from (prompt.text for agent in project.agents for prompt in agent.prompts)


def _texts_of(setup: Setup) -> Iterator[str]:
    yield from (f"{skill.description}\n{skill.body}" for skill in setup.skills)
    yield from (preference.text for preference in setup.preferences)
