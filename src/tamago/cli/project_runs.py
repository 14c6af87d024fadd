"""The project commands that need the log or the providers: run, models and trust."""

import asyncio
import json
from dataclasses import dataclass
from pathlib import Path

import typer

from tamago.adapters.projects.debugger import Debugger
from tamago.adapters.projects.folder import ProjectFolder
from tamago.adapters.projects.manifest import ModelFields
from tamago.adapters.projects.problems import suggestion
from tamago.adapters.projects.progress import Progress
from tamago.adapters.projects.roles import TEMPERATURES
from tamago.adapters.providers.endpoints import Endpoint
from tamago.adapters.providers.presets import PRESETS
from tamago.adapters.providers.services import list_models
from tamago.adapters.terminal.audience import follow
from tamago.adapters.terminal.text import exact, printable
from tamago.app import App
from tamago.cli.project_files import project_root
from tamago.domain.errors import Failed, UsageError
from tamago.domain.messages import ModelChoice
from tamago.domain.patterns.events import ProjectTrusted
from tamago.domain.patterns.project import Project
from tamago.features.agents import open_folder, read_project, task_for
from tamago.features.models import endpoints
from tamago.projections.trust import trusted_urls

TRUST_CHANNEL = "project"


@dataclass(frozen=True)
class Options:
    agent: str | None
    yes: bool
    trust: bool
    debug: bool
    breaks: tuple[str, ...]


async def run_task(app: App, task: str, options: Options) -> int:
    started, channel = task_for(app, task, agent=options.agent)
    project = read_project(app, started.agent, started.workspace).project
    names = [agent.name for agent in project.agents]
    for name in (name for name in options.breaks if name not in names):
        raise UsageError(f"--break: this run has no agent named {name}.{suggestion(name, names)}")
    debug = options.debug or bool(options.breaks)
    audience = Debugger(app.clock.now) if debug else Progress(app.clock.now)
    await _offer_trust(app, project, audience, given=options.trust)
    approval = "off" if options.yes else started.approval
    started = started.but(approval=approval, debug=debug, breaks=options.breaks)
    return await follow(app.runner.start(started, channel, audience))


async def set_trust(app: App, path: Path | None, *, revoke: bool) -> None:
    folder = _folder(app, project_root(path))
    manifest, root = folder.manifest, str(folder.root)
    named = {*manifest.bases.values(), *(role.base_url for role in manifest.roles.values())} - {""}
    urls = sorted(trusted_urls(app.database, root) if revoke else named)
    for url in urls:
        await app.store.publish(TRUST_CHANNEL, ProjectTrusted(root=root, url=url, revoked=revoke))
        typer.echo(f"{'No longer trusted' if revoke else 'Trusted'}: {exact(url)}")
    if not urls:
        typer.echo("Nothing was trusted." if revoke else "tama.toml names no base URL.", err=True)


async def show_models(app: App, *, as_json: bool) -> None:
    resolve = endpoints(app.settings).resolve
    roles = _roles(_folder(app, app.settings.workspace))
    used = [resolve(choice) for choice in roles.values()]
    others = [resolve(ModelChoice(name=f"{name}:any")) for name in PRESETS]
    # Every provider falls back to TAMAGO_LLM_API_BASE, which does not make each of them configured.
    others = [at for at in others if at.base_setting != "TAMAGO_LLM_API_BASE"]
    ready = [at for at in used if not at.lacks_key] + [at for at in others if at.key or at.custom]
    places = list({(at.provider, at.address): at for at in reversed(ready)}.values())[::-1]
    offers = await asyncio.gather(*map(_offered, places))
    rows = [_role_row(*role, at) for role, at in zip(roles.items(), used, strict=True)]
    if as_json:
        typer.echo(json.dumps(rows + [{"model": name} for each in offers for name in each]))
        return
    for row in rows:
        facts = (f"{name} {value}" for name, value in list(row.items())[2:] if value is not None)
        typer.echo(printable(f"{row['role']:<10} {row['model']}  ({', '.join(facts)})"))
    for at, names in zip(places, offers, strict=True):
        if names:
            typer.echo(printable("\n  ".join([f"\n{at.provider} at {at.address} offers:", *names])))
    if not places:
        typer.echo("No provider has a key, so there are no models to list.", err=True)


async def _offer_trust(app: App, project: Project, audience: Progress, *, given: bool) -> None:
    """Only where trust would change which key is sent."""
    resolve = endpoints(app.settings).resolve
    withheld = {
        prompt.model.base_url: at.key_setting
        for agent in project.agents
        for prompt in agent.prompts
        if (at := resolve(prompt.model.but(trusted=True))).key != resolve(prompt.model).key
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


def _folder(app: App, root: Path) -> ProjectFolder:
    folder = open_folder(app.settings, root, trusted_urls(app.database, str(root)))
    folder.require_sound()
    return folder


def _roles(folder: ProjectFolder) -> dict[str, ModelChoice]:
    names = dict.fromkeys([*TEMPERATURES, *folder.roles.named()])
    return {name: folder.roles.resolve(ModelFields(role=name)) for name in names}


def _role_row(role: str, choice: ModelChoice, at: Endpoint) -> dict[str, object]:
    return {
        "role": role,
        "model": choice.name,
        "temperature": choice.temperature,
        "max_tokens": choice.max_tokens,
        "base_url": at.address,
        "key": at.key_setting if at.key else f"not set: {at.key_setting}",
    }


async def _offered(at: Endpoint) -> list[str]:
    try:
        return [f"{at.provider}:{name}" for name in await list_models(at)]
    except Failed as error:
        typer.echo(printable(f"Cannot list the models of {at.provider}: {error}"), err=True)
        return []
