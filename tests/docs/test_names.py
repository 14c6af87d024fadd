"""Checks that what the manual names is real, and that it names all that a user can set or call."""

import inspect
import pkgutil
import re
import subprocess
import sys

import pytest
import typer

import tamago
from tamago import cli, wiring
from tamago.settings import Section
from tests.docs.pages import BLOCK, PAGES, ROOT

TEXTS = {page: page.read_text("utf-8") for page in [*PAGES, ROOT / "CHANGELOG.md"]}

MANUAL = "\n".join(TEXTS[page] for page in PAGES)

LAYERS = ("domain", "application", "projections", "adapters", "src")

SET_BY_THE_IMAGE = {"TAMAGO_SANDBOX", "TAMAGO_SANDBOX_HOME", "TAMAGO_WRITABLE_SKILLS"}

COMMANDS = typer.main.get_command(cli.app).commands


def anchors(page):
    headings = re.findall(r"^#+ (.*)", BLOCK.sub("", page.read_text("utf-8")), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Gives the file and the anchor of each link within the project."""
    targets = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", BLOCK.sub("", TEXTS[page]))
    return [((page.parent / path).resolve() if path else page, name) for path, name in targets]


def settings():
    """Gives the fields of every section, by name."""
    for package in (wiring, cli):
        for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            pkgutil.resolve_name(module.name)
    return {n: field for each in Section.__subclasses__() for n, field in each.model_fields.items()}


def test_every_link_leads_somewhere():
    assert [
        (page.name, target.name, anchor)
        for page in TEXTS
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ] == []


def test_the_readme_leads_to_every_page():
    assert set(PAGES[1:]) <= {target for target, _ in links(PAGES[0])}


def test_every_page_that_the_code_points_to_exists():
    files = [path for layer in (*LAYERS, "scripts") for path in (ROOT / layer).rglob("*.py")]
    code = "\n".join(path.read_text("utf-8") for path in [*files, ROOT / "docker-compose.yml"])
    named = set(re.findall(r"\bdocs/[\w-]+\.md", code))
    assert named
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_every_path_in_the_project_exists():
    folders = "|".join((*LAYERS, "scripts", "tests", "examples", "benchmarks", r"\.ci"))
    named = set(re.findall(rf"(?<![\w/])(?:{folders})/[\w/.-]*[\w/]", MANUAL))
    assert named
    assert [name for name in named if not (ROOT / name).exists()] == []


def test_the_settings_are_those_that_the_code_and_compose_read():
    real = {
        field.validation_alias or f"TAMAGO_{name.upper()}" for name, field in settings().items()
    }
    real |= set(re.findall(r"\$\{(TAMAGO_\w+)", (ROOT / "docker-compose.yml").read_text()))
    assert set(re.findall(r"TAMAGO_[A-Z_]*[A-Z]\b", "".join(TEXTS.values()))) - real == set()
    assert {name for name in real if not re.search(rf"\b{name}\b", MANUAL)} == SET_BY_THE_IMAGE


def test_the_defaults_in_the_table_of_settings_are_the_real_ones():
    fields = settings()
    rows = re.findall(r"^\| `TAMAGO_(\w+)` \| (?:(\d+)|`(\S+)`) \|", MANUAL, re.MULTILINE)
    stated = {name.lower(): number or word for name, number, word in rows}
    assert len(stated) > 10
    assert stated == {name: str(fields[name].default).lower() for name in stated}


def test_the_commands_are_those_of_the_command_line():
    assert set(re.findall(r"(?:`|^\$ |^|run )tamago ([a-z]+)", MANUAL, re.MULTILINE)) == set(
        COMMANDS
    )


def test_every_subcommand_and_option_belongs_to_its_command():
    for name, words in re.findall(r"\btamago ([a-z]+) ([^`\n|#]*)", MANUAL):
        if command := COMMANDS.get(name):
            if hasattr(command, "commands") and (first := re.match(r"[a-z]+", words)):
                assert first[0] in command.commands, (name, words)
                command = command.commands[first[0]]
            options = {option for each in command.params for option in each.opts}
            assert set(re.findall(r"(?<!\S)--?[a-z][a-z-]*", words)) <= options, (name, words)


async def test_every_chat_command_is_named(scenario):
    listed = set(re.findall(r"`,(\w+)", (await scenario.when(",help")).output))
    assert listed
    assert listed - set(re.findall(r"`[,/](\w+)", MANUAL)) == set()


@pytest.mark.parametrize(
    "names",
    [
        tamago.__all__,
        [name for name in vars(tamago.Agent) if not name.startswith("_")],
        list(inspect.signature(tamago.Agent).parameters),
    ],
    ids=["exports", "methods", "arguments"],
)
def test_the_sdk_page_names_the_whole_sdk(names):
    page = TEXTS[ROOT / "docs/sdk.md"]
    assert [name for name in names if not re.search(rf"\b{name}\b", page)] == []


def test_no_setting_of_the_manual_is_taken_for_a_misspelt_one(tmp_path):
    # The warning knows only the sections that a start has imported, so ask a process of its own.
    code = (
        "import os, sys, tamago.bootstrap, tamago.settings\n"
        "settings = tamago.settings.Settings.load()\n"
        "os.environ.update(dict.fromkeys(sys.argv[1:], '1'))\n"
        "print(*settings.warnings(), sep='\\n')"
    )
    names = {*re.findall(r"TAMAGO_[A-Z_]*[A-Z]\b", MANUAL), *SET_BY_THE_IMAGE, "TAMAGO_XYZZY"}
    shown = subprocess.check_output(
        [sys.executable, "-c", code, *names], env={"TAMAGO_CONFIG_BASE": str(tmp_path)}, text=True
    )
    assert [line.split()[0] for line in shown.splitlines()] == ["TAMAGO_XYZZY"]
