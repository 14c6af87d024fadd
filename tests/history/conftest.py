import asyncio

import pytest
from typer.testing import CliRunner

from tamago.cli import app
from tamago.testing import Scenario


class Desk:
    """A Tamago that stays open, as `serve` would, and the command line beside it."""

    def __init__(self, scenario, loop):
        self.scenario, self.config, self.wait = scenario, scenario.config, loop.run

    def turn(self, text, *replies, channel="cli"):
        self.scenario.model.will(*replies)
        self.wait(self.scenario.when(text, channel=channel))
        return self.scenario.run_id

    def __call__(self, *arguments, status=0, **options):
        done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False, **options)
        assert done.exit_code == status, done.output
        return done.output if status else done.stdout


@pytest.fixture
def desk(tmp_path, monkeypatch):
    scenario = Scenario(tmp_path)
    monkeypatch.chdir(scenario.workspace)
    monkeypatch.setenv("TAMAGO_TIMEZONE", "UTC")
    with asyncio.Runner() as loop:
        yield Desk(scenario, loop)
        loop.run(scenario.app.close())
