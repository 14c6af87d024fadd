"""Skills and preferences are kept between turns, but no change to them goes unseen."""

import os
import resource
import shutil
import time
from functools import partial

import pytest

from tamago.adapters.library.preferences import channel_preferences
from tamago.adapters.library.skill_groups import channel_skills
from tamago.adapters.library.watching import Watched

FILES = ("core/a/SKILLS.md", "context/other/SKILLS.md", "PREFERENCES.md", "cli/work.md")


def write(root, name, text="new"):
    (root / name).parent.mkdir(parents=True, exist_ok=True)
    (root / name).write_text(text)


def rewrite_unnoticeably(root, name):
    before = (root / name).stat()
    write(root, name)
    os.utime(root / name, ns=(before.st_atime_ns, before.st_mtime_ns))


def everything(root, looked_at):
    return channel_skills(root, "cli", looked_at), channel_preferences(root, "cli/work", looked_at)


@pytest.fixture
def root(tmp_path):
    for name in FILES:
        write(tmp_path, name, "old")
    time.sleep(0.03)  # Past a tick of the file system's clock.
    return tmp_path


@pytest.mark.parametrize(
    "change",
    [
        *(partial(rewrite_unnoticeably, name=name) for name in FILES if "other" not in name),
        partial(write, name="core/b/SKILLS.md"),
        partial(write, name="context/cli/SKILLS.md"),
        partial(write, name="meta/SKILLS.md"),
        partial(write, name="cli/PREFERENCES.md"),
        partial(write, name="cli/work/PREFERENCES.md"),
        lambda root: shutil.rmtree(root / "core" / "a"),
        lambda root: (root / "context" / "other").rename(root / "context" / "cli"),
    ],
)
def test_any_change_is_seen_at_once(root, change):
    watched, read = Watched(settled=0), partial(everything, root)
    before = watched.get("", read)
    assert watched.get("", read) is before
    change(root)
    assert watched.get("", read) == read([]) != before


def test_what_has_only_just_changed_is_not_kept(root):
    watched, read = Watched(settled=3600), partial(everything, root)
    assert watched.get("", read) is not watched.get("", read)


@pytest.mark.parametrize("load", [channel_skills, channel_preferences])
def test_what_a_passing_fault_hid_is_read_again(root, load):
    watched, read = Watched(settled=0), partial(load, root, "cli")
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (0, limits[1]))
    try:
        starved = watched.get("", read)
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert watched.get("", read) == read([]) != starved
