"""In a scratch world the guards watch the copy, and never the files that it stands for."""

from tamago.adapters.workspace.places import Places
from tamago.adapters.workspace.scratch_disk import ScratchDisk, spelled_out
from tamago.adapters.workspace.stamps import FileStamps
from tests.history.helpers import write


def test_stamps_are_those_of_the_copy(tmp_path):
    work, config = tmp_path / "work", tmp_path / "config"
    disk = ScratchDisk(tmp_path / "disk", config)
    stamps = FileStamps(Places(config, disk.home, spelled_out), disk)
    paths = [work / "AGENTS.md", config / "skills/core/a/SKILLS.md"]
    for path in paths:
        write(path, "real")
    assert stamps.of_instructions(str(work)) == stamps.of(["AGENTS.md"], "", str(work)) == {}

    copies = {str(path): write(disk.place_of(path), "copy").stat().st_ctime_ns for path in paths}
    disk.place_of(work).joinpath("link").symlink_to(paths[0])

    assert stamps.of_instructions(str(work)) == copies
    assert list(stamps.of(["AGENTS.md", "link"], "", str(work))) == [str(paths[0])]
