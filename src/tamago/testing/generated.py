"""Writes the pytest file that `export --test` puts beside a recording."""

import re
from collections.abc import Sequence
from pathlib import Path
from pprint import pformat
from string import Template
from textwrap import indent

from tamago.application.history.record import RecordedRuns
from tamago.domain.errors import TamagoError
from tamago.testing.reruns import Rerun
from tamago.world.rerun import rerun

_TEST = Template('''\
"""Reruns a recording on today's code, offline: no key, no network and no command is needed."""

from pathlib import Path

RECORDING = Path(__file__).with_name($name)


def test_what_the_user_gets_today(rerun_recording):
    # With current=True the run has your skills, preferences and agents as they are now.
    run = rerun_recording(RECORDING, current=False)[-1]

    # This is what happened. Change it to what should have happened: the test then fails until the
    # cause is fixed. A run also has `requests`, `wire`, `results`, `questions`, `commands`,
    # `formatting`, `uploads` and `files`.
$gaps    assert run.status == $status
    assert run.actions == $actions
    assert run.replies == $replies
''')


def recording_and_test(named: Path) -> tuple[Path, Path]:
    """Gives the paths of both files, from that of either."""
    if named.suffix == ".py":
        return named.with_suffix(".jsonl"), named
    name = re.sub(r"\W", "_", named.stem).removeprefix("test_")
    return named, named.parent / f"test_{name}.py"


async def source_of_test(recording: str, record: RecordedRuns) -> str:
    """Gives a test that asserts what happened in the record's last run."""
    run, gaps = await _last_run(record)
    values = {"status": run.status, "actions": run.actions, "replies": run.replies}
    literals = {name: _literal(value) for name, value in values.items()}
    return _TEST.substitute(literals, name=_literal(recording), gaps=_warning(gaps))


def _warning(gaps: Sequence[str]) -> str:
    """Names the code that does not run, since a fix there cannot turn the test green."""
    lines = ["A fix changes nothing where the record has:", *(f"- {gap}" for gap in gaps)]
    return "".join(f"    # {line}\n" for line in lines) if gaps else ""


async def _last_run(record: RecordedRuns) -> tuple[Rerun, Sequence[str]]:
    """Gives the run as recorded, or as rerun if the record lacks the parts that were delivered."""
    outcomes = [each for each in (await rerun(record))[0] if not each.skipped]
    if not outcomes:
        raise TamagoError("No test was written: only a run that has ended can be rerun.")
    last = next((each for each in reversed(outcomes) if not each.is_summary), outcomes[-1])
    recorded, today = last.recorded, last.today
    side = recorded if recorded and (recorded.delivered or not today) else today
    assert side
    return Rerun(side.entries, side), last.gaps


def _literal(value: object) -> str:
    """Writes a value to be edited: a long list gets a line for each item."""
    if not isinstance(value, list) or len(repr(value)) <= 72:
        return repr(value)
    items = "".join(f"{pformat(item, width=88)},\n" for item in value)
    return f"[\n{indent(items, ' ' * 8)}    ]"
