"""A background job's end reaches the chat that started it."""

from tamago.testing import calls
from tests.support.bot_server import OWNER


async def test_a_job_that_ends_during_a_restart_wakes_the_chat_once(stage):
    waiting = "until [ -e go ]; do sleep 0.01; done; echo 7 passed"
    stage.model.will(calls("bash", command=waiting, background=True), "Started.", "They pass.")
    await stage.say("Run the tests")
    await stage.stop()
    (stage.workspace / "go").touch()
    await stage.until(lambda: any(stage.config.glob("commands/*/ending")))
    for start in (stage.start, stage.restart):
        await start()
        await stage.app.jobs.notice_endings()
        await stage.settled()
    assert stage.bot.texts(OWNER) == ["Started.", "They pass."]
    assert "7 passed" in stage.prompt
