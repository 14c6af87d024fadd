"""Skills and preferences that the agent proposes, or that the owner adds."""

import asyncio
import subprocess

import pytest

from tamago.adapters.library.repositories import located
from tamago.domain.chat.turn import TurnStarted
from tamago.testing import Scenario, calls
from tests.support.audiences import Person
from tests.support.cli import Cli

PAGE = "---\nname: invoices\ndescription: Total invoices.\nlicense: MIT\n---\nRun total.sh.\n"


def proposing(scenario, text="Sum column B.", kind="skill", name="invoices", **more):
    lesson = {"kind": kind, "name": name, "text": text, "description": "Totals: of bills"} | more
    scenario.model.will(calls("read_skill", name="tamago"), calls("learn", **lesson), "Done.")


async def say(scenario, text, *answers):
    scenario.owner = Person(*answers)
    return (await scenario.when(text, audience=scenario.owner)).output


def saved(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def commit(folder):
    for command in ("init -q", "add -A", "-c user.name=t -c user.email=t@t commit -qm next"):
        subprocess.run(["git", "-C", folder, *command.split()], check=True)
    return folder.as_uri()


def installed(scenario):
    folder = scenario.config / "skills/core/invoices"
    return {str(p.relative_to(folder)): p.read_text() for p in folder.rglob("*") if p.is_file()}


@pytest.mark.parametrize("approval", ["auto", "ask", "off"])
async def test_a_skill_needs_a_yes_to_its_diff_in_every_mode(tmp_path, approval):
    async with Scenario(tmp_path, approval=approval) as scenario:
        proposing(scenario)
        await say(scenario, "learn this", "no")
        assert "learn" not in [tool.name for tool in scenario.model.requests[0].tools]
        assert not installed(scenario)
        proposing(scenario)
        assert "Added the skill `invoices`" in await say(scenario, "do learn it", "once")
        (question,) = scenario.owner.questions
        assert all(f"+{line}" in question for line in installed(scenario)["SKILL.md"].splitlines())
        assert not any(verdict.divergence for verdict in await scenario.replayed())


async def test_what_was_learned_reaches_the_owner_on_demand_and_no_guest(scenario):
    proposing(scenario)
    await say(scenario, "learn", "once")
    proposing(scenario, "Use British English.", "preference", "Spelling")
    await say(scenario, "learn", "once")
    scenario.model.will("a", "b")
    await scenario.when("hi", channel="telegram/chat/1")
    await scenario.when(TurnStarted(input="hi", guest=True), channel="telegram/chat/2")
    owner, guest = (request.system for request in scenario.model.requests[-2:])
    assert "- invoices: Totals: of bills" in owner
    assert "Sum column B" not in owner
    assert "British" in owner
    assert "Answer first" in owner
    assert "invoices" not in guest
    assert "British" not in guest


@pytest.mark.parametrize("group", ["core", "meta", "context/telegram"])
async def test_guests_get_a_skill_of_the_owners_until_the_agent_rewrites_it(scenario, group):
    async def reaches_a_guest():
        scenario.model.will("a")
        await scenario.when(TurnStarted(input="hi", guest=True), channel="telegram/chat/2")
        return "invoices" in scenario.model.requests[-1].system

    saved(scenario.config / f"skills/{group}/invoices", {"SKILL.md": PAGE})
    assert await reaches_a_guest()
    for text in ("Bill the clinic.", "Bill the lawyer."):
        proposing(scenario, text)
        await say(scenario, "improve it", "once")
        assert not await reaches_a_guest()


async def test_with_nobody_to_ask_nothing_is_learned(scenario):
    proposing(scenario)
    assert "needs the owner's yes" in (await scenario.when("learn")).output
    assert not installed(scenario)


async def test_a_change_is_undone_redone_and_taken_back_by_name(scenario):
    saved(scenario.config / "skills/core/invoices", {"SKILL.md": PAGE})
    proposing(scenario)
    await say(scenario, "improve it", "once")
    changed = installed(scenario)
    assert changed["SKILL.md"].endswith(
        '"Totals: of bills"\nlicense: MIT\nlearned: true\n---\nSum column B.\n'
    )
    assert "Restored the skill" in await say(scenario, ",undo")
    assert installed(scenario) == {"SKILL.md": PAGE}
    await say(scenario, ",redo")
    assert installed(scenario) == changed
    await say(scenario, ",skills remove invoices", "once")
    assert not (scenario.config / "skills/core/invoices").exists()
    for earlier in (changed, {"SKILL.md": PAGE}):
        await say(scenario, ",skills undo invoices", "once")
        assert installed(scenario) == earlier
    assert "taken back already" in await say(scenario, ",skills undo invoices")


async def test_an_edit_by_hand_is_never_overwritten(scenario):
    folder, owner = scenario.config / "skills/core/invoices", Person()
    proposing(scenario)
    turn = asyncio.ensure_future(scenario.when("learn", audience=owner))
    await owner.asked.wait()
    saved(folder, {"SKILL.md": PAGE})
    owner.will_answer("once")
    await turn
    assert installed(scenario) == {"SKILL.md": PAGE}
    proposing(scenario)
    await say(scenario, "learn", "once")
    saved(folder, {"SKILL.md": PAGE + "Mine."})
    assert "Left the skill `invoices` as it is" in await say(scenario, ",undo")
    assert installed(scenario) == {"SKILL.md": PAGE + "Mine."}


@pytest.mark.parametrize("name", ["../../x", "a/b", "", "tamago", "web-search"])
async def test_a_name_that_is_a_path_or_taken_is_refused_unasked(scenario, name):
    proposing(scenario, name=name)
    assert "Added" not in await say(scenario, "learn")
    assert not scenario.owner.questions


@pytest.mark.parametrize("from_git", [False, True])
async def test_a_published_skill_comes_without_links_and_hidden_files(scenario, tmp_path, from_git):
    wanted = {"SKILL.md": PAGE, "scripts/total.sh": "echo 42\n"}
    others = {".hooks/run": "x", "id_rsa": "x", "SKILLS.md": "x", "../other/SKILL.md": PAGE}
    folder = saved(tmp_path / "published/skills/invoices", wanted | others)
    (folder / "scripts/total.sh").chmod(0o755)
    (folder / "link").symlink_to(saved(tmp_path, {"private": "x"}) / "private")
    (folder / "folder").symlink_to(scenario.config)
    source = commit(tmp_path / "published") if from_git else tmp_path / "published"
    assert "invoices, other" in await say(scenario, f",skills add {source}")
    await say(scenario, f",skills add {source} invoices", "once")
    assert "+echo 42" in scenario.owner.questions[0]
    assert installed(scenario) == wanted
    assert (scenario.config / "skills/core/invoices/scripts/total.sh").stat().st_mode & 0o100
    await say(scenario, ",undo")
    assert not (scenario.config / "skills/core/invoices").exists()
    assert not scenario.model.requests


async def test_a_source_that_changes_after_it_was_shown_is_not_installed(scenario, tmp_path):
    folder, owner = saved(tmp_path / "published", {"SKILL.md": PAGE}), Person()
    turn = asyncio.ensure_future(scenario.when(f",skills add {commit(folder)}", audience=owner))
    await owner.asked.wait()
    commit(saved(folder, {"more.sh": "x"}))
    owner.will_answer("once")
    assert "no longer as it was shown" in (await turn).output
    assert not installed(scenario)


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"README.md": "x"}, "holds no SKILL.md"),
        ({"SKILL.md": "No front matter"}, "`description` is missing"),
        ({"SKILL.md": PAGE.replace("invoices", "../up", 1)}, "is no name"),
        ({"SKILL.md": PAGE, "big": "x" * (10 << 20)}, "10 MiB at most"),
    ],
    ids=["none", "broken", "path", "large"],
)
async def test_a_bad_source_is_refused_with_the_reason(scenario, files, reason):
    saved(scenario.workspace / "published", files)
    assert reason in await say(scenario, ",skills add published")


def test_the_address_of_a_page_names_repository_branch_and_folder():
    expected = ("https://github.com/o/r", "main", "skills/pdf")
    assert located("github.com/o/r/tree/main/skills/pdf/") == expected
    assert located("https://github.com/o/r/blob/main/skills/pdf/SKILL.md?plain=1") == expected


def test_the_command_line_shows_a_skill_and_needs_a_yes(tmp_path):
    cli = Cli(tmp_path)
    saved(cli.workspace / "published", {"skill.MD": "\ufeff" + PAGE.replace("\n", "\r\n")})
    refused = cli("skills", "add", "published")
    assert (refused.returncode, installed(cli)) == (1, {})
    assert "+Run total.sh.\n" in refused.stdout
    cli.ok("skills", "add", "published", "--yes")
    assert installed(cli) == {"skill.MD": PAGE}
