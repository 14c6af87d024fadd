"""`Scenario` as a user's tests meet it: time, Telegram, and being cut off from the world."""

import asyncio
from datetime import timedelta

import pytest

from tamago.domain.agent.model import ModelError
from tamago.domain.errors import Failed
from tamago.domain.tools import ToolReturned
from tamago.testing import Scenario, calls
from tamago.wiring.models import transcribe
from tests.web.conftest import new_site  # noqa: F401

GROUP = -5
DOWN = ModelError("temporary", "Server error 503.")


def echo(request):
    return f"Re: {request.messages[-1].text}"


async def test_schedules_fire_at_their_times_and_a_jump_fires_nothing(scenario):
    tea = calls("schedule", action="remind", text="Tea", when="in 3h")
    scenario.model.will(calls("schedule", tea, action="task", text="Sum up", when="in 1h"), "Set.")
    scenario.model.otherwise = lambda request: f"{scenario.clock.now():%H:%M}"
    await scenario.when("Later")
    await scenario.wait(hours=2)
    assert (scenario.replies[1:], scenario.entries[-1].event.output) == (["10:00"], "10:00")
    scenario.clock.advance(hours=1, seconds=1)
    assert len(scenario.replies) == 2
    await scenario.wait()
    assert scenario.replies[2:] == ["Reminder: Tea"]


async def test_a_jobs_end_wakes_its_chat(scenario):
    scenario.model.will(calls("bash", command="make", background=True), "Started.", "Built.")
    await scenario.when("Build it")
    await scenario.wait(minutes=5)
    scenario.shell.finish("make", "ok")
    await scenario.wait()
    assert scenario.replies == ["Started.", "Built."]


async def test_a_delegated_task_takes_the_time_that_the_test_lets_pass(scenario):
    async def model(request):
        if request.messages[-1].text == "Dig":
            await scenario.clock.sleep(3600)
            return "Found."
        return script.pop(0)

    script = [calls("delegate", task="Dig"), "On it.", "It is found."]
    scenario.model.otherwise, start = model, scenario.clock.now()
    await scenario.when("Look into it")
    await scenario.wait(minutes=59)
    assert (scenario.replies, scenario.clock.now()) == (["On it."], start + timedelta(minutes=59))
    await scenario.wait(minutes=2)
    assert scenario.replies == ["On it.", "It is found."]


async def test_an_outage_is_waited_out_through_a_restart(scenario):
    scenario.model.otherwise = DOWN
    scenario.telegram.send("hi")
    await scenario.wait(minutes=5)
    await scenario.restart()
    scenario.model.otherwise = echo
    await scenario.wait(minutes=15)
    notice, reply = scenario.replies
    assert ("503" in notice, reply) == (True, "Re: hi")


async def test_telegram_has_its_debounce_window_and_rendering(scenario):
    telegram, scenario.model.otherwise = scenario.telegram, echo
    await scenario.when("before")
    telegram.send("@tamago_bot **one**", chat=GROUP)
    await scenario.wait(seconds=0.9)
    telegram.send("two", chat=GROUP)
    await scenario.wait(minutes=2)
    telegram.send("too late", chat=GROUP)
    telegram.send("a stranger", user=99, chat=GROUP)
    await scenario.wait(minutes=1)
    await scenario.when("after")
    [answer] = telegram.sent(GROUP)
    assert answer.fields["entities"] == [{"type": "bold", "offset": 4, "length": 3}]
    telegram.send("why?", reply_to=answer)
    await scenario.wait(seconds=5)
    assert scenario.replies == ["Re: before", "Re: one\n\ntwo", "Re: after", "Re: why?"]


async def test_people_press_buttons_edit_and_send_files(tmp_path):
    async with Scenario(tmp_path, approval="ask", telegram_allow_users=(7,)) as scenario:
        telegram, scenario.model.otherwise = scenario.telegram, "Done."
        scenario.model.will(calls("bash", command="make"))
        message = telegram.send("Biuld", document=telegram.file(b"all: tea", file_name="a.txt"))
        await scenario.wait(hours=1)
        telegram.press("once", user=8)
        await scenario.wait(seconds=5)
        assert scenario.shell.commands == []
        with pytest.raises(AssertionError, match="no button says 'twice'"):
            telegram.press("twice")
        telegram.press("once")
        await scenario.wait(seconds=5)
        telegram.edit(message, "Build")
        await scenario.wait(seconds=5)
    assert (scenario.shell.commands, telegram.texts(7)[1:]) == (["make"], ["Done.", "Done."])
    assert "all: tea" in scenario.model.requests[0].messages[-1].content
    assert "Build" in scenario.model.requests[-1].messages[-1].content


async def test_time_passes_while_the_test_holds_a_command_back(scenario):
    scenario.shell.run = lambda command, cwd: asyncio.Event().wait()
    scenario.model.will(calls("bash", command="make"))
    scenario.telegram.send("Build")
    await scenario.wait(seconds=30)
    scenario.telegram.send("/stop")
    await scenario.wait(seconds=5)
    assert scenario.replies == ["Stopped."]


async def test_the_shells_settings_are_ignored_and_a_misspelt_one_is_refused(tmp_path, monkeypatch):
    for name in ("LLM_MODEL", "MAX_RETRIES", "TELEGRAM_TOKEN", "TELEGRAM_ALLOW_USERS", "EDGE_DAYS"):
        monkeypatch.setenv(f"TAMAGO_{name}", "nonsense")
    async with Scenario(tmp_path) as scenario:
        scenario.model.will("Hello.")
        scenario.telegram.send("hi")
        await scenario.wait(seconds=2)
        assert scenario.replies == ["Hello."]
    with pytest.raises(TypeError, match="no setting 'max_retires'"):
        Scenario(tmp_path, max_retires=0)


async def test_only_what_the_test_names_is_reached(scenario, new_site, monkeypatch):  # noqa: F811
    async def result(call):
        scenario.model.will(call, "Done.")
        await scenario.when("Look")
        return scenario.then(ToolReturned)[-1].text

    site = new_site()
    site.pages["/"] = (200, {"Content-Type": "text/plain"}, b"Eggs")
    monkeypatch.setenv("TAMAGO_WEB_ALLOW", site.host)
    monkeypatch.setenv("TAMAGO_SEARCH_URL", site.url + "/?q={query}")
    monkeypatch.setenv("TAMA_PROVIDER_OPENAI_BASE_URL", site.url)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-0123456789abcdef")
    assert "Refused" in await result(calls("fetch", url=site.url))
    assert "offline" in await result(calls("fetch", url="http://name.invalid/"))
    assert "The search failed.\nThe owner" in await result(calls("web_search", query="eggs"))
    with pytest.raises(Failed, match="offline"):
        await transcribe(scenario.app, b"", "a.ogg")
    assert site.seen == []
    await scenario.restart(web_allow=site.host)
    assert await result(calls("fetch", url=site.url)) == "Eggs"
