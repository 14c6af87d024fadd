"""What can be checked without a container. scripts/check-container.py runs the real one."""

import re
from pathlib import Path

from ruamel.yaml import YAML

from tamago.settings import Settings

ROOT = Path(__file__).parents[2]
SERVICES = YAML(typ="safe").load(ROOT / "docker-compose.yml")["services"]
SERVICE = SERVICES["tamago"]


def test_the_image_is_built_once_and_never_pulled():
    assert [name for name, service in SERVICES.items() if "build" in service] == ["tamago"]
    assert {service["pull_policy"] for service in SERVICES.values()} == {"never"}


def test_all_code_that_enters_the_image_is_read_only_to_tools():
    copies = re.findall(r"^COPY (.+) \S+$", (ROOT / "Dockerfile").read_text(), re.MULTILINE)
    built = {name for line in copies for name in line.split()} - {"README.md", "LICENSE"}
    covered = {
        match[1]
        for volume in SERVICE["volumes"]
        if (match := re.fullmatch(r"\./([^:]+):.*/app/workspace/\1:ro", volume))
    }
    assert "src" in built
    assert built | {"Dockerfile", "docker-compose.yml", ".dockerignore"} <= covered


def test_compose_passes_on_every_exported_setting():
    passed = {entry.partition("=")[0] for entry in SERVICE["environment"]}
    assert {f"TAMAGO_{name.upper()}" for name in Settings.model_fields} <= passed
