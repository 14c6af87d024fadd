"""Encodings, line numbers and diffs in the file tools."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tamago.adapters.fronts.terminal.audience import TerminalAudience
from tamago.adapters.workspace.files import HEAD_BYTES
from tamago.adapters.workspace.paging import Wanted, page, window_of
from tamago.domain.agent.files import DIFF_LINES, FileChanged, short_diff
from tamago.domain.redaction import MARKER, Redactor
from tamago.testing import calls
from tests.support.tools import use

KEY = "sk-QZQZQZQZQZQZQZQZQZQZQZ"


@pytest.mark.parametrize(
    ("encoding", "text", "old", "new"),
    [
        ("cp1252", "name,city\r\nJosé,Málaga\r\n", "José", "Muñoz €"),
        ("cp1252", "item,price\ntea,£5\n", "tea", "crème"),
        ("cp1250", "imię,miasto\nŁukasz,Łódź\n", "Łukasz", "Michał"),
        ("cp1251", "имя,город\nИван,Москва\n", "Иван", "Пётр"),  # noqa: RUF001
        ("shift_jis", "名前,住所\n田中,東京\n", "田中", "表さん"),
        ("gbk", "姓名,城市\n张三,北京\n", "张三", "李四"),
        ("big5", "姓名,城市\n張三,臺北\n", "張三", "許功蓋"),
        ("euc_kr", "이름,도시\n김철수,서울\n", "서울", "부산"),
        ("utf-16-le", "\ufeffJosé\r\n", "José", "🥚"),
        ("utf-16-be", "\ufeffJosé\r\n", "José", "🥚"),
        ("utf-16-le", "name,city\nJosé,Málaga\n", "José", "Zoë"),
        ("utf-8", "\ufeffJosé\n", "José", "🥚"),
        ("utf-8", "\x1b[31mplain\x1b[0m\n", "plain", "🥚"),
    ],
)
async def test_text_is_read_and_written_in_its_own_encoding(scenario, encoding, text, old, new):
    (path := scenario.workspace / "a.csv").write_bytes(text.encode(encoding))
    shown = (await use(scenario, "read_file", path="a.csv")).text
    assert shown == text.removeprefix("\ufeff")
    await use(scenario, "edit_file", path="a.csv", old=old, new=new)
    assert path.read_bytes() == text.replace(old, new).encode(encoding)
    path.write_bytes(text.encode(encoding))
    await use(scenario, "write_file", path="a.csv", content=shown + new)
    assert path.read_bytes() == (text + new).encode(encoding)


async def test_a_character_that_the_encoding_lacks_is_named_and_nothing_changes(scenario):
    (path := scenario.workspace / "a").write_bytes(before := "José,Málaga".encode("cp1252"))
    edit = await use(scenario, "edit_file", path="a", old="José", new="José → 東")
    write = await use(scenario, "write_file", path="a", content="é → 東")
    for result in (edit, write):
        assert (result.ok, "cp1252, which cannot hold → 東." in result.text) == (False, True)
    assert path.read_bytes() == before


async def test_a_stray_byte_in_utf_8_spoils_only_itself(scenario):
    (path := scenario.workspace / "a").write_bytes(("naïve → 東京\n" * 5).encode() + b"\xff end")
    assert (await use(scenario, "read_file", path="a")).text.endswith("東京\n\ufffd end")
    await use(scenario, "edit_file", path="a", old="end", new="stop")
    assert path.read_bytes().endswith(b"\n\xff stop")


async def test_a_secret_in_utf_16_is_neither_shown_nor_recorded(scenario):
    scenario.app.redactor.learn([KEY])
    (path := scenario.workspace / "a").write_text(f"key={KEY}\nport=1\n", "utf-16")
    shown = (await use(scenario, "read_file", path="a")).text
    assert shown == f"key={MARKER}\nport=1\n"
    await use(scenario, "edit_file", path="a", old="port=1", new="port=2")
    (change,) = scenario.then(FileChanged)
    assert change.before is None
    assert change.diff.endswith(f" key={MARKER}\n-port=1\n+port=2")
    assert path.read_text("utf-16") == f"key={KEY}\nport=2\n"


async def test_lines_are_read_by_number_even_in_a_file_too_large_to_hold(scenario):
    (scenario.workspace / "a").write_text("one\ntwo\nthree\nfour")
    (scenario.workspace / "big").write_text(("x" * 1023 + "\n") * (HEAD_BYTES // 1024) + "a\nb\n")
    middle = await use(scenario, "read_file", path="a", line=2, lines=2)
    assert middle.text == "two\nthree\n\n[Lines 2-3. Read on with line=4.]"
    assert (await use(scenario, "read_file", path="a", line=4, offset=0)).text == "four"
    assert "ends before line 5" in (await use(scenario, "read_file", path="a", line=5)).text
    assert not (await use(scenario, "read_file", path="a", line=-1)).ok
    assert (await use(scenario, "read_file", path="big", line=HEAD_BYTES // 1024 + 2)).text == "b\n"


def test_no_choice_of_lines_shows_part_of_a_key_that_spans_them():
    key = "-----BEGIN-----\nQQQQ\nZZZZ\n-----END-----"
    redactor, text = Redactor([key]), f"a\n{key}\nb\n".encode()
    for wanted in (Wanted(0, line, lines) for line in range(1, 7) for lines in range(1, 4)):
        assert not re.search("Q|Z|---", page(window_of(text, wanted, redactor), wanted, redactor))


@settings(max_examples=40, derandomize=True)
@given(st.lists(st.sampled_from([0, 1, 50, 3000, 9000]), max_size=12), st.integers(1, 5))
def test_following_the_notes_from_any_line_reads_each_character_once(widths, lines):
    text, redactor = "".join("é" * width + "\n" for width in widths), Redactor()
    wanted, pages = Wanted(0, 1, lines), []
    while wanted:
        shown = page(window_of(text.encode(), wanted, redactor), wanted, redactor)
        note = re.search(r"\n\[.* Read on with (\w+)=(\d+)\.]$", shown)
        pages.append(shown[: note.start()] if note else shown)
        wanted = note and Wanted(lines=lines)._replace(**{note[1]: int(note[2])})
    assert "".join(pages) == text


async def test_the_terminal_shows_an_edit_as_a_diff(scenario, capsys):
    (scenario.workspace / "a").write_text("one\ntwo\n")
    scenario.model.will(calls("edit_file", path="a", old="two", new="2"), "Done.")
    await scenario.when("go", audience=TerminalAudience())
    assert "    @@ -1,2 +1,2 @@\n     one\n    -two\n    +2\n" in capsys.readouterr().err


def test_a_diff_has_true_line_numbers_and_is_short():
    before = "".join(f"line {n}\n" for n in range(1, 5001))
    assert short_diff("a", before, before.replace("line 4000\n", "new\n")).split("\n") == [
        *("--- a", "+++ a", "@@ -3998,5 +3998,5 @@", " line 3998", " line 3999"),
        *("-line 4000", "+new", " line 4001", " line 4002"),
    ]
    created = short_diff("a", "", before).split("\n")
    assert (len(created), created[3], created[-1]) == (DIFF_LINES + 1, "+line 1", "…")
