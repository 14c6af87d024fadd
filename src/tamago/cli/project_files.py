"""The project commands that need only its files: lint, view and brew."""

import os
import shlex
import sys
import tempfile
from pathlib import Path

import typer

from tamago.adapters.fronts.terminal.text import printable
from tamago.adapters.projects import brewing
from tamago.adapters.projects.files import MANIFEST, bound_of, enclosing_project
from tamago.adapters.projects.folder import ProjectFolder
from tamago.adapters.projects.picture import AgentGraph
from tamago.adapters.projects.scaffold import add_to_project
from tamago.adapters.workspace.places import real
from tamago.cli.common import tell
from tamago.domain.errors import TamagoError, UsageError
from tamago.domain.text import counted
from tamago.settings import Settings


def project_root(path: Path | None) -> Path:
    """The project that a path is in. The default is the workspace."""
    settings = Settings.load()
    start = real(path) if path else settings.workspace
    if not start.exists():
        raise UsageError(f"{start} does not exist.")
    if root := enclosing_project(start, settings.config_base):
        return root
    raise UsageError(
        f"{start} is in no project: it has no {MANIFEST}. `tamago init NAME` makes one."
    )


def add_files(kind: str, name: str) -> None:
    root = project_root(None)
    for path in add_to_project(root, kind, name, bound_of(root, Settings.load().config_base)):
        typer.echo(path.relative_to(root))


def lint_project(path: Path | None) -> int:
    folder = _read(path)
    folder.check_environment()
    part = real(path) if path else folder.root
    problems = [each for each in folder.problems if (folder.root / each.file).is_relative_to(part)]
    for problem in problems:
        typer.echo(printable(problem.shown()))
    errors = sum(problem.level != "warning" for problem in problems)
    counts = {"agent": len(folder.files), "error": errors, "warning": len(problems) - errors}
    typer.echo(", ".join(counted(number, noun) for noun, number in counts.items()))
    return 1 if errors else 0


def view_project(path: Path | None, output: Path | None) -> None:
    folder = _read(path)
    _warn(folder)
    picture = AgentGraph(list(folder.agents.values()))
    if output is None and not sys.stdout.isatty():
        typer.echo(picture.mermaid())
        return
    file = output or Path(tempfile.mkdtemp(prefix="tamago-")) / "agents.svg"
    try:
        if file.is_symlink():
            raise UsageError(f"{file} is a link. Name the file itself.")
        file.write_text(picture.svg(), "utf-8")
    except OSError as error:
        raise TamagoError(f"Cannot write {file}: {error.strerror}.") from None
    if output is None:
        typer.echo(printable(picture.outline()))
        if sys.platform == "darwin" or os.getenv("DISPLAY") or os.getenv("WAYLAND_DISPLAY"):
            typer.launch(file.as_uri())
    typer.echo(f"The picture is in {file}", err=True)


def brew_project(
    tag: str | None, base: str | None, engine: str | None, output: Path | None
) -> None:
    folder = _read(None)
    folder.require_sound()
    _warn(folder)
    listed = [loaded.depends for loaded in folder.skills.load_all() if loaded.depends]
    depends = {
        kind: {name for each in listed for name in getattr(each, kind)}
        for kind in ("apt", "uv", "bins")
    }
    tag, base = tag or brewing.image_name(folder.manifest.name), base or brewing.BASE_IMAGE

    def pack(context: Path) -> None:
        brewing.write_context(folder.root, depends, base, context)
        for link in brewing.broken_links(context):
            text = f"warning: {link} is a link to what the image will lack. Copy that in instead."
            tell(text)

    if output:
        pack(output)
        typer.echo(f"Build it with: docker build -t {tag} {shlex.quote(str(output))}", err=True)
        return
    engine = brewing.container_engine(engine)
    with tempfile.TemporaryDirectory(prefix="tamago-") as context:
        pack(Path(context))
        brewing.build(engine, Path(context), tag)
    typer.echo(tag)
    typer.echo(f'Run it with: {engine} run --rm -i -e TAMAGO_LLM_API_KEY {tag} "TASK"', err=True)


def _read(path: Path | None) -> ProjectFolder:
    settings = Settings.load()
    folder = ProjectFolder(
        project_root(path), os.environ, model=settings.llm_model, config_base=settings.config_base
    )
    folder.read_all()
    return folder


def _warn(folder: ProjectFolder) -> None:
    for problem in folder.problems:
        tell(problem.shown(running=True))
