"""The commands that list and revoke grants."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Annotated

import typer

from tamago.cli.common import has_subcommand, with_app
from tamago.cli.sources import Json

if TYPE_CHECKING:
    from tamago.app import App

app = typer.Typer(name="grants")


@app.callback(invoke_without_command=True)
def by_default(context: typer.Context, as_json: Json = False) -> None:
    """List or revoke the approvals that still hold."""
    if not has_subcommand(context):
        list_(as_json)


@app.command("list")
def list_(as_json: Json = False) -> None:
    """List the grants, oldest first."""
    from tamago.cli.showing import json_array, say_all
    from tamago.wiring.guards import grants

    found = with_app(lambda tamago: grants(tamago).listed())
    if as_json:
        json_array({"id": each.id} | asdict(each) for each in found)
    else:
        say_all((each.described for each in found), "There are no grants.")


@app.command()
def revoke(id_: Annotated[str, typer.Argument(metavar="ID")]) -> None:
    """Revoke a grant, or with `all` every one."""
    from tamago.wiring.guards import grants

    async def job(tamago: "App") -> str:
        return await grants(tamago).revoke(id_, await grants(tamago).listed())

    typer.echo(with_app(job))
