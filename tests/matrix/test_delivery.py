"""How replies look, stream and get through."""

import asyncio
import json
import random
from html import unescape
from html.parser import HTMLParser

from tamago.adapters.fronts.markdown import render
from tamago.adapters.fronts.matrix.events import LENGTH, content_of
from tamago.adapters.fronts.styled_html import as_html
from tamago.domain.chat.styled import Styled, split
from tamago.domain.redaction import MARKER
from tamago.testing import calls, says
from tests.manners.conftest import saying
from tests.support.homeserver import token_of
from tests.support.matrix_stage import BOT


class Streaming:
    """A model that writes each answer, but the last word only once it is let go."""

    def __init__(self, *answers):
        self.answers, self.go = list(answers), asyncio.Semaphore(0)

    async def complete(self, request, on_text):
        first, space, rest = self.answers[0].message.text.rpartition(" ")
        on_text(first)
        with self.clock.resting():
            await self.go.acquire()
        on_text(space + rest)
        return self.answers.pop(0)


async def streaming(stage, *answers):
    stage.model = Streaming(*answers)
    stage.model.clock = stage.clock
    await stage.restart()
    return stage.model


class Tags(HTMLParser):
    """Reads HTML, and insists that each tag is closed in order."""

    def __init__(self, html):
        super().__init__()
        self.seen, self.open, self.text = set(), [], ""
        self.feed(html)
        self.close()
        assert not self.open

    def handle_starttag(self, tag, attributes):
        self.seen |= {tag, *(name for name, _ in attributes)}
        self.text += "\n" * (tag == "br")
        self.open += [tag] * (tag != "br")

    def handle_endtag(self, tag):
        assert self.open.pop() == tag

    def handle_data(self, data):
        self.text += data.replace("\xa0", " ")


def test_any_markdown_gives_only_harmless_tags_around_the_same_text():
    pieces = ["**", "*", "`", "~~", "\n", "\n\n", "\n> ", "\n- ", "\n```", '"><img src=x>', " a "]
    pieces += ["<script>", "&amp;", '[l](https://a.b/"x)', "[j](javascript:x)", "![i](https://a.b)"]
    allowed = {"strong", "em", "del", "code", "pre", "blockquote", "br", "a", "href", "class"}
    chance = random.Random(1)
    for _ in range(150):
        for part in split(render("".join(chance.choices(pieces, k=14))), 40, 100):
            html = as_html(part)
            assert (Tags(html).seen - allowed, Tags(html).text) == (set(), part.text)
            assert 'href="javascript' not in unescape(html) or "a" not in Tags(html).seen


def test_a_message_pings_nobody_and_fits_an_event_even_when_encrypted():
    content = content_of(render("**Hi** @Room, see [this](https://a.b)"))
    assert (content["m.mentions"], "@room" in content["body"].lower()) == ({}, False)
    assert (
        content["formatted_body"] == '<strong>Hi</strong> @Room, see <a href="https://a.b">this</a>'
    )
    assert content["body"].endswith("https://a.b")
    for text in ("漢" * LENGTH, "&" * LENGTH, "😀" * (LENGTH // 2), "漢" * 3300):
        edit = [content_of(Styled(text)), content_of(Styled(text[:500]))]
        assert len(json.dumps(edit)) * 4 / 3 < 64_000


async def test_a_remark_and_a_reply_stream_as_edits_and_leave_no_deleted_message(stage):
    model = await streaming(
        stage, saying("Let me see.", calls("bash", command="ls")), says("All now done.")
    )
    await stage.say("go")
    await stage.until(lambda: stage.texts() == ["Let me …"])
    await stage.until(lambda: stage.server.typists[stage.room] == {BOT})
    model.go.release()
    await stage.until(lambda: stage.texts() == ["Let me see.", "All now …"])
    stage.server.fail("/send/", *[502] * 5, "drop", 429)
    model.go.release()
    await stage.settled()
    assert stage.texts() == ["Let me see.", "All now done."]
    assert "m.room.redaction" not in {event["type"] for event in stage.server.events}


async def test_a_preview_without_a_receipt_becomes_the_reply_after_a_restart(stage):
    model = await streaming(stage, says("All now done."))
    stage.server.fail("/send/", "drop")
    await stage.say("go")
    await stage.until(stage.texts)
    await stage.restart()
    model.go.release()
    await stage.settled()
    assert stage.texts() == ["All now done."]


async def test_a_limit_is_waited_out_and_the_token_is_a_secret(stage):
    stage.server.fail("/send/", 429, 429)
    asked = await stage.exchange(f"it is {token_of(BOT)}")
    [reply] = stage.shown()
    assert reply["content"]["body"] == f"Re: it is {MARKER}"
    assert reply["origin_server_ts"] - asked["origin_server_ts"] >= 9000
    assert sum("/send/" in path for path in stage.server.calls) == 3


async def test_a_file_that_is_missing_or_too_large_is_reported(stage):
    (stage.workspace / "big.txt").write_text("x" * 200)
    stage.server.largest_upload = 100
    stage.model.will(calls("send_file", path="big.txt"))
    await stage.exchange("a.txt", msgtype="m.file", url="mxc://localhost/../../admin")
    assert "damaged or has been deleted" in repr(stage.model.requests[0])
    assert "M_TOO_LARGE" in stage.texts()[-1]
