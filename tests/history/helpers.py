"""Files for runs to read, and a look at every byte that the log keeps."""

import sqlite3
from contextlib import closing

from tamago.adapters.store.packing import unpack


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, "utf-8")
    return path


def skill(config, text):
    return write(config / "skills/core/tea/SKILLS.md", text)


def project(root, draft="Write a draft."):
    """A machine that drafts and then polishes."""
    write(root / "tama.toml", '[project]\nname = "desk"\nentrypoint = "main"\n')
    states = "initial: draft\nstates:\n  draft: polish\n  polish:\n"
    for name, front, body in (
        ("main", f"pattern: fsm\n{states}", ""),
        ("draft", "pattern: oneshot\n", draft),
        ("polish", "pattern: oneshot\n", "Polish it."),
    ):
        head = f"name: {name}\ndescription: Does the {name}.\nversion: 1.0\n{front}"
        write(root / f"agents/{name}/AGENT.md", f"---\n{head}---\n{body}\n")


def traces(config, text):
    """Where the text is: in the bytes of a file, or in a row once that is unpacked."""
    needle = text.encode()
    with closing(sqlite3.connect(config / "tamago.db")) as db:
        query = "SELECT topic, state FROM stored_events UNION ALL SELECT digest, body FROM contents"
        rows = [name for name, data in db.execute(query) if data and needle in unpack(data)]
    files = (path for path in config.glob("tamago.db*") if not path.name.endswith("-shm"))
    return rows + [path.name for path in files if needle in path.read_bytes()]
