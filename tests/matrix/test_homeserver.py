"""What the adapter assumes of a homeserver, asked of the loopback one and of the real Synapse.

For Synapse, set SYNAPSE_PYTHON to the Python of an environment that has matrix-synapse.
"""

import json
import os

import aiohttp
import pytest

from tests.support.homeserver import Homeserver, token_of

BOT, ANN = "@bot:localhost", "@ann:localhost"


@pytest.fixture(params=["loopback", *(["synapse"] if os.getenv("SYNAPSE_PYTHON") else [])])
async def server(request):
    """The URL, each user's token, and a room of Ann's to which the bot is invited."""
    if request.param == "loopback":
        fake = await Homeserver().start()
        yield fake.url, {user: token_of(user) for user in (BOT, ANN)}, fake.create(ANN, BOT)
        await fake.close()
        return
    import httpx2

    from scripts.synapse import register, synapse

    with synapse(os.environ["SYNAPSE_PYTHON"]) as url:
        tokens = {user: register(url, user[1:4])[2] for user in (BOT, ANN)}
        as_ann = {"Authorization": f"Bearer {tokens[ANN]}"}
        path = f"{url}/_matrix/client/v3/createRoom"
        made = httpx2.post(path, json={"invite": [BOT]}, headers=as_ann, timeout=60)
        yield url, tokens, made.json()["room_id"]


def bodies(events):
    return [event["content"].get("body") or event["content"].get("membership") for event in events]


@pytest.mark.timeout(300)
async def test_a_homeserver_behaves_as_the_adapter_assumes(server):
    url, tokens, room = server

    async def call(user, request, body=None, **query):
        method, path = request.split()
        headers = {"Authorization": f"Bearer {tokens.get(user, 'wrong')}"}
        options = {"json": body, "params": query, "headers": headers}
        async with aiohttp.request(method, f"{url}/_matrix/client/v3/{path}", **options) as answer:
            said = await answer.json()
            return said if answer.ok else (answer.status, said["errcode"])

    def say(user, text, transaction):
        content = {"msgtype": "m.text", "body": text}
        return call(user, f"PUT rooms/{room}/send/m.room.message/{transaction}", content)

    def sync(**query):
        return call(
            BOT, "GET sync", filter=json.dumps({"room": {"timeline": {"limit": 2}}}), **query
        )

    def back(timeline, **query):
        query |= {"from": timeline["prev_batch"], "dir": "b", "limit": 100}
        return call(BOT, f"GET rooms/{room}/messages", **query)

    assert await call("nobody", "GET account/whoami") == (401, "M_UNKNOWN_TOKEN")
    assert await call(BOT, "GET account/whoami", access_token="") == (401, "M_MISSING_TOKEN")
    assert await say(BOT, "too soon", "a") == (403, "M_FORBIDDEN")

    await say(ANN, "early", "b")
    invited = await sync()
    invitation = invited["rooms"]["invite"][room]["invite_state"]["events"][-1]
    assert (invitation["sender"], invitation["state_key"]) == (ANN, BOT)
    assert (await sync(since=invited["next_batch"])).get("rooms", {}).get("invite", {}) == {}

    await call(BOT, f"POST join/{room}", {})
    joined = await sync(since=invited["next_batch"], timeout=1)
    timeline = joined["rooms"]["join"][room]["timeline"]
    assert (bodies(timeline["events"]), timeline["limited"]) == (["early", "join"], True)
    assert timeline["events"][-1]["unsigned"]["prev_content"]["membership"] == "invite"
    assert bodies((await back(timeline))["chunk"])[0] == "invite"

    sent = [await say(ANN, text, text) for text in "12341"]
    assert sent[0] == sent[-1]
    for timeout in (2, 3):
        news = await sync(since=joined["next_batch"], timeout=timeout)
        timeline = news["rooms"]["join"][room]["timeline"]
        assert (bodies(timeline["events"]), timeline["limited"]) == (["3", "4"], True)
    gap = await back(timeline, to=joined["next_batch"])
    assert bodies(gap["chunk"]) == ["2", "1"]
    rest = await back({"prev_batch": gap["end"]}, to=joined["next_batch"])
    assert (rest["chunk"], "end" in rest) == ([], False)

    assert await say(BOT, "x" * 65_536, "c") == (413, "M_TOO_LARGE")
    await call(ANN, f"PUT rooms/{room}/redact/{sent[0]['event_id']}/d", {})
    assert (await call(BOT, f"GET rooms/{room}/event/{sent[0]['event_id']}"))["content"] == {}
    assert await call(BOT, f"GET rooms/{room}/event/$none") == (404, "M_NOT_FOUND")

    keys = [
        {"one_time_keys": {"signed_curve25519:A": {"key": key, "signatures": {}}}} for key in "ab"
    ]
    assert (await call(BOT, "POST keys/upload", keys[0]))["one_time_key_counts"][
        "signed_curve25519"
    ] == 1
    assert await call(BOT, "POST keys/upload", keys[1]) == (400, "M_UNKNOWN")
