"""An export leaves out the secrets that it can tell, and still replays and reruns."""

import pytest

from tamago.adapters.recordings.secret_finder import secrets_in
from tamago.application.history.record import RecordedRuns
from tamago.domain.engine.events import Entry
from tamago.domain.tools import ToolReturned
from tamago.testing import replay_file
from tamago.world.world import BOT, START
from tests.history.test_rerun import exported, same
from tests.support.chat_day import chat_day
from tests.support.model_server import call

RANDOM = "Zq4711" * 6


def found_in(text):
    entry = Entry("run", 1, "cli", START, "", ToolReturned(text=text))
    return secrets_in(RecordedRuns([[entry]]))


@pytest.mark.parametrize(
    "text",
    [
        f"use ghp_{RANDOM} for that",
        f"HOME=/root\nSTRIPE_SECRET={RANDOM}\n",
        '"Env": ["POSTGRES_PASSWORD=Zq4711", "TZ=UTC"]',
        f'{{"client": {{"apiKey": "{RANDOM}"}}}}',
        f"database:\n  password: {RANDOM}\n",
        f"mysql --password={RANDOM} shop",
        f"origin https://me:{RANDOM}@git.example/a.git",
        "postgres://shop:Zq4711@db/shop",
        f"> Authorization: Bearer {RANDOM}",
        f"-----BEGIN OPENSSH PRIVATE KEY-----\n{RANDOM}\n-----END OPENSSH PRIVATE KEY-----",
    ],
)
def test_what_is_named_or_shaped_like_a_secret_is_found(text):
    for secret in found_in(text):
        text = text.replace(secret, "")
    assert "Zq4711" not in text


def test_code_placeholders_and_ids_are_no_secrets():
    code = "password = get_password(user1)\ntoken = self.tokens_by_id[0]\nAPI_KEY=${MY_KEY_2024}\n"
    code += 'KEY_FILE=/etc/app/key1.pem\n"key": "invoice-2030-01"\nSECRET=<your secret 123>\n'
    assert found_in(f"{code}commit {'9f3a' * 10}\nsk-learn-is-a-library-for-python") == set()


async def test_what_commands_printed_of_secrets_is_in_no_recording(tmp_path):
    async with chat_day(tmp_path) as day:
        (day.world.workspace / ".env").write_text("DSN=Zq4711oftheworkspace\nM=claude-haiku-4-5\n")
        day.shell.results |= {
            "cat ~/.netrc": "machine a.example login me password Zq4711\n",
            "cat ~/.aws/config": "blob = Zq4711ofthehomefolder\n",
            "./debug": "Connecting with Zq4711oftheworkspace to claude-haiku-4-5\n",
        }
        uses = f"curl https://api.example/{'long/' * 9} -u Zq4711ofthehomefolder:{'x' * 40}"
        commands = (*day.shell.results, uses, uses.replace("long/", "longer/", 6))
        ids = [await day.say("Look", *(call("bash", command=each) for each in commands), "Seen.")]
        ids += [await day.say(f"Try sk-{RANDOM}", f"I will try sk-{RANDOM}.")]

        for runs in (ids, ids[1:]):
            await same(exported(day, runs, path := tmp_path / "run.jsonl"))
            assert "Zq4711" not in path.read_text()
            assert "to claude-haiku-4-5" in path.read_text()
            assert len(await replay_file(path)) == len(runs)


async def test_a_secret_that_was_formatted_cut_or_judged_makes_no_difference(tmp_path):
    async with chat_day(tmp_path) as day:
        day.chat, password = -5, f"DB_PASSWORD={RANDOM}"
        said = f"{'Please keep this. ' * 2}{password} @{BOT.username}"
        mention = {"type": "mention", "offset": said.index("@"), "length": len(BOT.username) + 1}
        reply = f"Set `{password}`, or API_TOKEN=Zq47*11*abcdefgh, and **restart**."
        await day.say(said, reply, entities=[mention])
        await day.say("/undo")
        await day.say(f"/remember {password}")
        fetch = call("fetch", url=day.server.root.replace("//", "//me:Zq4711@"))
        await day.say("Fetch it", fetch, "No **luck**.")
        ids = list(day.app.runs.ids(day.channel))

        assert len(ids) == 4
        record = exported(day, ids, path := tmp_path / "run.jsonl")
        assert "no delivered parts to compare the replies with" in await same(record)
        assert "Zq47" not in path.read_text()
        assert [edge.text for edge in record.edges if edge.kind == "delivery"][-1] == "No luck."
        assert len(await replay_file(path)) == 4
