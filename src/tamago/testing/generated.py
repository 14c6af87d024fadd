"""Writes the pytest file that `export --test` puts beside a recording."""

import re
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
    # `formatting` and `files`.
    assert run.status == $status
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
    run = await _last_run(record)
    values = {"status": run.status, "actions": run.actions, "replies": run.replies}
    return _TEST.substitute({k: _literal(v) for k, v in values.items()}, name=_literal(recording))


async def _last_run(record: RecordedRuns) -> Rerun:
    """Gives the run as recorded, or as rerun if the record lacks the parts that were delivered."""
    outcomes = [each for each in (await rerun(record))[0] if not each.skipped]
    if not outcomes:
        raise TamagoError("No test was written: only a run that has ended can be rerun.")
    last = next((each for each in reversed(outcomes) if not each.is_summary), outcomes[-1])
    recorded, today = last.recorded, last.today
    side = recorded if recorded and (recorded.delivered or not today) else today
    assert side
    return Rerun(side.entries, side)


def _literal(value: object) -> str:
    return indent(pformat(value, width=72), " " * 8).lstrip()
