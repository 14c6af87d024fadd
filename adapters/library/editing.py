"""Works out and makes changes to the skills and preferences in the config folder."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from tamago.adapters.drafts import drafted
from tamago.adapters.encodings import decoded
from tamago.adapters.library.documents import FileProblem, read_text
from tamago.adapters.library.front_matter import with_field
from tamago.adapters.library.skill_groups import all_skills, every_skill, unloaded_skills
from tamago.adapters.library.skills import LISTED, WHOLE, skill_in
from tamago.adapters.library.sources import read_folder
from tamago.domain.agent.setup import Skill
from tamago.domain.errors import Failed
from tamago.domain.learning import (
    LEARNED,
    FileContent,
    FileEdit,
    Files,
    Kind,
    LibraryChanged,
    checked_name,
    edits_between,
    is_instructions,
)
from tamago.domain.text import brief

LONGEST_SKILL = 128 * 1024
"""The bytes of a published SKILL.md, all of which the owner is shown."""


@dataclass(frozen=True)
class LibraryFolders:
    """Implements `LibraryFiles`. No link below the two folders is written through."""

    skills: Path
    preferences: Path

    def listed(self) -> list[tuple[Kind, str, str]]:
        found: list[tuple[Kind, str, str]] = [
            ("skill", skill.name, brief(skill.description, 120))
            for skill in every_skill(self.skills)
            if skill.description
        ]
        for path in sorted((self.preferences / LEARNED).glob("*.md")):
            with suppress(FileProblem):
                found.append(("preference", path.stem, brief(read_text(path), 120)))
        return found

    def unloaded(self) -> list[str]:
        uris, problems = all_skills(self.skills)
        return [*sorted(problems), *unloaded_skills(self.skills, uris, problems)]

    def writing(self, kind: Kind, name: str, description: str, text: str) -> LibraryChanged:
        other = self._skill(name) if kind == "preference" else self._read(_preference(name))
        if other:
            raise Failed(f"The name {name} is taken. Choose another.")
        path, text = _preference(name), f"{text.strip()}\n"
        if kind == "skill":
            known = self._skill(name)
            path = _path_of(known) if known else f"{self._free_folder(name)}/SKILL.md"
            text = self._front_matter(name, description, known) + text
            _parsed(text, name)
        after = FileContent(data=text.encode(errors="replace"))
        edit = FileEdit(path=path, before=self._read(path), after=after)
        return LibraryChanged(kind=kind, name=name, edits=(edit,) * (edit.before != after))

    def installing(self, files: Files, folder_name: str) -> LibraryChanged:
        # A SKILLS.md would go into every request, a guest's too.
        files = {path: file for path, file in files.items() if path.lower() != WHOLE}
        page = next(path for path in files if path.lower() == LISTED)
        if len(files[page].data) > LONGEST_SKILL:
            raise Failed(f"Its {page} is over {LONGEST_SKILL // 1024} KiB, too long to review.")
        text = decoded(files[page].data).replace("\r\n", "\n").replace("\r", "\n")
        name = _parsed(text, folder_name).name
        # As the model will read it, so that the diff is of the same text.
        files[page] = FileContent(data=text.encode(errors="replace"))
        known = self._skill(name)
        if name.lower() == "tamago":
            raise Failed("The name tamago belongs to the built-in manual.")
        folder = self._folder_of(known) if known else self._free_folder(checked_name(name))
        before = read_folder(self._place(folder)) if known else {}
        return LibraryChanged(kind="skill", name=name, edits=edits_between(folder, before, files))

    def removing(self, name: str) -> LibraryChanged:
        if known := self._skill(name):
            folder = self._folder_of(known)
            edits = edits_between(folder, read_folder(self._place(folder)), {})
            return LibraryChanged(kind="skill", name=known.name, edits=edits)
        name = checked_name(name)
        if before := self._read(path := _preference(name)):
            edits = (FileEdit(path=path, before=before),)
            return LibraryChanged(kind="preference", name=name, edits=edits)
        raise Failed(f"There is no skill or learned preference named {name}.")

    def fits(self, change: LibraryChanged) -> bool:
        now = [(self._read(edit.path), edit) for edit in change.edits]
        known = all(content in (edit.before, edit.after) for content, edit in now)
        return known and any(content != edit.after for content, edit in now)

    def apply(self, change: LibraryChanged) -> None:
        """Removes first, and writes the instructions last, so that a skill never loads in part."""
        for edit in sorted(change.edits, key=lambda e: (bool(e.after), is_instructions(e.path))):
            with _failing("write", edit.path):
                if edit.after:
                    _write(self._place(edit.path), edit.after)
                else:
                    _remove(self._place(edit.path), folders=edit.path.count("/") - 2)

    def _front_matter(self, name: str, description: str, known: Skill | None) -> str:
        """Marks a skill as learned. A known one keeps every field that is not given anew."""
        description = " ".join(description.split())
        if not (known or description):
            raise Failed("A new skill needs a description: what it does, and when to load it.")
        text = read_text(self._place(_path_of(known))) if known else f"---\nname: {name}\n---\n"
        if description and not (known and known.description == description):
            text = with_field(text, "description", description)
        return with_field(text, "learned", value=True)

    def _skill(self, name: str) -> Skill | None:
        listed = (skill for skill in every_skill(self.skills) if skill.description)
        return next((skill for skill in listed if skill.name.lower() == name.lower()), None)

    def _folder_of(self, skill: Skill) -> str:
        folder = _path_of(skill).rpartition("/")[0]
        inside = f"{skill.uri.rpartition('/')[0]}/"
        if any(s.uri.startswith(inside) and s != skill for s in every_skill(self.skills)):
            raise Failed(f"{folder} holds other skills too. Give {skill.name} a folder of its own.")
        return folder

    def _free_folder(self, name: str) -> str:
        folder = f"skills/core/{name}"
        if name == "tamago" or any(self._place(folder).glob("[!.]*")):
            raise Failed(f"The name {name} is taken. Choose another.")
        return folder

    def _place(self, path: str) -> Path:
        top, _, rest = path.partition("/")
        place = (self.skills if top == "skills" else self.preferences).resolve() / rest
        if place.resolve() != place:
            raise Failed(f"{path} is or lies behind a link, which Tamago does not write through.")
        return place

    def _read(self, path: str) -> FileContent | None:
        with _failing("read", path):
            if not (place := self._place(path)).is_file():
                return None
            return FileContent(data=place.read_bytes(), executable=bool(place.stat().st_mode & 64))


def _preference(name: str) -> str:
    return f"preferences/{LEARNED}/{name}.md"


def _path_of(skill: Skill) -> str:
    return skill.uri.replace("skills:", "skills/", 1)


def _parsed(text: str, folder_name: str) -> Skill:
    try:
        return skill_in(text, f"{folder_name}/SKILL.md")
    except FileProblem as problem:
        raise Failed(str(problem)) from None


@contextmanager
def _failing(verb: str, path: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Failed(f"Cannot {verb} {path}: {error.strerror}.") from None


def _write(place: Path, content: FileContent) -> None:
    """Replaces a file in one step. It gets its folder's owner, since a container runs as root."""
    missing = [folder for folder in reversed(place.parents) if not folder.exists()]
    owner = (missing[0].parent if missing else place.parent).stat()
    place.parent.mkdir(parents=True, exist_ok=True)
    with drafted(place, [content.data]) as draft:
        draft.chmod(0o755 if content.executable else 0o644)
        for made in [*missing, draft] if os.getuid() == 0 else ():
            os.chown(made, owner.st_uid, owner.st_gid)


def _remove(place: Path, *, folders: int) -> None:
    """Removes a file, and so many `folders` above it if they are then empty."""
    place.unlink(missing_ok=True)
    with suppress(OSError):
        for folder in place.parents[: max(folders, 0)]:
            folder.rmdir()
