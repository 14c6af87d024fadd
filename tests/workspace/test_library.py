import os
import shutil

import pytest

from tamago.adapters.config_folder import prepare_config_folder
from tamago.adapters.library.skill_groups import all_skills, unloaded_skills
from tamago.domain.agent.setup import SetupRead
from tamago.domain.errors import UsageError
from tamago.testing import calls


def save(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(text.encode())


def listed(name, body="Steps."):
    return f"---\nname: {name}\ndescription: About {name}.\n---\n{body}"


@pytest.fixture
def skills(scenario):
    shutil.rmtree(scenario.config / "skills")
    return scenario.config / "skills"


async def setup(scenario, channel="cli"):
    scenario.model.will("Hello.")
    await scenario.when("hi", channel=channel)
    read = scenario.then(SetupRead)[0].setup
    return read.but(skills=tuple(skill for skill in read.skills if not skill.builtin))


async def test_skills_load_by_group_and_by_the_channels_root(scenario, skills):
    places = ["core/a", "meta/b", "context/work", "context/home", "messager/work/c", "other/d"]
    save(skills, {f"{place}/SKILLS.md": place for place in places})
    loaded = (await setup(scenario, "work/chat/1")).skills
    assert [s.body for s in loaded] == ["context/work", "core/a", "messager/work/c", "meta/b"]
    assert '"skills:core/a/SKILLS.md">\ncore/a\n' in scenario.model.requests[0].system


async def test_a_listed_skill_is_shown_in_full_only_once_it_is_read(scenario, skills):
    body = "Long steps. " * 3000
    save(skills, {"core/pdf/SKILL.md": listed("pdf", body), "core/pdf/refs/SKILL.md": "An example"})
    scenario.model.will(calls("read_skill", name="pdf"), "Done.")
    await scenario.when("hi")
    assert "- pdf: About pdf." in scenario.model.requests[0].system
    assert "Long steps" not in scenario.model.requests[0].system
    assert scenario.model.requests[1].messages[-1].text.startswith(body.strip())
    assert scenario.then(SetupRead)[0].setup.problems == ()


async def test_a_cloned_collection_gives_its_skills_and_nothing_else(scenario, skills):
    files = {"plugins/office/skills/sheets/SKILL.md": listed("sheets"), "docs/skills.md": "A guide"}
    save(skills / "core/clone", files | {"node_modules/x/SKILL.md": listed("x")})
    (skills / "core/clone/plugins/again").symlink_to("../docs")
    (skills / "core/clone/docs/circle").symlink_to(".")
    loaded = await setup(scenario)
    assert ([skill.name for skill in loaded.skills], loaded.problems) == (["sheets"], ())


@pytest.mark.parametrize("link", ["core", "core/away", "context", "context/cli"])
async def test_a_linked_folder_outside_is_named_and_not_searched(scenario, skills, link):
    save(scenario.workspace, {"cli/SKILLS.md": "Private", "b/SKILLS.md": "Private"})
    (skills / link).parent.mkdir(parents=True)
    (skills / link).symlink_to(scenario.workspace)
    loaded = await setup(scenario)
    (problem,) = loaded.problems
    assert loaded.skills == ()
    assert problem.startswith(f"{skills / link}:1: It is a link that leads out")


@pytest.mark.parametrize(
    "field", ["metadata:\n  author: @me", "paths: **/*.py", "allowed-tools: *", "run: `make` first"]
)
async def test_a_field_that_starts_with_a_reserved_sign_spoils_no_skill(scenario, skills, field):
    save(skills, {"core/a/SKILL.md": f"---\ndescription: Use when: asked.\n{field}\n---\nSteps."})
    assert [s.description for s in (await setup(scenario)).skills] == ["Use when: asked."]


async def test_preferences_cascade_from_the_global_file_to_the_chats_own(scenario):
    order = ["PREFERENCES.md", "a.md", "a/PREFERENCES.md", "a/b.md", "a/b/PREFERENCES.md"]
    order += ["a/b/1.md", "a/b/1/PREFERENCES.md"]
    assert [d.name for d in (await setup(scenario)).preferences] == ["PREFERENCES.default.md"]
    save(scenario.config / "preferences", {name: name for name in [*order, "a/b/12.md", "b.md"]})
    await setup(scenario, "a/b/1")
    expected = "<Preferences>\n" + "\n\n".join(order) + "\n</Preferences>"
    assert expected in scenario.model.requests[-1].system


async def test_an_edit_applies_at_the_next_turn_even_if_size_and_time_stay(scenario, skills):
    for word in ("one", "two"):
        files = {"skills/core/a/SKILL.md": listed("a", word), "preferences/PREFERENCES.md": word}
        save(scenario.config, files)
        for name in files:
            os.utime(scenario.config / name, (0, 0))
        now = await setup(scenario)
        assert (now.skills[0].body, now.preferences[0].text) == (word, word)


async def test_a_bom_crlf_and_letter_case_change_nothing(scenario, skills):
    files = {"skills/core/a/SKILL.md": listed("a", "x\ny"), "skills/core/b/SKILLS.md": "x\ny"}
    files |= {"preferences/PREFERENCES.md": "x\ny"}
    save(scenario.config, files)
    clean = await setup(scenario)
    for name, text in files.items():
        (scenario.config / name).unlink()
        save(scenario.config, {name.lower(): "\ufeff\r\n" + text.replace("\n", "\r\n")})
    saved = await setup(scenario)
    assert [s.but(uri="") for s in saved.skills] == [s.but(uri="") for s in clean.skills]
    assert [d.text for d in saved.preferences] == ["x\ny"]


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (lambda path: path.write_text("---\nname: x\n---"), "`description` is missing"),
        (lambda path: path.write_text("---\ndescription: x\ntools: {a: b}\n---"), ":3: `tools`"),
        (lambda path: path.write_bytes(b"\x89PNG\0\0"), ":1: This is not text"),
        (lambda path: path.write_text(listed("s0")), "also named s0"),
        (lambda path: path.write_text("x" * 2**21), "over 1 MiB"),
        (lambda path: path.symlink_to(path.parents[3] / "outside.md"), "leads out"),
        (os.mkfifo, "not a regular file"),
    ],
)
async def test_one_broken_skill_is_named_and_nine_load(scenario, skills, spoil, words):
    save(skills, {f"core/s{n}/SKILL.md": listed(f"s{n}") for n in range(9)})
    save(scenario.config, {"outside.md": listed("outside")})
    (skills / "core/x").mkdir()
    spoil(skills / "core/x/SKILL.md")
    loaded = await setup(scenario)
    assert len(loaded.skills) == 9
    (problem,) = loaded.problems
    assert problem.startswith(str(skills / "core/x/SKILL.md"))
    assert words in problem


