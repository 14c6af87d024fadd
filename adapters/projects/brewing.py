"""Packs a project, its skills' dependencies and this copy of Tamago into a container image."""

import json
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Collection, Mapping
from importlib import metadata, resources
from pathlib import Path

from tamago.adapters.projects.files import MANIFEST
from tamago.adapters.workspace.places import real
from tamago.domain.errors import TamagoError, UsageError

BASE_IMAGE = "docker.io/library/python:3.13-slim"
ALWAYS = ("bash", "ca-certificates", "curl", "jq", "tzdata")

_PINNED = re.compile(r"""extra == ['"]pinned['"]""")
_LEFT_OUT = shutil.ignore_patterns("__pycache__", ".git", ".env", ".env.*")

_DOCKERFILE = """\
ARG BASE={base}
FROM $BASE
RUN apt-get update \\
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends {apt} \\
 && rm -rf /var/lib/apt/lists/*
COPY engine /tmp/engine
RUN python3 -m venv /opt/tamago \\
 && /opt/tamago/bin/pip install --no-cache-dir '/tmp/engine[pinned]' \\
 && ln -s /opt/tamago/bin/tamago /usr/local/bin/tamago
# The skills get a Python of their own, so that their packages cannot clash with Tamago's.
RUN python3 -m venv /opt/skills{uv}
ENV PATH=/opt/skills/bin:$PATH
RUN useradd --create-home --uid 1000 agent && install -d -o agent -m 700 /data{bins}
COPY --chown=agent project /app
USER agent
WORKDIR /app
ENV TAMAGO_CONFIG_BASE=/data TAMAGO_APPROVAL=off
VOLUME /data
ENTRYPOINT ["tamago", "run"]
"""

_PYPROJECT = """\
[project]
name = "tamago"
version = "{version}"
optional-dependencies = {{ pinned = {pins} }}
scripts = {{ tamago = "tamago.cli:main" }}

[build-system]
requires = ["hatchling==1.33.0"]
build-backend = "hatchling.build"
"""


def image_name(project: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", project.lower()).strip("-") or "project"


def write_context(root: Path, depends: Mapping[str, Collection[str]], base: str, to: Path) -> None:
    """Writes the build files. Only the project's definition goes in, as the rest is private."""
    if not (root / MANIFEST).exists():
        raise UsageError(f"An image needs a {MANIFEST} with its entrypoint, and {root} has none.")
    if to.exists() and (not to.is_dir() or any(to.iterdir())):
        raise UsageError(f"{to} is in use. Name a new or empty folder.")
    if any(real(to).is_relative_to(root / name) for name in ("agents", "skills")):
        raise UsageError(f"{to} is inside what would be copied into it. Name another folder.")
    try:
        for name in ("agents", "skills"):
            if not real(root / name).is_relative_to(real(root)):
                raise UsageError(f"{root / name} is a link that leads out. Copy it in instead.")
            if (root / name).is_dir():
                shutil.copytree(root / name, to / "project" / name, True, _LEFT_OUT)
        shutil.copy(root / MANIFEST, to / "project")
        _copy_engine(to / "engine")
        (to / "Dockerfile").write_text(_dockerfile(depends, base), "utf-8")
    except OSError as error:
        raise TamagoError(f"Cannot write the build files: {error}") from None


def broken_links(context: Path) -> list[Path]:
    """The project's links that lead to something that was not packed."""
    packed = real(context / "project")
    return sorted(
        path.relative_to(packed)
        for path in packed.rglob("*")
        if path.is_symlink() and not (path.exists() and real(path).is_relative_to(packed))
    )


def container_engine(chosen: str | None) -> str:
    names = [chosen] if chosen else ["docker", "podman"]
    if engine := next(filter(shutil.which, names), None):
        return engine
    raise TamagoError(
        f"Cannot find {' or '.join(names)}. `brew --output DIR` writes the build files alone."
    )


def build(engine: str, context: Path, tag: str) -> None:
    done = subprocess.run([engine, "build", f"--tag={tag}", context], stdout=sys.stderr)
    if done.returncode:
        raise TamagoError(
            f"`{engine} build` failed. --engine picks another, and --output keeps the build files."
        )


def _copy_engine(to: Path) -> None:
    """Copies the code that is running now, since Tamago is on no package index.

    Its dependencies are those of the extra `pinned`, so every build installs the same versions.
    """
    shutil.copytree(str(resources.files("tamago")), to / "tamago", ignore=_LEFT_OUT)
    pins = [need for need in metadata.requires("tamago") or () if _PINNED.search(need)]
    text = _PYPROJECT.format(version=metadata.version("tamago"), pins=json.dumps(pins))
    (to / "pyproject.toml").write_text(text, "utf-8")


def _dockerfile(depends: Mapping[str, Collection[str]], base: str) -> str:
    packages = shlex.join(sorted(depends["uv"]))
    return _DOCKERFILE.format(
        base=base,
        apt=shlex.join(sorted({*ALWAYS, *depends["apt"]})),
        uv=f" && /opt/skills/bin/pip install --no-cache-dir {packages}" if packages else "",
        bins="".join(f" \\\n && command -v {shlex.quote(b)}" for b in sorted(depends["bins"])),
    )
