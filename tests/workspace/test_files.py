import os
import re
import shutil

import pytest

from tamago.adapters.workspace.places import Places
from tamago.domain.agent.files import UNDO_LIMIT, FileChanged, digest, edited
from tamago.domain.errors import Failed
from tamago.domain.redaction import MARKER
from tamago.domain.text import OUTPUT_LIMIT
from tamago.testing import Scenario, calls
from tamago.wiring import workspace
from tests.support.tools import use

KEY = "sk-QZQZQZQZQZQZQZQZQZQZQZ"


async def test_a_file_that_fits_is_read_whole(scenario):
    (scenario.workspace / "a").write_text("x" * OUTPUT_LIMIT)
    assert (await use(scenario, "read_file", path="a")).text == "x" * OUTPUT_LIMIT


@pytest.mark.parametrize("text", ["line 🥚\n" * 4000, "a" + "🥚" * 9000], ids=["lines", "one line"])
async def test_the_pages_of_a_file_add_up_to_it(scenario, text):
    (scenario.workspace / "a").write_text(text, encoding="utf-8-sig")
    pages, offset = [], 0
    while offset is not None:
        page = (await use(scenario, "read_file", path="a", offset=offset)).text
        cut = re.search(r"\n\[Cut at .*offset=(\d+)\.]$", page)
        pages.append(page[: cut.start()] if cut else page)
        offset = int(cut[1]) if cut else None
    assert "".join(pages) == text
    assert len(pages) == 3


async def test_no_offset_shows_part_of_a_key(scenario):
    scenario.app.redactor.learn([KEY])
    (scenario.workspace / "a").write_text(KEY * 2000)
    for offset in (0, 7, 1010):
        page = (await use(scenario, "read_file", path="a", offset=offset)).text
        assert page.replace(MARKER, "").startswith("\n[Cut at")


async def test_what_is_no_small_text_file_says_how_to_go_on(scenario):
    with (scenario.workspace / "huge").open("w") as huge:
        huge.write("words\n" * 4000)
        huge.truncate(2**31)
    os.mkfifo(scenario.workspace / "pipe")
    (scenario.workspace / "image").write_bytes(b"\x89PNG\0\0")
    expected = {
        "huge": "of 2147483648. Read on with offset=",
        "pipe": "use bash",
        "image": "binary (6 bytes)",
        ".": "huge\nimage\npipe",
        "missing": "No such file",
    }
    for path, words in expected.items():
        assert words in (await use(scenario, "read_file", path=path)).text
    assert "FIFO" in (await use(scenario, "write_file", path="pipe", content="")).text


async def test_the_database_is_never_opened_since_that_would_drop_its_locks(scenario):
    (scenario.workspace / "link").symlink_to(scenario.config / "tamago.db-shm")
    for path in (str(scenario.config / "tamago.db"), "link"):
        assert "database" in (await use(scenario, "read_file", path=path)).text
        assert "database" in (await use(scenario, "write_file", path=path, content="")).text


async def test_a_write_makes_folders_and_records_what_was_there(scenario):
    path = scenario.workspace / "new/a.txt"
    await use(scenario, "write_file", path="new/a.txt", content="")
    assert scenario.then(FileChanged) == [FileChanged(path=str(path), digest=digest(b""))]
    await use(scenario, "write_file", path="new/a.txt", content="one\r\n")
    assert scenario.then(FileChanged)[0].before == b""
    await use(scenario, "edit_file", path="new/a.txt", old="one", new="two")
    assert scenario.then(FileChanged)[0].before == b"one\r\n"
    assert [file.read_bytes() for file in path.parent.iterdir()] == [b"two\r\n"]


@pytest.mark.parametrize(
    ("content", "why"), [(KEY, "secret"), ("x" * (UNDO_LIMIT + 1), "1 MiB")], ids=["key", "big"]
)
async def test_some_earlier_content_stays_out_of_the_log(scenario, content, why):
    scenario.app.redactor.learn([KEY])
    (scenario.workspace / "a").write_text(content)
    assert (await use(scenario, "write_file", path="a", content="new")).ok
    (change,) = scenario.then(FileChanged)
    assert change.before is None
    assert why in change.lost


async def test_an_edit_can_neither_split_a_key_nor_guess_at_it(scenario):
    scenario.app.redactor.learn([KEY])
    (path := scenario.workspace / "a").write_text(f"key={KEY}\nport=1")

    right = await use(scenario, "edit_file", path="a", old="key=sk-", new="key=sk- ")
    wrong = await use(scenario, "edit_file", path="a", old="key=pk-", new="key=pk- ")
    await use(scenario, "edit_file", path="a", old="port=1", new="port=2")

    assert right == wrong
    assert path.read_text() == f"key={KEY}\nport=2"


