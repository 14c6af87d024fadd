"""`models`: what each role resolves to, and what the configured providers offer."""

import asyncio
import json
from collections.abc import Callable, Iterable

import typer

from tamago.adapters.fronts.terminal.text import printable
from tamago.adapters.projects.files import enclosing_project
from tamago.adapters.projects.folder import ProjectFolder
from tamago.adapters.projects.manifest import ModelFields
from tamago.adapters.projects.roles import TEMPERATURES
from tamago.adapters.providers.endpoints import GENERAL_BASE, Endpoint
from tamago.adapters.providers.presets import PRESETS
from tamago.adapters.providers.services import list_models
from tamago.app import App
from tamago.cli.common import tell
from tamago.domain.errors import Failed
from tamago.domain.messages import ModelChoice
from tamago.wiring.agents import open_folder
from tamago.wiring.models import endpoints


async def show_models(app: App, *, as_json: bool) -> None:
    here = app.settings.workspace
    folder = open_folder(app, enclosing_project(here, app.settings.config_base) or here)
    folder.require_sound()
    resolve = endpoints(app.settings).resolve
    roles = _roles(folder)
    rows = [_role_row(role, choice, resolve(choice)) for role, choice in roles.items()]
    providers = _configured(resolve, roles.values())
    offers = await asyncio.gather(*map(_offered, providers))
    if as_json:
        typer.echo(json.dumps(rows + [{"model": name} for names in offers for name in names]))
        return
    for row in rows:
        role, model = row.pop("role"), row.pop("model")
        facts = ", ".join(f"{name} {value}" for name, value in row.items() if value is not None)
        typer.echo(printable(f"{role:<10} {model}  ({facts})"))
    for at, names in zip(providers, offers, strict=True):
        if names:
            typer.echo(printable("\n  ".join([f"\n{at.provider} at {at.address} offers:", *names])))
    if not providers:
        typer.echo("No provider has a key, so there are no models to list.", err=True)


def _configured(
    resolve: Callable[[ModelChoice], Endpoint], roles: Iterable[ModelChoice]
) -> list[Endpoint]:
    """The roles' providers, then the others that have a key or a base URL of their own."""
    ready = [at for at in map(resolve, roles) if not at.lacks_key]
    for name in PRESETS:
        at = resolve(ModelChoice(name=f"{name}:any"))
        if at.base_setting != GENERAL_BASE and (at.key or at.custom):
            ready.append(at)
    distinct: dict[tuple[str, str], Endpoint] = {}
    for at in ready:
        distinct.setdefault((at.provider, at.address), at)
    return list(distinct.values())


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
        tell(f"Cannot list the models of {at.provider}: {error}")
        return []
