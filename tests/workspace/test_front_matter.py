from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tamago.adapters.library.documents import FileProblem
from tamago.adapters.library.front_matter import parse_page, read_page
from tamago.adapters.library.skills import Depends, load_skill

PATH = Path("AGENT.md")
CLEAN = "---\nname: a\nversion: 1.0\nstates:\n  one:\n    - yes: two\n    - 1: ~\n---\nBody\ntext\n"
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(25))


def fields(front):
    return parse_page(f"---\n{front}\n---\n", PATH).fields


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(" ", "\xa0"),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "\n \n" + CLEAN + "\n\n",
        CLEAN.replace("---", "--- ").rstrip(),
    ],
)
def test_a_file_reads_the_same_however_it_is_saved(tmp_path, text):
    (tmp_path / PATH).write_bytes(text.encode())
    page = read_page(tmp_path / PATH)
    states = {"one": [{"yes": "two"}, {"1": None}]}
    assert page.fields == {"name": "a", "version": "1.0", "states": states}
    assert page.body == "Body\ntext"


def test_lines_count_from_the_top_of_the_file():
    page = parse_page("\n" + CLEAN, PATH)
    assert [page.line("name"), page.line("states", "one", 1), page.line("states", "x")] == [3, 8, 5]


@pytest.mark.parametrize("text", ["Body", "---\n---\nBody", "---\n\n# nothing\n---\n\nBody"])
def test_front_matter_may_be_absent_or_empty(text):
    page = parse_page(text, PATH)
    assert (page.fields, page.body) == ({}, "Body")


@pytest.mark.parametrize(
    "words",
    [
        "Use when: asked",
        "Use for:",
        "[beta] a: b",
        '"Hi" means: hello',
        "`x` runs",
        "One\n  two: 2",
    ],
)
def test_a_description_needs_no_quotes(words):
    read = fields(f"description: {words}\nuses: [a]")
    assert read == {"description": " ".join(words.split()), "uses": ["a"]}


def test_mending_a_description_leaves_other_fields_alone():
    read = fields("description: a: b\ncompatibility: >\n  c: d\nx: 'e: f'\ny: g # h: i\nz: {j: k}")
    assert list(read.values()) == ["a: b", "c: d\n", "e: f", "g", {"j": "k"}]


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("\n---\nname: a\nBody", 2, "Add a ---"),
        ("---\na: 1\nb: [x, y\nc: 2\n---", 3, "close brackets"),
        ("---\na:\n\tb: 1\n---", 3, "Indent with spaces"),
        ("---\na: 1\nb: \x01\n---", 3, "control character"),
        ("---\na: 1\na: 2\n---", 3, "given twice"),
        ('---\na: "\\U00110000"\n---', 2, "escape"),
        ('---\na: "\\UFFFFFFFF"\n---', 2, "escape"),
        ("---\n%YAML 1.3\n---", 2, "directive"),
        ("---\n- a\n---", 2, "key: value"),
        ("---\na: &a [*a]\n---", 2, "nested"),
        ("---\na: " + "[" * 2000 + "\n---", 2, "nested"),
        ("---\na: " + "x" * 70_000 + "\n---", 1, "64 KiB"),
        (f"---\n{BOMB}---", 2, "aliases"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_an_error_names_the_file_the_line_and_the_fix(text, line, words):
    with pytest.raises(FileProblem, match=f"^AGENT.md:{line}: .*{words}"):
        parse_page(text, PATH)


@given(st.text("ab:-[]{}#&*!|>'\"%? \n\t,~", max_size=30))
def test_any_front_matter_is_read_or_named_as_a_problem(front):
    try:
        assert isinstance(fields(front), dict)
    except FileProblem as problem:
        assert 1 <= problem.line <= front.count("\n") + 3  # noqa: PT017


def test_a_published_skill_loads_with_its_tools_and_dependencies(tmp_path):
    front = (
        "name: PDF\ndescription: >\n  Reads\n  PDFs.\nlicense: MIT\nmetadata: {version: 1.0}\n"
        "tools: bash, read_file\ntama:\n  depends:\n    apt: [poppler-utils]\n    uv:\n"
    )
    (tmp_path / "SKILL.md").write_text(f"---\n{front}---\n" + "word " * 20_000)
    loaded = load_skill(tmp_path)
    assert (loaded.skill.name, loaded.skill.description) == ("PDF", "Reads PDFs.")
    assert (loaded.skill.tools, len(loaded.skill.body)) == (("bash", "read_file"), 99_999)
    assert loaded.depends == Depends(apt=("poppler-utils",))


PIECES = st.sampled_from(["a", "é", "1", " ", "null", *":#\"'\\[}&*!|>-~,\t\xa0\u2028"])
VALUES = st.lists(PIECES, max_size=4).map("".join)
LINES = st.builds(
    str.format,
    st.sampled_from(["{}: {}", "{}: a{}", '{}:  "{}" ']),
    st.sampled_from(["name", "null", "a-b"]),
    VALUES,
)


@given(st.lists(LINES, min_size=1, max_size=2))
def test_simple_lines_read_the_same_without_the_yaml_parser(lines):
    def read(*more):
        try:
            return parse_page("\n".join(["---", *lines, *more, "---"]), PATH)
        except FileProblem:
            return None

    assert read() == read("# Only the parser reads comments.")
