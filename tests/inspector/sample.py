"""Runs to look at, from a scripted model. Their times, tokens and costs are made up too."""

from tamago.domain.messages import Usage
from tamago.domain.patterns.events import TaskStarted
from tamago.testing import calls, says

AGENTS = {
    "release-notes": (
        "pattern: fsm\ninitial: gather\nstates:\n  gather: draft\n  draft: review\n"
        "  review:\n    - approved: publish\n    - revise: draft\n    - unclear: gather\n"
        "    - rejected: discard\n  publish: ~\n  discard: ~",
        "",
    ),
    "gather": ("pattern: parallel\nworkers: [commits, tickets]", ""),
    "commits": ("pattern: oneshot", "List the commits that users will notice."),
    "tickets": ("pattern: oneshot", "List the tickets that were closed."),
    "draft": ("pattern: oneshot", "Write short release notes from your input."),
    "review": ("pattern: react", "Check that the notes tell users what they must do."),
    "publish": ("pattern: oneshot", "Give the notes a headline."),
}

DRAFT = (
    "Sync is about twice as fast on large folders.\n"
    "Exports keep their time zone.\n"
    "The --legacy flag is gone."
)
NOTES = DRAFT + " Use --format v1 instead."


def taking(scenario, seconds, reply):
    def respond(request):
        answer = says(reply) if isinstance(reply, str) else reply
        scenario.clock.advance(seconds=seconds)
        sent = len(repr(request)) // 4
        usage = Usage(input=sent, cached=sent // 256 * 128, output=len(repr(answer.message)) // 4)
        return answer.but(usage=usage)

    return respond


def write_project(scenario, agents):
    """From each agent's fields and prompt. The first is the entry point."""
    (scenario.workspace / "tama.toml").write_text(
        f'[project]\nname = "notes"\nentrypoint = "{next(iter(agents))}"\n'
    )
    for name, (fields, prompt) in agents.items():
        path = scenario.workspace / "agents" / name / "AGENT.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"---\nname: {name}\ndescription: {name}\n{fields}\n---\n{prompt}\n")


async def release_notes(scenario):
    """An FSM that goes gather, draft, review, draft, review, publish."""
    write_project(scenario, AGENTS)
    objection = "It says that --legacy is gone, but not what to use instead."
    script = [
        (1.4, "Batch the sync queries. Keep time zones in exports. Drop --legacy."),
        (0.9, "Sync is slow on large folders. Exports lose their time zone."),
        (2.6, DRAFT),
        (1.8, calls("finish", key="revise", value=f"{objection}\n\n{DRAFT}")),
        (2.2, NOTES),
        (1.1, calls("finish", key="approved", value=NOTES)),
        (0.8, f"Version 2.4: faster sync\n\n{NOTES}"),
    ]
    scenario.model.will(*(taking(scenario, *line) for line in script))
    task = TaskStarted(agent="release-notes", input="Write the release notes for version 2.4")
    ended = await scenario.when(task, channel="project/notes")
    assert ended.status == "finished", ended.output
    return scenario.run_id


async def disk_space(scenario, channel="cli"):
    """A chat turn with a tool call."""
    scenario.shell.results["df -h /"] = (
        "Filesystem  Size  Used  Avail  Use%\n/dev/sda1   234G  215G    19G   92%"
    )
    scenario.model.will(
        taking(scenario, 1.2, calls("bash", command="df -h /")),
        taking(scenario, 0.9, "The disk is 92% full, with 19 GB left."),
    )
    await scenario.when("How full is the server's disk?", channel=channel)
    return scenario.run_id