async def test_doctor_names_what_any_channel_would_fail_to_load(scenario, skills):
    save(skills, {"context/work/SKILL.md": "No front matter", "stray/SKILL.md": listed("stray")})
    (scenario.config / "preferences/work.md").write_bytes(b"\x89PNG\0\0")
    check = next(c for c in scenario.app.checks if "LibraryStages.check" in repr(c))
    found = [(finding.level, finding.text) for finding in await check()][1:]
    assert [level for level, _ in found] == ["error", "warning", "error"]
    for (_, text), name in zip(found, ("work/SKILL.md", "stray", "work.md"), strict=True):
        assert name in text


def test_a_first_start_makes_a_private_folder_and_deleted_files_stay_deleted(tmp_path):
    prepare_config_folder(folder := tmp_path / "a/config")
    assert folder.stat().st_mode & 0o077 == 0
    assert (folder / "skills/context/telegram/SKILLS.md").exists()
    shutil.rmtree(folder / "skills")
    prepare_config_folder(folder)
    assert not (folder / "skills").exists()


def test_a_first_start_leaves_the_users_files_alone(tmp_path):
    mine = {"preferences/PREFERENCES.default.md": "1", "skills/core/web-search/SKILL.md": "2"}
    save(tmp_path, mine)
    prepare_config_folder(tmp_path)
    assert {name: (tmp_path / name).read_text() for name in mine} == mine
    assert not (tmp_path / "skills/core/web-search/SKILLS.md").exists()


