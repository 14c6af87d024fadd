"""What lies between the bot and the Bot API."""

import asyncio

import pytest

from tamago.adapters.fronts.telegram.bot import BotApi
from tamago.adapters.fronts.telegram.front import TelegramFront
from tamago.application.chat.front import FrontError, Outgoing
from tamago.domain.chat.styled import Styled
from tests.support.bot_server import OWNER, TOKEN, BotServer
from tests.support.tls import secured


@pytest.fixture
def bot(bot_over_http):
    return bot_over_http


async def called(base, method, *arguments):
    api = BotApi(TOKEN, base, 1)
    front = TelegramFront(lambda: api, list, None, None)
    try:
        return await getattr(front, method)(f"telegram/chat/{OWNER}", *arguments)
    finally:
        await api.close()


def send(base):
    return called(base, "send", Outgoing("key", Styled("a & b = ü\n")))


async def test_a_send_that_found_no_server_is_known_to_be_unsent():
    with BotServer() as gone:
        pass
    with pytest.raises(FrontError) as raised:
        await send(gone.url)
    assert raised.value.fault == "unsent"


async def test_a_send_that_is_cut_off_is_not_quietly_repeated(bot):
    bot.fail("sendMessage", "drop")
    with pytest.raises(FrontError) as raised:
        await send(bot.url)
    assert (raised.value.fault, bot.texts()) == ("unknown", ["a & b = ü\n"])


@pytest.mark.parametrize("variable", ["http_proxy", "all_proxy"])
@pytest.mark.parametrize("exempt", ["", "127.0.0.1"])
async def test_the_environments_proxy_is_used(bot, monkeypatch, variable, exempt):
    with BotServer() as proxy:
        monkeypatch.setenv(variable, proxy.url)
        monkeypatch.setenv("no_proxy", exempt)
        await send(bot.url)
    assert (len(bot.sent), len(proxy.sent)) == ((1, 0) if exempt else (0, 1))


async def test_only_a_trusted_certificate_is_given_the_token(tmp_path, monkeypatch):
    server = BotServer()
    authority, base = secured(server.http, tmp_path), server.url.replace("http:", "https:")
    with server:
        with pytest.raises(FrontError, match="CERTIFICATE_VERIFY_FAILED") as raised:
            await send(base)
        assert (raised.value.fault, server.calls) == ("unsent", [])
        monkeypatch.setenv("SSL_CERT_FILE", authority)
        await send(base)
    assert len(server.sent) == 1


@pytest.mark.parametrize(
    ("name", "shown"), [("résumé 1.txt",) * 2, ('a"; b\\.txt',) * 2, ("a\r\nb.txt", "a  b.txt")]
)
async def test_a_file_keeps_its_name_and_bytes(bot, name, shown):
    await called(bot.url, "upload", name, b"\0\xff\r\n", "für dich")
    assert bot.sent[0]["document"] == {"file_name": shown, "data": b"\0\xff\r\n"}
    assert bot.sent[0]["caption"] == "für dich"


@pytest.mark.parametrize(
    ("base", "proxy", "cause"),
    [
        ("https://127.0.0.1:{}", "me:hunter2@127.0.0.1:{}", "not HTTP"),
        ("https://127.0.0.1:{}", "me:hunter2@127.0.0.1:port", "not valid"),
        ("http://me:hunter2@127.0.0.1:port", "", "not valid"),
    ],
)
async def test_no_login_is_in_the_text_of_a_failure(monkeypatch, base, proxy, cause):
    async def greet(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(b"SSH-2.0-Server\r\n\r\n")
        writer.close()

    async with await asyncio.start_server(greet, "127.0.0.1", 0) as listening:
        port = listening.sockets[0].getsockname()[1]
        monkeypatch.setenv("https_proxy", proxy.format(port))
        monkeypatch.setenv("no_proxy", "")
        with pytest.raises(FrontError, match=cause) as raised:
            await send(base.format(port))

    assert "hunter2" not in str(raised.value)
