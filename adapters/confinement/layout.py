"""What a confined command sees of the host's files, whichever sandbox enforces it."""

import hashlib
import os
import stat
import tempfile
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from tamago.adapters.confinement.survey import Survey, is_secret, survey
from tamago.adapters.workspace.places import real
from tamago.domain.errors import Failed

SYSTEM = (
    *("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32", "/etc", "/opt", "/sys"),
    *("/nix/store", "/gnu/store", "/var/lib/dpkg", "/var/cache/fontconfig", "/home/linuxbrew"),
    *("/System/Library", "/System/Cryptexes", "/Library/Developer", "/Library/Frameworks"),
    *("/Library/Apple", "/Library/Java", "/Applications/Xcode.app", "/private/etc"),
    *("/private/var/db/timezone", "/private/var/select"),
)
"""Linux's and macOS's. /run and most of /var are left out, since the host's sockets are there."""

ROOTS_SECRETS = (
    *("/etc/shadow", "/etc/shadow-", "/etc/gshadow", "/etc/gshadow-", "/etc/ssh"),
    *("/etc/ssl/private", "/etc/letsencrypt", "/etc/wireguard", "/etc/NetworkManager"),
)
"""Their modes keep these from everyone but a Tamago that runs as root."""

BESIDE_BIN = ("lib", "lib64", "libexec", "include", "share", "ssl", "versions", "pyvenv.cfg")
"""What the programs in a `bin` folder need from its parent."""

HOME_TOOLCHAINS = (
    *(".rustup", ".cargo/registry", ".pyenv", ".rbenv", ".nvm/versions", ".volta", ".asdf"),
    *(".sdkman/candidates", ".bun/install/global", ".ghcup", "sdk", "go/pkg/mod", ".local/lib"),
    *(".local/pipx/venvs", ".local/share/pipx/venvs", ".local/share/mise/installs"),
    *(".local/share/uv/python", ".local/share/uv/tools", ".local/share/fnm"),
)
"""Where the shims and links on PATH, and a workspace's virtual environment, usually lead."""


@dataclass(frozen=True)
class Layout:
    """The folders that a command sees. Where they overlap, a later field wins over an earlier."""

    home: Path
    readable: list[Path]
    workspace: Path
    scratch: Path
    """A private folder that lasts from one command to the next. It holds `tmp` and `cache`."""
    files: Survey
    hidden: list[Path]
    """Tamago's own folders and the system's secrets, where they would else be seen."""
    skills: Path
    for_git: bool = False
    """Whether the command names git."""


def layout(workspace: Path, search_path: str, private: Collection[Path], skills: Path) -> Layout:
    """Works out a workspace's layout. `private` are the folders of Tamago's config and its log."""
    home = real(Path.home())
    readable = [Path(each) for each in SYSTEM]
    for folder in filter(_is_readable, _toolchains(search_path, home, workspace)):
        if not _lies_in(folder, [*readable, workspace]) and not _lies_in(home, [real(folder)]):
            readable.append(folder)
    readable = list(filter(_is_readable, readable))
    shown = [workspace, *map(real, readable)]
    secrets = [*private, *map(Path, ROOTS_SECRETS), *_secrets_beside_programs(search_path)]
    hidden = {path for path in map(real, filter(_is_readable, secrets)) if _lies_in(path, shown)}
    scratch = scratch_folder(workspace)
    return Layout(home, readable, workspace, scratch, survey(workspace), sorted(hidden), skills)


def scratch_path(workspace: Path) -> Path:
    """The workspace's own folder among the system's temporary files."""
    own = real(Path(tempfile.gettempdir())) / f"tamago-{os.getuid()}"
    return own / hashlib.blake2b(bytes(workspace), digest_size=6).hexdigest()


def scratch_folder(workspace: Path) -> Path:
    """Makes the folder at `scratch_path`."""
    scratch = scratch_path(workspace)
    own = scratch.parent
    own.mkdir(mode=0o700, exist_ok=True)
    status = own.lstat()
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.getuid() or status.st_mode & 0o077:
        raise Failed(f"Nothing ran: {own} is not a private folder. Remove it, or set TMPDIR.")
    for name in ("tmp", "cache"):
        (scratch / name).mkdir(parents=True, exist_ok=True)
    return scratch


def _is_readable(path: Path) -> bool:
    return os.access(path, os.R_OK)


def _lies_in(path: Path, folders: Iterable[Path | str]) -> bool:
    """Tells whether a path is in any of the folders. `is_relative_to` is too slow for this."""
    return f"{path}/".startswith(tuple(f"{folder}".rstrip("/") + "/" for folder in folders))


def _program_folders(search_path: str) -> list[Path]:
    return [Path(each) for each in search_path.split(os.pathsep) if each.startswith("/")]


def _toolchains(search_path: str, home: Path, workspace: Path) -> Iterator[Path]:
    yield from (home / name for name in HOME_TOOLCHAINS)
    folders = _program_folders(search_path)
    # A virtual environment's interpreter is a link. One in the workspace could lead anywhere.
    outside = [
        each
        for each in folders
        if _is_readable(each.parent / "pyvenv.cfg")
        and not any(_lies_in(real(above), [workspace]) for above in (each, *each.parents))
    ]
    for folder in (*folders, *(real(each / "python").parent for each in outside)):
        yield folder
        # These two hold the user's own data beside their programs.
        if folder.name == "bin" and folder.parent not in (home, home / ".local"):
            yield from (folder.parent / name for name in BESIDE_BIN)


def _secrets_beside_programs(search_path: str) -> Iterator[Path]:
    """Yields the secret files in the user's own folders on PATH, such as a `.env`."""
    for folder in _program_folders(search_path):
        if not _lies_in(folder, SYSTEM):
            yield from filter(is_secret, folder.glob(".*"))
