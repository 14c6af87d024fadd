"""Nothing is confirmed or run once the database or the locks are not where others look."""

import asyncio
import os
import shutil
import time

import pytest

from tamago.adapters.fence import require_served
from tamago.domain.errors import StoreError
from tamago.testing import Scenario, calls
from tests.support.cli import Cli


def replace_database(config):
    shutil.copy(config / "tamago.db", config / "copy")
    (config / "copy").replace(config / "tamago.db")


LOSSES = {
    "deleted": lambda config: (config / "tamago.db").unlink(),
    "wal deleted": lambda config: (config / "tamago.db-wal").unlink(),
    "replaced": replace_database,
    "folder deleted": shutil.rmtree,
    "folder moved": lambda config: config.rename(config.with_name("old")),
}


@pytest.mark.parametrize("loss", LOSSES)
async def test_a_process_that_lost_its_database_confirms_and_runs_nothing(tmp_path, loss):
    async with Scenario(tmp_path) as scenario:

        def lose(request):
            LOSSES[loss](scenario.config)
            return calls("bash", command="pay")

        scenario.model.will(lose)
        with pytest.raises(StoreError, match="deleted, moved or replaced"):
            await scenario.when("Pay the bill.")
        with pytest.raises(StoreError):
            await scenario.when(",remember this")
        assert scenario.shell.commands == []


async def test_what_was_confirmed_survives_a_deleted_write_ahead_log(tmp_path):
    async with Scenario(tmp_path) as scenario:
        await scenario.when(",remember I like tea")
        LOSSES["wal deleted"](scenario.config)
        with pytest.raises(StoreError):
            scenario.app.fence.check()
    async with Scenario(tmp_path) as again:
        assert "I like tea" in (await again.when(",facts")).output


async def test_a_database_put_in_the_place_of_an_open_one_is_not_mixed_with_it(tmp_path):
    async with Scenario(tmp_path / "other") as other:
        await other.when(",remember I like rum")
    async with Scenario(tmp_path) as scenario:
        await scenario.when(",remember I like tea")
        (other.config / "tamago.db").replace(scenario.config / "tamago.db")
        with pytest.raises(StoreError):
            await scenario.when(",facts")
    async with Scenario(tmp_path) as again:
        assert (await again.when(",facts")).output.startswith("1. I like rum\n\n")


async def test_deleted_locks_are_taken_again_before_anything_runs(scenario):
    async with Scenario(scenario.config.parent) as other:

        def delete(request):
            shutil.rmtree(scenario.config / "locks")
            assert scenario.app.locks.claim(f"run {scenario.run_id}") is None
            return calls("bash", command="pay")

        async def intrude(request):
            assert await other.app.runner.resume(scenario.run_id) is None
            return "Paid."

        scenario.model.will(delete, intrude)
        assert (await scenario.when("Pay the bill.")).output == "Paid."


async def test_a_run_that_another_process_took_over_runs_its_command_once(tmp_path):
    async with Scenario(tmp_path) as first, Scenario(tmp_path) as second:

        async def overtaken(request):
            shutil.rmtree(first.config / "locks")
            second.run_id = first.run_id
            await second.when_resumed()
            return calls("bash", command="pay")

        first.model.will(overtaken)
        second.model.will(calls("bash", command="pay"), "Paid.")
        with pytest.raises(StoreError, match="taken over"):
            await first.when("Pay the bill.")
        assert first.shell.commands + second.shell.commands == ["pay"]


@pytest.mark.parametrize("name", ["locks", "tamago.db", "."])
async def test_read_only_files_end_the_watch_and_are_unhealthy(tmp_path, name):
    async with Scenario(tmp_path) as scenario:
        await scenario.when(",help")
        (scenario.config / name).chmod(0o500)
        if os.access(scenario.config / name, os.W_OK):
            pytest.skip("Nothing is read-only to this user.")
        with pytest.raises(StoreError, match="cannot write"):
            await scenario.app.fence.watch(asyncio.Event())
        with pytest.raises(StoreError, match="cannot write"):
            require_served(scenario.app.settings.database)
        (scenario.config / name).chmod(0o700)


def served(database):
    try:
        require_served(database)
    except StoreError:
        return False
    return True


def test_serve_without_telegram_is_healthy_only_while_it_has_its_database(tmp_path):
    cli = Cli(tmp_path)
    with cli.start("serve", warm=True) as serve:
        while serve.poll() is None and not served(cli.config / "tamago.db"):
            time.sleep(0.05)
        assert cli.ok("health").startswith("Healthy.")
        replace_database(cli.config)
        assert "deleted, moved or replaced" in serve.communicate(timeout=60)[1]
    assert serve.returncode == 1
    assert "Nothing is serving" in cli("health").stderr
