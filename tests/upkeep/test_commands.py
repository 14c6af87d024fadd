from tests.support.cli import Cli


async def test_restore_refuses_while_another_process_has_the_database_open(scenario, tmp_path):
    cli = Cli(tmp_path)
    await scenario.when(",help")
    cli.ok("backup", "copy.db")
    await scenario.when(",new")
    refused = cli("restore", "copy.db")
    assert refused.returncode == 1
    assert "another process" in refused.stderr
    assert len(scenario.app.runs.latest()) == 2


def test_doctor_works_without_a_key_and_says_how_to_set_one(tmp_path):
    done = Cli(tmp_path)("doctor")
    assert done.stderr == ""
    assert "TAMAGO_LLM_API_KEY" in done.stdout
    assert "0 events" in done.stdout