async def test_a_folder_is_listed_despite_a_link_that_leads_nowhere(scenario):
    (scenario.workspace / "loop").symlink_to("loop")
    (scenario.workspace / "sub").mkdir()
    assert (await use(scenario, "read_file", path=".")).text.endswith("\nloop\nsub/")


async def test_a_folders_name_is_not_written_as_a_file(scenario):
    assert not (await use(scenario, "write_file", path="notes/", content="")).ok
    assert list(scenario.workspace.iterdir()) == []


async def test_a_write_keeps_mode_and_links(scenario):
    script, link, twin = (scenario.workspace / name for name in ("script", "link", "twin"))
    script.touch()
    script.chmod(0o750)
    link.symlink_to("script")
    await use(scenario, "write_file", path="link", content="one")
    assert (script.read_text(), script.stat().st_mode & 0o777) == ("one", 0o750)
    twin.hardlink_to(script)
    await use(scenario, "write_file", path="link", content="two")
    assert twin.read_text() == "two"


@pytest.mark.parametrize(
    ("data", "old", "new", "result"),
    [
        (b"\xef\xbb\xbfa\r\nb\r\n", "a\nb", "a\nx\nb", b"\xef\xbb\xbfa\r\nx\r\nb\r\n"),
        (b"a\r\nb\r\n", "b", "b\nc", b"a\r\nb\r\nc\r\n"),
        (b"a\nb\nc\r\nd\n", "c\nd", "e\nf", b"a\nb\ne\r\nf\n"),
        (b"caf\xe9 a\n", " a", " b", b"caf\xe9 b\n"),
    ],
)
async def test_an_edit_changes_only_its_match(scenario, data, old, new, result):
    (path := scenario.workspace / "a").write_bytes(data)
    await use(scenario, "edit_file", path="a", old=old, new=new)
    assert path.read_bytes() == result


@pytest.mark.parametrize(("old", "why"), [("aa", "more than once"), ("b", "not in"), ("", "empty")])
def test_an_edit_needs_exactly_one_match(old, why):
    with pytest.raises(Failed, match=why):
        edited("aaa", old, "x")


async def test_no_skills_uri_leads_out_of_the_skills_folder(scenario):
    (scenario.config / "outside").write_text("private")
    (scenario.config / "skills/link").symlink_to(scenario.config)
    for path in ("../outside", f"{scenario.config}/outside", "link/outside", "core/../../outside"):
        assert "leads out" in (await use(scenario, "read_file", path=f"skills:{path}")).text
    inside = await use(scenario, "read_file", path="skills:core/web-search/SKILLS.md")
    assert "web_search" in inside.text


@pytest.mark.parametrize(
    ("path", "reading", "writing"),
    [
        ("notes/a.txt", "", ""),
        ("sub/../a.txt", "", ""),
        (".env", "", "dotfile"),
        ("AGENTS.md", "", "AGENTS.md"),
        ("docs/agents.md", "", ""),
        (".git/hooks/pre-commit", "", "dotfile"),
        ("to-hooks/pre-commit", "", "dotfile"),
        (".linked-rc", "", "dotfile"),
        ("../work-2/a", "outside", "outside"),
        ("way-out/a", "outside", "outside"),
        ("~/a", "outside", "outside"),
        ("skills:core/a/run.sh", "", "config"),
        ("../config/mcp.json", "outside", "config"),
    ],
)
def test_risk_follows_where_a_path_really_leads(tmp_path, path, reading, writing):
    work = tmp_path / ".hidden/work"
    work.mkdir(parents=True)
    for name, target in {"way-out": "..", "to-hooks": ".git/hooks", ".linked-rc": "rc"}.items():
        (work / name).symlink_to(target)
    places = Places(work.with_name("config"))
    target = places.locate(path, str(work)).resolve()
    risks = places.read_risk(target, str(work)), places.write_risk(path, str(work))
    for risk, word in zip(risks, (reading, writing), strict=True):
        assert word in risk.action if word else risk is None


async def test_with_nobody_to_ask_only_harmless_calls_run(tmp_path):
    async with Scenario(tmp_path, approval="ask") as scenario:
        risky = calls("bash", command="ls"), calls("write_file", path=".rc", content="x")
        scenario.model.will(calls("write_file", *risky, path="a", content="x"), "Done.")
        assert "--yes" in (await scenario.when("go")).output
        assert [path.name for path in scenario.workspace.iterdir()] == ["a"]
        assert scenario.shell.commands == []


async def test_files_act_the_same_through_a_sandbox_program(scenario):
    await scenario.restart(sandbox=shutil.which("env"))
    files, path = workspace.files(scenario.app), scenario.workspace / "in/a.txt"
    assert await files.read_if_there(path, limit=9) is None
    assert await files.create(path, b"\xff\0") == path
    assert await files.create(path, b"other") == path.with_name("a-2.txt")
    assert await files.read(path, limit=9) == b"\xff\0"
    with pytest.raises(Failed, match="folder"):
        await files.write(path.parent, b"")
