"""The commands for tama projects."""

from pathlib import Path
from typing import Annotated

import typer

from tamago.cli.common import given_text, reported, with_app
from tamago.cli.sources import Json, Yes

app = typer.Typer()

PANEL = "Projects"

Folder = Annotated[Path | None, typer.Argument(help="The project's folder. Default: this one.")]


@app.command(rich_help_panel=PANEL)
def run(
    task: Annotated[str, typer.Argument(help="The entry agent's input, or - for standard input.")],
    agent: Annotated[str | None, typer.Option(help="Start here, not at the entrypoint.")] = None,
    yes: Yes = False,
    trust: Annotated[
        bool, typer.Option("--trust", help="Let your keys go to the base URLs in tama.toml.")
    ] = False,
    debug: Annotated[
        bool, typer.Option("--debug", help="Pause before each model call and after each agent.")
    ] = False,
    breaks: Annotated[
        list[str] | None, typer.Option("--break", metavar="AGENT", help="Pause only in this agent.")
    ] = None,
    as_json: Json = False,
) -> None:
    """Run the project in this folder, and print the final value."""
    from tamago.cli.project_runs import Options, run_task

    task = given_text(task, may_be_empty=task != "-")
    options = Options(agent, yes, trust, debug, tuple(breaks or ()), as_json)
    raise typer.Exit(with_app(lambda tamago: run_task(tamago, task, options)))


@app.command(rich_help_panel=PANEL)
def init(name: Annotated[Path, typer.Argument(help="The folder to make, or `.`.")]) -> None:
    """Make a project that runs as it is."""
    import shlex

    from tamago.adapters.projects.scaffold import init_project

    with reported():
        typer.echo("\n".join(map(str, init_project(name))))
    typer.echo(f'Try it: cd {shlex.quote(str(name))} && tamago run "Say hello"', err=True)


@app.command(rich_help_panel=PANEL)
def add(
    pattern: Annotated[str, typer.Argument(help="One of the 13 patterns, or `skill`.")], name: str
) -> None:
    """Add an agent or a skill to the project in this folder."""
    from tamago.cli.project_files import add_files

    with reported():
        add_files(pattern, name)


@app.command(rich_help_panel=PANEL)
def lint(
    path: Annotated[Path | None, typer.Argument(help="A project, or one of its parts.")] = None,
) -> None:
    """List every problem in a project, with its file and line."""
    from tamago.cli.project_files import lint_project

    with reported():
        raise typer.Exit(lint_project(path))


@app.command(rich_help_panel=PANEL)
def view(
    path: Folder = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="An SVG file.")] = None,
) -> None:
    """Draw the agent graph. Into a pipe it is Mermaid text."""
    from tamago.cli.project_files import view_project

    with reported():
        view_project(path, output)


@app.command(rich_help_panel=PANEL)
def models(as_json: Json = False) -> None:
    """Show what each role resolves to, and what the configured providers offer."""
    from tamago.cli.project_models import show_models

    with_app(lambda tamago: show_models(tamago, as_json=as_json))


@app.command(rich_help_panel=PANEL)
def trust(
    path: Folder = None,
    revoke: Annotated[bool, typer.Option("--revoke", help="Withdraw the trust.")] = False,
) -> None:
    """Let your keys go to the base URLs that a project's tama.toml names now."""
    from tamago.cli.project_runs import set_trust

    with_app(lambda tamago: set_trust(tamago, path, revoke=revoke))


@app.command(rich_help_panel=PANEL)
def brew(
    tag: Annotated[str | None, typer.Option(help="Default: the project's name.")] = None,
    base: Annotated[str | None, typer.Option(help="A Debian image with Python 3.11+.")] = None,
    engine: Annotated[str | None, typer.Option(help="Default: docker, or else podman.")] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Only write the build files, here.")
    ] = None,
) -> None:
    """Build a container image of the project, with what its skills depend on."""
    from tamago.cli.project_files import brew_project

    with reported():
        brew_project(tag, base, engine, output)
