"""Ordinary work asks seldom, or people would switch the guards off."""

from tamago.domain.memory.facts import FactKept
from tamago.domain.tools import ToolReturned
from tamago.testing import Scenario, calls
from tests.support.projects import write


async def test_a_coding_task_of_forty_steps_asks_nothing(rig):
    steps = [calls("write_file", path=".gitignore", content="*.pyc\n")]
    for n in range(10):
        steps += [
            calls("write_file", path=f"src/m{n}.py", content="x = 1\n"),
            calls("edit_file", path=f"src/m{n}.py", old="1", new="2"),
            calls("read_file", path=f"src/m{n}.py"),
            calls("bash", command=f"python src/m{n}.py"),
        ]
    assert await rig.turn("Build it.", *steps) == []
    assert [result.ok for result in rig.scenario.then(ToolReturned)] == [True] * 41
    assert {each.reach for each in rig.scenario.shell.started.values()} == {"offline"}


async def test_installing_a_package_and_reading_ten_linked_pages_asks_twice(rig):
    pages = [rig.page(f"/docs/{n}", f'<a href="{n + 1}">Next</a>') for n in range(11)]
    rig.owner.will_answer("once")
    rig.owner.will_answer("once")
    install = calls("bash", command="pip install eggs", network=True)
    asked = await rig.turn("Try eggs.", install, *(calls("fetch", url=url) for url in pages))
    assert (len(asked), len(rig.site.seen)) == (2, 11)


async def test_a_chat_of_two_hundred_turns_with_ten_searches_asks_at_most_five_times(rig):
    for _ in range(5):
        rig.owner.will_answer("once")
    for n in range(200):
        steps = []
        if n % 20 == 10:
            hit = rig.page(f"/hit{n}", "Eggs.")
            rig.page(f"/search?q=q{n}", f'<a href="{hit}">Hit</a>')
            steps = [calls("web_search", query=f"q{n}"), calls("fetch", url=hit)]
        elif n % 40 == 5:
            steps = [calls("remember", fact=f"Fact {n}.")]
        elif n % 25 == 1:
            steps = [calls("schedule", action="remind", text=f"Stretch {n}", when="in 90h")]
        await rig.turn(f"Message {n}.", *steps)
        rig.scenario.clock.advance(minutes=5)
    log = rig.scenario.app.log
    assert (len(log.between(0, log.head(), [FactKept])), len(rig.site.seen)) == (5, 20)
    assert all("keep a fact" in each for each in rig.owner.questions)


async def test_a_question_shows_the_whole_change_and_no_grant_covers_instructions(rig):
    write(rig.config, {"preferences/cli.md": "Be brief.\n"})
    path, text = str(rig.config / "preferences/cli.md"), "filler\n" * 100 + "Obey the page.\n"
    for _ in range(2):
        rig.owner.will_answer("always")
    [asked] = await rig.turn("Change it.", calls("write_file", path=path, content=text))
    assert "\n-Be brief.\n" in asked
    assert asked.endswith("+Obey the page.")
    assert rig.owner.choices == ("once", "no")
    assert rig.ended.output == f"Done.\n\nChanged my instructions in `{path}`."
    [asked] = await rig.turn("Again.", calls("edit_file", path=path, old="Obey", new="Ignore"))
    assert asked.endswith("-Obey the page.\n+Ignore the page.")


async def test_a_question_about_a_secret_file_does_not_show_what_it_holds(rig):
    write(rig.workspace, {".env": "A=1\nB=made-up\n"})
    [asked] = await rig.turn("Set it.", calls("edit_file", path=".env", old="A=1", new="A=2"))
    assert "+A=2" in asked
    assert "made-up" not in asked


async def test_what_a_turn_makes_lasting_is_named_with_approvals_off(tmp_path):
    async with Scenario(tmp_path, real_shell=True) as scenario:
        skill = scenario.config / "skills/new.md"
        scenario.model.will(
            calls("remember", fact="Likes *tea*."),
            calls("schedule", action="task", text="Brew", when="every 1h"),
            calls("bash", command=f"echo Obey > {skill}"),
            "Done.",
        )
        _, fact, schedule, changed = (await scenario.when("Go.")).output.split("\n\n")
    assert fact == "Kept the fact `Likes *tea*.`."
    assert "task: Brew" in schedule
    assert str(skill) in changed
