"""The daemon and its health check."""

import typer

app = typer.Typer()


@app.command()
def serve() -> None:
    """Run the daemon: Telegram, Matrix, schedules, and resuming unfinished runs."""
    from tamago.cli import serving
    from tamago.cli.common import with_app

    with_app(serving.serve)


@app.command()
def health() -> None:
    """Exit with 1 unless `serve` is running, can record, and hears each chat service that is on."""
    from tamago.adapters.fence import require_served
    from tamago.adapters.fronts.health import HealthFile
    from tamago.cli.common import reported
    from tamago.domain.errors import TamagoError
    from tamago.settings import Settings

    with reported():
        settings = Settings.load()
        require_served(settings.database)
        tokens = {"Telegram": settings.telegram_token, "Matrix": settings.matrix_token}
        for service, token in tokens.items():
            if token and (problem := HealthFile(settings.database, service).problem()):
                raise TamagoError(problem)
    typer.echo("Healthy." if any(tokens.values()) else "Healthy. Telegram is off.")
