"""Creates the config folder on a first start."""

from pathlib import Path


def prepare_config_folder(folder: Path) -> None:
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
