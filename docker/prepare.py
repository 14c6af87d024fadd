"""Fits a starting container to its host: the user, the config folder and the time zone."""

import os
import re
import subprocess
import sys
from pathlib import Path

from boundary import BORROWER, Plan, chown
from mounts import WORKSPACE, covers, mounts

DATA, HOME = Path("/data"), Path("/home/tools")
CONFIG, DEPLOYMENT = Path("/private/config"), Path("/private/deployment")
UNCOVERED = Path("/private/workspace")
"""The workspace again, without the mounts that cover its files."""

OBEYED = [
    f"{stem}{override}.{suffix}"
    for stem in ("compose", "docker-compose")
    for override in ("", ".override")
    for suffix in ("yml", "yaml")
] + ["Dockerfile.dockerignore", "Containerfile", ".containerignore"]
"""What compose or a build would use if it found them beside docker-compose.yml."""

_FURNISH = """
import pathlib, sys
from tamago.adapters.config_folder import prepare_config_folder
prepare_config_folder(pathlib.Path(sys.argv[1]))
"""


def prepare() -> Plan:
    if not {entry.name for entry in WORKSPACE.iterdir()} - {".env", ".git"}:
        _adopt(WORKSPACE, DEPLOYMENT)
    _adopt_placeholders()
    _prepare_config()
    _refuse_exposure()
    _set_time_zone()
    owner = WORKSPACE.stat()
    uid, gid = (owner.st_uid, owner.st_gid or owner.st_uid) if owner.st_uid else (BORROWER,) * 2
    _prepare_user(uid, gid)
    covered = covers()
    # A mount covers the target of a linked .env, and leaves the link itself open.
    watched = [*OBEYED, ".env"] if str(WORKSPACE / "Dockerfile") in covered else []
    return Plan(uid, gid, covered, [n for n in watched if str(WORKSPACE / n) not in covered])


def adopt_new_files() -> None:
    """Exports and backups land in the config folder, and are the host user's."""
    for path in CONFIG.iterdir():
        _adopt(path, CONFIG)


def _refuse_exposure() -> None:
    table = mounts()
    shared = [mount for point, mount in table.items() if point.is_relative_to(WORKSPACE)]
    guarded = WORKSPACE / "Dockerfile" in table
    for folder, name in ((CONFIG, "the config folder"), (DEPLOYMENT, "Tamago's own folder")):
        if folder == DEPLOYMENT and guarded:
            continue
        if folder in table and any(mount.holds(table[folder]) for mount in shared):
            sys.exit(
                f"Error: the workspace holds {name}, which tools could then change. Set "
                "TAMAGO_WORKSPACE to a folder apart from it, or unset it to use Tamago's own."
            )


def _set_time_zone() -> None:
    """By name where the mount's source gives it, since schedules are kept with their zone."""
    copy, link = Path("/private/localtime"), Path("/etc/localtime")
    table = mounts()
    if link in table or not copy.is_file():
        return
    name = re.sub(r".*/zoneinfo[^/]*/", "", str(table[copy].source))
    zone = Path("/usr/share/zoneinfo", name.lstrip("/"))
    link.unlink(missing_ok=True)
    if zone.is_file():
        link.symlink_to(zone)
    else:
        link.write_bytes(copy.read_bytes())


def _prepare_config() -> None:
    if not {entry.name for entry in CONFIG.iterdir()} - {"skills"}:
        # The engine has just made it for the mount, as root.
        _adopt(CONFIG, DEPLOYMENT)
        CONFIG.chmod(0o700)
    if not (CONFIG / ".started").exists():
        subprocess.run(["/opt/tamago/bin/python", "-Ic", _FURNISH, CONFIG], check=True)
        chown(CONFIG, "0", f"{CONFIG.stat().st_uid}:{CONFIG.stat().st_gid}")
    DATA.chmod(0o700)
    names = (".started", "preferences", "agents", "tools", "mcp.json")
    shared = {name: CONFIG / name for name in names}
    for name, target in (shared | {"skills": Path("/app/skills")}).items():
        if not (DATA / name).is_symlink():
            (DATA / name).symlink_to(target)


def _adopt_placeholders() -> None:
    """To mount over a missing .env or .git, the engine makes an empty one as root."""
    env, git = UNCOVERED / ".env", UNCOVERED / ".git"
    if env.is_file() and not env.is_symlink() and not env.stat().st_size:
        _adopt(env, WORKSPACE)
        env.chmod(0o600)
    if git.is_dir() and not any(git.iterdir()):
        _adopt(git, WORKSPACE)


def _prepare_user(uid: int, gid: int) -> None:
    entries = {"passwd": f"{uid}:{gid}::{HOME}:/bin/bash", "group": f"{gid}:"}
    for name, entry in entries.items():
        table = Path("/etc", name)
        others = [line for line in table.read_text().splitlines() if not line.startswith("tools:")]
        table.write_text("\n".join([*others, f"tools:x:{entry}\n"]))
    if (old := HOME.stat().st_uid) != uid:
        chown(HOME, str(old), f"{uid}:{gid}")


def _adopt(path: Path, like: Path) -> None:
    owner = like.stat()
    if owner.st_uid and path.lstat().st_uid == 0:
        os.lchown(path, owner.st_uid, owner.st_gid)
