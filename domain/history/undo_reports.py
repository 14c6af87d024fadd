"""The words for what a turn changed, what an undo did about it, and what neither covers."""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence

from tamago.domain.engine.events import Entry
from tamago.domain.guards.exposure import FILE_WRITERS
from tamago.domain.history.changes import Change, folders_above, same_content
from tamago.domain.history.restoring import Step, renames, repository_of
from tamago.domain.history.undo import REVERSED_TOOLS, relative, touches_files, workspace_of
from tamago.domain.history.undo_events import LISTED, WorkspaceChanged
from tamago.domain.tools import CallTool

FEW = 10
"""The most folders that a line names."""


def quoted(name: str) -> str:
    """Shows any name as code, on one line."""
    name = "".join(each if each.isprintable() else "?" for each in name).replace("``", "`?")
    return f"`` {name} ``" if "`" in name else f"`{name}`"


def outcome_lines(
    outcomes: Iterable[tuple[Step, str]], left: Mapping[str, str], workspace: str
) -> list[str]:
    """Says what became of each path, given each step and the reason if it was not taken."""
    done: dict[str, str] = {}
    moves: dict[str, str] = {}
    refused = dict(left)
    for step, reason in outcomes:
        if reason:
            refused[step.path] = reason
            continue
        if step.source:
            moves[step.path] = step.source
        if step.path not in left:
            refused.pop(step.path, None)
        done[step.path] = "Restored {}." if step.wanted else "Removed {}."
    done = {path: words for path, words in done.items() if path not in refused}
    for path, source in moves.items():
        done[path] = f"Moved {_literal(source, workspace)} back to {{}}."
    stays = {path: f"Left {{}} as it is: {_escaped(why)}." for path, why in refused.items()}
    return _lines(done, workspace) + _lines(stays, workspace)


def change_lines(
    changes: Sequence[Change], doubted: Mapping[str, str], workspace: str
) -> list[str]:
    words = {change.path: _change(change) for change in changes}
    for old, new in renames(changes).items():
        del words[old]
        words[new.path] = f"Moved {_literal(old, workspace)} to {{}}."
    words |= {path: f"{{}} changed, but {why}." for path, why in doubted.items()}
    return _lines(words, workspace)


def gaps(
    turn: Sequence[Entry], uncovered: Collection[str], seen: Collection[str], verb: str = "undone"
) -> list[str]:
    """Names what the snapshots do not cover. `seen` are the addresses of the actions they do."""
    calls = [(e.address, e.event) for e in turn if isinstance(e.event, CallTool)]
    acts = [
        (at, c) for at, c in calls if not (c.only_reads or c.name in FILE_WRITERS | REVERSED_TOOLS)
    ]
    unseen = {call.name for at, call in acts if touches_files(call) and at not in seen}
    lines = []
    if uncovered:
        names = [quoted(relative(folder, workspace_of(turn))) for folder in sorted(uncovered)]
        more = f" and {len(names) - FEW:,} more" if len(names) > FEW else ""
        lines.append(
            f"What changed in {', '.join(names[:FEW])}{more} is not {verb}: "
            "a snapshot leaves out folders that it cannot read, or that are past its limits."
        )
    if unseen:
        problems = (e.event.problem for e in turn if isinstance(e.event, WorkspaceChanged))
        why = next(filter(None, problems), "No snapshot of it is kept.")
        lines.append(f"What {', '.join(sorted(unseen))} did is not {verb}. {why}")
    if verb == "undone" and (others := {call.name for _, call in acts} - unseen):
        lines.append(f"What {', '.join(sorted(others))} did outside the workspace is not undone.")
    return lines


def _change(change: Change) -> str:
    _, before, after, _ = change
    if before is None or after is None:
        return "Deleted {}." if before else "Added {}."
    if same_content(before, after):
        return f"Changed the mode of {{}} from {before.mode:o} to {after.mode:o}."
    return "Changed {}."


def _lines(words: Mapping[str, str], workspace: str) -> list[str]:
    """Puts each path into its words, and sums up a repository, or a folder when paths are many."""
    groups: Counter[tuple[str, str]] = Counter()
    for path, said in sorted(words.items()):
        top = repository_of(path)
        if len(words) > LISTED and not top:
            whole = [folder for folder in folders_above(path) if words.get(folder) == said]
            top = whole[-1] if whole else ""
        if top and top != path and words.get(top) != said and not said.startswith("Left"):
            said = "Updated {}."
        groups[top or path, said] += 1
    lines = [
        said.format(quoted(relative(path, workspace)) + f" ({count:,} paths)" * (count > 1))
        for (path, said), count in groups.items()
    ]
    rest = sum(list(groups.values())[LISTED:])
    return lines[:LISTED] + [f"Likewise {rest:,} more paths."] * (rest > 0)


def _literal(path: str, workspace: str) -> str:
    return _escaped(quoted(relative(path, workspace)))


def _escaped(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")
