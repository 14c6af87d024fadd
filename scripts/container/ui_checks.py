"""What docs/web-chat.md promises of the `ui` service."""

import asyncio
import json

from tests.support.model_server import KEY, call
from tests.webchat.ui import Visitor, new_key, said


def the_ui_service_chats_through_serve_and_outlasts_its_restart(it, bot, model):
    async def chat(link):
        async with Visitor(link) as visitor:
            model.will(
                call("bash", command="id -un; stat -c %U downloads/*; cat downloads/*"),
                "I have read it.",
            )
            await visitor.exchange("Read this.", files=[("note.txt", b"Buy eggs.")])
            assert model.requests[-1].results[-1] == "tools\ntools\nBuy eggs."

            model.will(call("bash", command="echo once >> paid", network=True), "Paid.")
            await visitor.say("Pay.", key=(key := new_key()))
            asked = (await visitor.until(lambda state: state["questions"]))["questions"][0]
            it.compose("stop", "tamago")
            assert (await visitor.say("Pay.", key=key)).status_code == 503
            it.compose("start", "tamago")
            while (await visitor.say("Pay.", key=key)).status_code == 503:
                await asyncio.sleep(0.5)
            await visitor.post("presses", key=new_key(), button=asked["buttons"]["Allow once"])
            state = await visitor.settled()
            assert said(state) == ["Read this.", "I have read it.", "Pay.", "Paid."]
            assert (it.workspace / "paid").read_text() == "once\n"
            assert "Paid." in (await visitor.http.get(f"../runs/{state['order'][-1]}")).text

    with it.ui() as link:
        asyncio.run(asyncio.wait_for(chat(link), 180))


def tools_reach_neither_the_chat_nor_its_token(it, bot, model):
    with it.ui() as link:
        token = link.partition("token=")[2]
        # In two parts, or the search would find its own command line.
        places = "/proc/[0-9]*/cmdline /proc/[0-9]*/environ /app /home /tmp /run /data"
        search = f"grep -rlsE -D skip -e '{token[:9]}[{token[9]}]{token[10:]}' {places} | wc -l"
        assert it.bash(search) == "0"
        assert (
            it.tamago("ask", ",bash curl -s --unix-socket /data/ui.sock x/about; echo $?") == "7\n"
        )
        assert token not in it.compose("logs")
    assert (
        it.compose("exec", "-T", "tamago", "stat", "-c", "%U %a", "/data/ui.sock") == "root 600\n"
    )


def the_ui_service_has_no_key_and_a_network_of_its_own(it, bot, model):
    assert KEY not in it.compose("run", "--rm", "-T", "ui", "env")
    plain = ("--file", "docker-compose.yml", "--profile", "ui", "config", "--format", "json")
    services = json.loads(it.compose(*plain))["services"]
    assert not set(services["ui"]["networks"]) & set(services["tamago"]["networks"])
    assert [port["host_ip"] for port in services["ui"]["ports"]] == ["127.0.0.1"]


CHECKS = (
    the_ui_service_chats_through_serve_and_outlasts_its_restart,
    tools_reach_neither_the_chat_nor_its_token,
    the_ui_service_has_no_key_and_a_network_of_its_own,
)
