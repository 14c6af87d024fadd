"""Plants bugs in a copy of the source, one at a time, and checks that rerun reproduces each.

    python scripts/plant-bugs.py [NAME...]

A bug counts if a good recording differs on the buggy code, and if the test that is exported from
the buggy code fails there and passes on the sound code. The model is scripted, on loopback.
"""

import asyncio
import json
import os
import shutil
import sys
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).parents[1]
sys.path.insert(0, str(ROOT))

from planted_bugs import BUGS  # noqa: E402

BY_NAME = {bug.name: bug for bug in BUGS}
LIBRARIES = (
    "aiohttp",
    "genai_prices.data",
    "openai",
    "pydantic_settings",
    "pytest",
    "sqlalchemy",
    "telegram",
    "typer",
)
"""Imported once, before the forks."""


def tamago(config, *arguments):
    """Runs the command in this process, and so on the copy that it was started with."""
    from typer.testing import CliRunner

    from tamago.cli import app

    settings = {"TAMAGO_CONFIG_BASE": str(config), "TAMAGO_WORKSPACE": str(config.parent)}
    return CliRunner().invoke(app, list(map(str, arguments)), env=settings, catch_exceptions=False)


def record(bug, folder, *options):
    """Has the bug's conversation, and exports it to run.jsonl in the folder."""

    async def converse():
        async with bug.chat(folder, **bug.settings) as day:
            await bug.conversation(day)
            return ["--channel", day.channel] if bug.whole_channel else ["last"]

    runs = asyncio.run(converse())
    done = tamago(folder / "config", "export", *runs, "-o", folder / "run.jsonl", *options)
    assert done.exit_code == 0, done.output


def differing_layers(bug, folder):
    options = ["--json", *["--current"] * bug.current]
    done = tamago(folder / "config", "rerun", folder / "run.jsonl", *options)
    layers = [each["layer"] for row in json.loads(done.stdout) for each in row["differences"]]
    assert done.exit_code == bool(layers), done.output
    return list(dict.fromkeys(layers))


def assert_what_is_right(bug, folder):
    """Edits the exported test as its reader would."""
    text = (folder / "test_run.py").read_text("utf-8").partition("    assert ")[0]
    options = f"current={bug.current}, config_base={str(folder / 'config')!r}"
    text = text.replace("current=False)[-1]", f"{options})\n    run = runs[-1]")
    text = text.replace("run = rerun_recording", "runs = rerun_recording")
    (folder / "test_run.py").write_text(f"{text}    assert {bug.right}\n", "utf-8")


def test_outcome(folder):
    """`red` only if the assertion itself fails."""
    import pytest

    class Watcher:
        outcome = "error"

        def pytest_runtest_makereport(self, call):
            if call.when == "call" and call.excinfo is None:
                self.outcome = "green"
            elif call.when == "call" and call.excinfo.traceback[-1].path.name == "test_run.py":
                self.outcome = "red"

    options = ["-o", "asyncio_default_fixture_loop_scope=function"]
    options += ["-p", "no:terminal", "-p", "no:cacheprovider", "--import-mode=importlib"]
    pytest.main(
        [*options, "--rootdir", str(folder.parents[1]), str(folder)], [watcher := Watcher()]
    )
    return watcher.outcome


def when_sound(bug, work):
    record(bug, work / "good" / bug.name)
    return differing_layers(bug, work / "good" / bug.name)


def when_broken(bug, work):
    folder = work / "bad" / bug.name
    record(bug, folder, "--test")
    assert_what_is_right(bug, folder)
    return differing_layers(bug, work / "good" / bug.name), test_outcome(folder)


def when_fixed(bug, work):
    return test_outcome(work / "bad" / bug.name)


def on_the_copy(stage, work, bugs):
    """Gives a stage's result for each bug, from a new process that imports the copy."""
    with ProcessPoolExecutor(1, get_context("fork")) as process:
        return process.submit(_each, stage, work, [bug.name for bug in bugs]).result()


def _each(stage, work, names):
    sys.path.insert(0, str(work / "source"))
    assert import_module("tamago").__file__.startswith(str(work))
    return [stage(BY_NAME[name], work) for name in names]


def with_bug(bug, work):
    file = work / "source/tamago" / bug.file
    text = file.read_text("utf-8")
    try:
        rewrite(file, text.replace(bug.sound, bug.broken))
        [result] = on_the_copy(when_broken, work, [bug])
        print(f"Planted {bug.name}: {result}", file=sys.stderr)
        return result
    finally:
        rewrite(file, text)


def rewrite(file, text):
    file.write_text(text, "utf-8")
    for compiled in file.parent.glob(f"__pycache__/{file.stem}.*"):
        compiled.unlink()


def main(bugs, work):
    for bug in bugs:
        if (ROOT / bug.file).read_text("utf-8").count(bug.sound) != 1:
            return f"{bug.name}: {bug.file} no longer holds {bug.sound!r} just once."
    shutil.copytree(ROOT / "src/tamago", work / "source/tamago")
    false_alarms = on_the_copy(when_sound, work, bugs)
    broken = [with_bug(bug, work) for bug in bugs]
    fixed = on_the_copy(when_fixed, work, bugs)
    caught = 0
    for bug, alarm, (layers, before), after in zip(bugs, false_alarms, broken, fixed, strict=True):
        caught += bool(layers and not alarm and (before, after) == ("red", "green"))
        seen = f"DIFFERS ON SOUND CODE: {alarm}" if alarm else ", ".join(layers) or "NOT SEEN"
        print(f"{bug.name:30} {before} -> {after:6} {seen}")
    print(f"{caught} of {len(bugs)} bugs were seen, and had a test that the fix turned green.")
    return caught != len(bugs)


if __name__ == "__main__":
    for name in [name for name in os.environ if name.startswith("TAMA")]:
        del os.environ[name]
    for library in LIBRARIES:
        import_module(library)
    with TemporaryDirectory() as folder:
        sys.exit(main([BY_NAME[name] for name in sys.argv[1:]] or BUGS, Path(folder).resolve()))
