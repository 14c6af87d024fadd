"""Shows what a turn changed in files."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from tamago.application.rewind.ports import Snapshots
from tamago.domain.agent.files import DIFF_LINES, short_diff
from tamago.domain.engine.events import Entry
from tamago.domain.history.changes import Change, PathState, same_content
from tamago.domain.history.restoring import net_changes, renames, repository_of
from tamago.domain.history.undo import changes_by_path, relative, workspace_of
from tamago.domain.history.undo_reports import change_lines, gaps, quoted
from tamago.domain.redaction import Redactor
from tamago.domain.text import fenced

MOST_SHOWN = 8000
"""Characters of diffs, after which no further file's is begun."""

LARGEST_COMPARED = 1 << 20
MOST_COMPARED = 50
LINES_OF_ONE_FILE = 400


@dataclass(eq=False, repr=False)
class TurnDiffs:
    """Words a turn's changes. A file that `is_secret` is named, and never shown."""

    snapshots: Callable[[], Snapshots]
    decode: Callable[[bytes], str]
    is_secret: Callable[[str], bool]

    def of(self, turn: Sequence[Entry], only: str, redactor: Redactor) -> str:
        """Lists the changes, and then their diffs. `only` narrows them to a file or a folder."""
        if not turn:
            return "The last turn changed no files."
        workspace, seen = workspace_of(turn), self.snapshots().observed(turn[0].stream)
        wanted = relative(only, workspace).removeprefix("./").rstrip("/")

        def chosen(path: str) -> bool:
            return not wanted or f"{relative(path, workspace)}/".startswith(f"{wanted}/")

        changes, doubted = net_changes(each for each in seen.changes if chosen(each.path))
        lines = change_lines(changes, doubted, workspace)
        known, diffs = {change.path for change in seen.changes}, list[str]()
        for path, writes in changes_by_path(turn).items():
            if path not in known and chosen(path):
                lines.append(f"Wrote {quoted(relative(path, workspace))}.")
                diffs += [] if self.is_secret(path) else [each.diff for each in writes]
        moved = {path for old, new in renames(changes).items() for path in (old, new.path)}
        edits = [each for each in changes if _is_edit(each) and each.path not in moved]
        for number, change in enumerate(edits):
            name = relative(change.path, workspace)
            if number >= MOST_COMPARED or sum(map(len, diffs)) > MOST_SHOWN:
                lines.append(f"The diffs end before {quoted(name)}. `,diff PATH` shows any one.")
                break
            diffs.append(self._diff(change, name, redactor, alone=len(edits) == 1))
        notes = gaps(turn, seen.uncovered, seen.addresses, "shown")
        if not (lines or notes):
            return f"The last turn changed {f'nothing at {quoted(only)}' if only else 'no files'}."
        listing = "\n".join(f"- {line}" for line in lines + notes)
        if not (body := "\n".join(filter(None, diffs))):
            return listing
        return f"{listing}\n\n{fenced(body, 'diff')}"

    def _diff(self, change: Change, name: str, redactor: Redactor, *, alone: bool) -> str:
        if self.is_secret(change.path):
            return f"{name}: not shown, as it may hold secrets"
        before, after = self._text(change.before), self._text(change.after)
        if before is None or after is None:
            return f"{name}: not shown, as it is binary, over 1 MiB or not kept"
        # Before the texts are split into lines, since a key may have several.
        before, after = redactor.text(before), redactor.text(after)
        diff = short_diff(name, before, after, most=LINES_OF_ONE_FILE if alone else DIFF_LINES)
        return diff or (f"{name}: only a secret or line ends differ" if before or after else "")

    def _text(self, state: PathState | None) -> str | None:
        if state is None or state.kind != "file":
            return ""
        if state.lost or state.size > LARGEST_COMPARED:
            return None
        data = self.snapshots().content(state.content)
        return None if data is None or "\0" in (text := self.decode(data)) else text


def _is_edit(change: Change) -> bool:
    sides = change.before, change.after
    files = any(side and side.kind == "file" for side in sides)
    return files and not same_content(*sides) and not repository_of(change.path)
