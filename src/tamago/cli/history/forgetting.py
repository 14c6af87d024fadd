"""What `forget` asks and prints."""

import signal
import sys
from collections.abc import Sequence
from textwrap import fill

from tamago.application.history.forgetting import Forgetting
from tamago.cli.showing import say
from tamago.domain.errors import TamagoError, UsageError
from tamago.domain.text import counted


def confirm_and_erase(forgetting: Forgetting, *, yes: bool) -> None:
    if not yes:
        _confirm(forgetting)
    events = forgetting.erase()
    say(f"Forgot {counted(len(forgetting.chosen), 'run')} ({counted(events, 'event')} erased).")
    if forgetting.built_on:
        say(f"Runs built on it, which are erased too:\n{_ids(forgetting.built_on)}")
    if forgetting.quoting:
        say(f"Runs that quoted it, which now replay as forgotten:\n{_ids(forgetting.quoting)}")
        say("Their own words are kept. If a reply of theirs repeated it, forget that run too.")
    say("Backups and exported recordings are not changed.")


def _confirm(forgetting: Forgetting) -> None:
    chosen = forgetting.chosen
    what = f"run {chosen[0]}" if len(chosen) == 1 else counted(len(chosen), "run")
    lines = [f"This erases {what} for good, with any facts and schedules made there."]
    if forgetting.built_on:
        lines.append(f"It also erases the runs built on that:\n{_ids(forgetting.built_on)}")
    if forgetting.quoting:
        lines.append(
            f"Runs that quoted it, which will no longer replay:\n{_ids(forgetting.quoting)}"
        )
    print(*lines, "Go on? [y/N] ", sep="\n", end="", file=sys.stderr, flush=True)
    # The event loop would hold a Ctrl-C back until after the answer.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    answer = sys.stdin.readline()
    if not answer:
        raise UsageError("Nobody answered, so nothing was erased. Add --yes to go on unasked.")
    if answer.strip().lower() not in ("y", "yes"):
        raise TamagoError("Nothing was erased.")


def _ids(runs: Sequence[str]) -> str:
    return fill(" ".join(runs), 80, initial_indent="  ", subsequent_indent="  ")
