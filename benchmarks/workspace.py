"""Times what the workspace adds to a turn: python benchmarks/workspace.py"""

import asyncio
import tempfile
import time
from pathlib import Path

from tamago.adapters.library.preferences import channel_preferences
from tamago.adapters.library.skill_groups import channel_skills
from tamago.domain.turn import TurnStarted
from tamago.testing import Scenario


async def report(name, work, times=200):
    """The best of many, which other programs on the machine disturb least."""
    samples = []
    for _ in range(times):
        start = time.perf_counter()
        if asyncio.iscoroutine(result := work()):
            await result
        samples.append(time.perf_counter() - start)
    print(f"{name:<32}{min(samples) * 1e6:>10,.0f} µs")


async def measure(scenario):
    app, skills = scenario.app, scenario.config / "skills"
    running = app.runner.start(app.here(TurnStarted(input=",help")), "cli")
    await running.ended
    run, tools = running.run, app.toolbox.tools
    (scenario.workspace / "small").write_text("some words \n" * 170)
    with (scenario.workspace / "huge").open("w") as huge:
        huge.write("some words \n" * 2000)
        huge.truncate(2**31)
    await report("read_file, 2 kB", lambda: tools["read_file"].call('{"path":"small"}', run))
    await report("its risk", lambda: tools["read_file"].risk('{"path":"small"}', run))
    await report("read_file, 2 GB", lambda: tools["read_file"].call('{"path":"huge"}', run))
    await report("bash, true", lambda: tools["bash"].call('{"command":"true"}', run), 20)
    await report("preferences", lambda: channel_preferences(scenario.config / "preferences", "cli"))
    await report("starter skills", lambda: channel_skills(skills, "cli"))
    for count in (10, 100, 1000):
        for number in range(count):
            (folder := skills / f"core/s{number}").mkdir(exist_ok=True)
            (folder / "SKILL.md").write_text(f"---\ndescription: s{number}\n---\n{'step ' * 800}")
        await report(f"{count} more skills", lambda: channel_skills(skills, "cli"), 10)


async def main():
    with tempfile.TemporaryDirectory() as folder:
        async with Scenario(Path(folder), real_shell=True) as scenario:
            await measure(scenario)


if __name__ == "__main__":
    asyncio.run(main())
