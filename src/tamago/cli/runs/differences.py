"""What `runs diff` prints."""

from collections.abc import Sequence
from itertools import zip_longest

from tamago.cli.showing import say, show_diff
from tamago.domain.engine.events import Entry
from tamago.domain.history.describing import summary
from tamago.domain.history.diffs import align
from tamago.domain.history.steps import totals
from tamago.domain.text import counted


def show_difference(left: Sequence[Entry], right: Sequence[Entry]) -> None:
    say(f"- {left[0].stream} in {left[0].channel}: {totals(left)}", "red")
    say(f"+ {right[0].stream} in {right[0].channel}: {totals(right)}", "green")
    differing = 0
    for pair in align(left, right):
        differing += pair.left != pair.right
        if pair.left == pair.right:
            say(f"= {pair.address}")
        elif pair.left and pair.right:
            say(f"≠ {pair.address}", bold=True)
            for ours, theirs in zip_longest(pair.left, pair.right):
                show_diff(ours, theirs)
        else:
            sign, colour = ("-", "red") if pair.left else ("+", "green")
            events = " → ".join(map(summary, pair.left or pair.right))
            say(f"{sign} {pair.address}  {events}", colour)
    say(counted(differing, "difference") if differing else "The runs are the same")
