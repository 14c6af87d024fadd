"""Reads a published skill from a git repository.

The clone is bare and its objects are read directly, so no hook, filter or submodule runs, and no
link or path of the repository's ever reaches the disk.
"""

import io
import os
import re
import tempfile
from pathlib import PurePosixPath

from tamago.adapters.library.sources import belongs, chosen_folder, require_small
from tamago.adapters.secret_names import is_secret
from tamago.adapters.subprocesses import run_program
from tamago.domain.errors import Failed
from tamago.domain.learning import FileContent, Files
from tamago.domain.text import brief

SECONDS, LARGEST_CLONE = 120, 256 * 1024 * 1024

_URL = re.compile(r"(https?|ssh|git|file)://|[\w.-]+@[\w.-]+:|(github|gitlab)\.com/", re.IGNORECASE)
_PAGE = re.compile(r"(https?://[^/]+/[^/]+/.+?)(?:/-)?/(?:tree|blob)/([^/]+)/?(.*)", re.IGNORECASE)
_EXECUTABLE, _PLAIN = "100755", "100644"


def is_url(source: str) -> bool:
    return bool(_URL.match(source))


def located(source: str) -> tuple[str, str, str]:
    """Splits the address of a page on GitHub or GitLab into repository, branch and folder."""
    if re.match(r"(github|gitlab)\.com/", source, re.IGNORECASE):
        source = f"https://{source}"
    if not (page := _PAGE.fullmatch(re.split(r"[?#]", source)[0])):
        return source, "", ""
    return page[1], page[2], re.sub(r"(?i)/?(skill\.md)?$", "", page[3])


async def skill_from_git(source: str, name: str) -> tuple[str, Files]:
    """Gives the name of the skill's folder, and its files."""
    url, branch, within = located(source)
    with tempfile.TemporaryDirectory(prefix="tamago-skill-") as clone:
        options = ["--bare", "--depth=1", "--no-tags", "--template=", "--quiet"]
        await _git(clone, "clone", *options, *[f"--branch={branch}"] * bool(branch), "--", url, ".")
        listing = await _git(clone, "--git-dir=.", "ls-tree", "-rlz", "HEAD")
        rows = (row.partition("\t") for row in listing.decode(errors="replace").split("\0")[:-1])
        tree = {
            path: facts.split()
            for facts, _, path in rows
            if facts.startswith((_EXECUTABLE, _PLAIN)) and path.startswith(within and f"{within}/")
        }
        folder = chosen_folder(tree, name, source)
        inside = {p.removeprefix(folder): f for p, f in tree.items() if p.startswith(folder)}
        blobs = {path: facts for path, facts in inside.items() if belongs(path)}
        require_small({path: int(size) for path, (_, _, _, size) in blobs.items()})
        wanted = "".join(f"{digest}\n" for _, _, digest, _ in blobs.values())
        batch = io.BytesIO(await _git(clone, "--git-dir=.", "cat-file", "--batch", given=wanted))
    files = {}
    for path, (mode, _, _, size) in blobs.items():
        batch.readline()
        data = batch.read(int(size) + 1)[:-1]
        files[path] = FileContent(data=data, executable=mode == _EXECUTABLE)
    return PurePosixPath(folder or url).name.removesuffix(".git"), files


async def _git(folder: str, *arguments: str, given: str = "") -> bytes:
    inherited = {n: v for n, v in os.environ.items() if not is_secret(n, v)}
    environment = {n: v for n, v in inherited.items() if not re.match("GIT_(?!SS[HL])", n)}
    environment |= {"GIT_TERMINAL_PROMPT": "0", "GIT_ALLOW_PROTOCOL": "https:http:ssh:git:file"}
    limited = f'ulimit -f {LARGEST_CLONE // 512}; exec git -c core.hooksPath=/dev/null "$@"'
    argv = ("/bin/sh", "-c", limited, "git", *arguments)
    try:
        git = await run_program(argv, given.encode(), seconds=SECONDS, env=environment, cwd=folder)
    except TimeoutError:
        raise Failed(f"git took over {SECONDS} seconds. Clone it, and add the folder.") from None
    if git.returncode:
        reason = brief(git.stderr.decode(errors="replace"), 300)
        raise Failed(f"Cannot read the repository (of up to {LARGEST_CLONE >> 20} MiB): {reason}")
    return git.stdout
