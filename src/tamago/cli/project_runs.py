"""`run`, and the trust that lets keys go to a project's base URLs."""

import sys
from contextlib import redirect_stdout
from dataclasses import dataclass
from pathlib import Path

import typer
from pydantic_core import to_json

from tamago.adapters.fronts.terminal.agent_tree import TreeAudience
from tamago.adapters.fronts.terminal.debugger import Debugger
from tamago.adapters.projects.problems import suggestion
from tamago.adapters.providers.faults import missing_key
from tamago.app import App
from tamago.application.engine.runner import Running
from tamago.cli.project_files import project_root
from tamago.domain.errors import UsageError
from tamago.domain.patterns.events import ProjectTrusted
from tamago.domain.patterns.project import Project
from tamago.domain.text import exact
from tamago.projections.trust import trusted_urls
from tamago.wiring.agents import open_folder, read_project, task_for
from tamago.wiring.models import endpoints

TRUST_CHANNEL = "project"


@dataclass(frozen=True)
class Options:
    agent: str | None
    yes: bool
    trust: bool
    debug: bool
    breaks: tuple[str, ...]
    as_json: bool = False


async def run_task(app: App, task: str, options: Options) -> int:
    started, channel = task_for(app, task, agent=options.agent)
    project = read_project(app, started.agent, started.workspace).project
    names = [agent.name for agent in project.agents]
    for name in options.breaks:
        if name not in names:
            raise UsageError(f"--break: this run has no agent {name}.{suggestion(name, names)}")
    _require_keys(app, project)
    debug = options.debug or bool(options.breaks)
    audience = Debugger(app.clock.now) if debug else TreeAudience(app.clock.now)
    await _offer_trust(app, project, audience, given=options.trust)
    approval = "off" if options.yes else started.approval
    started = started.but(approval=approval, debug=debug, breaks=options.breaks)
    running = app.runner.start(started, channel, audience)
    if not options.as_json:
        return await audience.follow(running)
    with redirect_stdout(sys.stderr):
        status = await audience.follow(running)
    typer.echo(_as_json(running))
    return status


def _as_json(running: Running) -> str:
    from tamago.sdk.results import summed_up

    fields = vars(summed_up(running.run.entries, running.ended.result()))
    return to_json({name: value for name, value in fields.items() if name != "output"}).decode()


async def set_trust(app: App, path: Path | None, *, revoke: bool) -> None:
    folder = open_folder(app, project_root(path))
    if not revoke:
        folder.require_sound()
    manifest, root = folder.manifest, str(folder.root)
    named = {*manifest.bases.values(), *(role.base_url for role in manifest.roles.values())} - {""}
    urls = sorted(trusted_urls(app.database, root) if revoke else named)
    for url in urls:
        await app.store.publish(TRUST_CHANNEL, ProjectTrusted(root=root, url=url, revoked=revoke))
        typer.echo(f"{'No longer trusted' if revoke else 'Trusted'}: {exact(url)}")
    if not urls:
        typer.echo("Nothing was trusted." if revoke else "tama.toml names no base URL.", err=True)


def _require_keys(app: App, project: Project) -> None:
    """Refuses a run that lacks a key, or it would fail after paying for its other models."""
    for at in map(endpoints(app.settings).resolve, project.models):
        if at.lacks_key:
            raise UsageError(str(missing_key(at)))


async def _offer_trust(app: App, project: Project, audience: TreeAudience, *, given: bool) -> None:
    """Asks for trust in each base URL where that would change which key is sent."""
    resolve = endpoints(app.settings).resolve
    withheld = {
        model.base_url: at.key_setting
        for model in project.models
        if (at := resolve(model.but(trusted=True))).key != resolve(model).key
    }
    for url, key in withheld.items():
        agreed = given
        if not given and audience.keyboard.interactive:
            question = f"tama.toml sends requests to {exact(url)}. May {key} go there? [y/N]"
            audience.screen.note(question, "question")
            agreed = (await audience.keyboard.line() or "").strip().lower() in ("y", "yes")
        if agreed:
            await app.store.publish(TRUST_CHANNEL, ProjectTrusted(root=project.root, url=url))
        else:
            audience.screen.note(f"{key} is not sent to {exact(url)}. `tamago trust` allows it.")