def test_no_starter_file_joins_the_users_own_in_other_letters(tmp_path):
    mine = {"preferences/preferences.default.md": "1", "skills/core/web-search/skill.md": "2"}
    save(tmp_path, mine)
    prepare_config_folder(tmp_path)
    for own in (tmp_path / name for name in mine):
        assert list(own.parent.iterdir()) == [own]


@pytest.mark.parametrize("name", ["file", "file/below"])
def test_an_unusable_config_folder_names_the_setting(tmp_path, name):
    (tmp_path / "file").touch()
    with pytest.raises(UsageError, match=r"file.*TAMAGO_CONFIG_BASE"):
        prepare_config_folder(tmp_path / name)


@pytest.mark.parametrize(
    ("encoding", "words"),
    [("cp1252", "Sign as José, and bill in £."), ("utf-16", "Zoë 🥚"), ("gbk", "请用中文回答。")],
)
async def test_skills_and_preferences_read_in_any_encoding(scenario, skills, encoding, words):
    (skills / "core/a").mkdir(parents=True)
    (skills / "core/a/SKILL.md").write_text(listed("a", words), encoding)
    (scenario.config / "preferences/PREFERENCES.md").write_text(words, encoding)
    loaded = await setup(scenario)
    assert (loaded.skills[0].body, loaded.preferences[0].text) == (words, words)


async def test_a_collections_hidden_folders_load_and_what_is_skipped_is_named(scenario, skills):
    loads = ["core/clone/skills/.curated/a", "core/clone/.claude/skills/b", "core/.system/c"]
    skipped = ["clone/skills/.curated/d", "core/.off", "core/1/2/3/4/5/6/e", "core/.system/c/f"]
    places = [*loads, *skipped, "core/clone/.git/g"]
    save(skills, {f"{place}/SKILL.md": listed(place.split("/")[-1]) for place in places})
    assert {skill.name for skill in (await setup(scenario)).skills} == {"a", "b", "c"}
    named = {line.split()[4].rstrip(",") for line in unloaded_skills(skills, *all_skills(skills))}
    assert named == {str(skills / place) for place in skipped}


async def test_other_agents_names_for_a_skills_folder_are_filled_in(scenario, skills):
    own = "{baseDir} {{baseDir}} ${CLAUDE_SKILL_DIR} ${SKILL_DIR} ${HERMES_SKILL_DIR} {skill_dir}"
    body = own + " ${CLAUDE_PLUGIN_ROOT} ${BASE_DIR} {name}"
    save(skills, {"core/plugin/skills/a/SKILL.md": listed("a", body)})
    plugin = skills / "core/plugin"
    filled = f"{plugin}/skills/a " * 6 + f"{plugin} ${{BASE_DIR}} {{name}}"
    assert (await setup(scenario)).skills[0].body == filled


async def test_the_list_of_skills_says_why_one_is_missing_from_it(scenario, skills):
    save(skills, {"core/pdf/SKILL.md": listed("pdf"), "weather/SKILL.md": listed("weather")})
    save(skills, {"context/work/SKILL.md": "No front matter"})
    loaded, broken, stray = (await scenario.when(",skills")).output.split("\n\n")
    assert loaded.startswith("- `pdf` (skill)")
    assert "context/work/SKILL.md:1: `description` is missing" in broken
    assert f"{skills}/weather, as it is in no group" in stray
