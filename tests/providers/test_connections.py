"""What lies between Tamago and a model: proxies, certificates, logins and the SDK."""

import asyncio
import base64
import threading
from itertools import combinations_with_replacement

import pytest

from tamago.adapters.providers.endpoints import Endpoints
from tamago.adapters.providers.hosted import HttpProvider
from tamago.adapters.providers.streams import Events
from tamago.domain.agent.model import ModelError
from tests.providers.helpers import answer, answers, request
from tests.support.model_server import KEY, ModelServer, Raw, refusal
from tests.support.tls import secured


async def test_a_login_in_the_base_is_sent_as_basic_authentication(server):
    server.will("Hi.")

    await answers(server.url.replace("//", "//me:p%40ss@"), request("ollama:m"))

    scheme, login = server.requests[0].headers["authorization"].split()
    assert (scheme, base64.b64decode(login)) == ("Basic", b"me:p@ss")


async def test_each_call_keeps_the_query_and_has_its_own_body(server):
    server.will("One.", "Two.")
    longer = request("ollama:m").but(system="Be brief. " * 50)

    await answers(f"{server.url}?api-version=7", request("ollama:m"), longer)

    assert [seen.body["messages"][0]["content"] for seen in server.requests] == [
        "Be brief.",
        longer.system,
    ]
    assert server.targets == ["/v1/chat/completions?api-version=7"] * 2


@pytest.mark.parametrize(("exempt", "through"), [("", "proxy"), ("127.0.0.1", "server")])
async def test_the_environments_proxy_is_used(server, monkeypatch, exempt, through):
    server.will("server")
    with ModelServer("proxy") as proxy:
        monkeypatch.setenv("http_proxy", proxy.root)
        monkeypatch.setenv("no_proxy", exempt)

        assert (await answer(server, "ollama:m")).message.text == through


async def test_a_socks_proxy_is_refused_by_name_unless_the_server_is_exempt(server, monkeypatch):
    server.will("Hi.")
    monkeypatch.delenv("https_proxy")
    monkeypatch.delenv("no_proxy")
    monkeypatch.setenv("all_proxy", server.root.replace("http://", "socks5://me:hunter2@"))
    with pytest.raises(ModelError, match="ALL_PROXY is not an HTTP proxy") as raised:
        await answer(server, "ollama:m")
    assert "hunter2" not in str(raised.value)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    assert (await answer(server, "ollama:m")).message.text == "Hi."


async def test_only_a_trusted_certificate_is_given_the_key(tmp_path, monkeypatch):
    monkeypatch.delenv("SSL_CERT_FILE", raising=False)
    monkeypatch.delenv("SSL_CERT_DIR", raising=False)
    server = ModelServer("Hi.")
    authority, base = secured(server.http, tmp_path), server.url.replace("http:", "https:")
    with server:
        with pytest.raises(ModelError, match="CERTIFICATE_VERIFY_FAILED"):
            await answers(base, request("ollama:m"))
        assert server.requests == []
        monkeypatch.setenv("SSL_CERT_FILE", authority)
        assert (await answers(base, request("ollama:m")))[0].message.text == "Hi."


async def test_a_redirect_to_another_server_does_not_carry_the_key(server, model):
    with ModelServer("Hi.") as other:
        server.otherwise = lambda seen: Raw("", 307, {"location": other.root + seen.path})

        assert (await answer(server, model)).message.text == "Hi."

    assert KEY not in str(other.requests[0].headers)
    assert other.requests[0].headers["host"] == other.root.removeprefix("http://")


async def test_a_long_header_is_no_fault(server):
    whole = {"choices": [{"message": {"content": "Hi."}, "finish_reason": "stop"}]}
    server.will(Raw(whole, headers={"set-cookie": "a" * 20_000}))

    assert (await answer(server, "ollama:m")).message.text == "Hi."


@pytest.mark.parametrize(
    ("stream", "data"),
    [(b"data: a\xe2\x82\n\n", "a\ufffd"), (b"id: 1\ndata: a\n\n: ping\n\n: ping\n\n", "a")],
)
def test_a_stream_may_hold_half_a_character_and_its_comments_are_no_events(stream, data):
    assert list(Events(json_lines=False).add(stream)) == [data]


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("json_lines", "lines", "expected"),
    [
        (
            False,
            "event: x|data: é\u2028|data:b||: ping||data:||data:  c||data: cut",
            ["é\u2028\nb", " c"],
        ),
        (True, "é\u2028||data: b|cut", ["é\u2028", "data: b"]),
    ],
)
def test_events_are_the_same_wherever_a_stream_is_cut(ending, json_lines, lines, expected):
    stream = lines.replace("|", ending).encode()
    for one, other in combinations_with_replacement(range(len(stream)), 2):
        events, chunks = (
            Events(json_lines=json_lines),
            (stream[:one], stream[one:other], stream[other:]),
        )
        assert [data for chunk in chunks for data in events.add(chunk)] == expected


async def test_a_server_that_speaks_no_http_is_named_without_the_query():
    async def greet(reader, writer):
        await reader.readline()
        writer.write(b"SSH-2.0-Server\r\n\r\n")
        await reader.read()
        writer.close()

    async with await asyncio.start_server(greet, "127.0.0.1", 0) as listening:
        base = f"http://127.0.0.1:{listening.sockets[0].getsockname()[1]}/v1"
        with pytest.raises(ModelError, match=f"{base} failed .the answer is not HTTP") as raised:
            await answers(f"{base}?key=hunter2", request("ollama:m"))

    assert "hunter2" not in str(raised.value)


async def test_a_proxy_that_refuses_is_named_without_its_login(server, monkeypatch):
    async def refuse(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(b"HTTP/1.1 407 No\r\ncontent-length: 0\r\n\r\n")
        writer.close()

    async with await asyncio.start_server(refuse, "127.0.0.1", 0) as listening:
        port = listening.sockets[0].getsockname()[1]
        monkeypatch.setenv("https_proxy", f"me:hunter2@127.0.0.1:{port}")
        monkeypatch.setenv("no_proxy", "")
        with pytest.raises(ModelError, match="the proxy answered 407") as raised:
            await answers(server.url.replace("http:", "https:"), request("ollama:m"))

    assert "hunter2" not in str(raised.value)


async def test_more_than_a_hundred_calls_are_under_way_at_once(server):
    everyone = threading.Barrier(110, timeout=20)
    server.otherwise = lambda seen: str(everyone.wait())
    provider = HttpProvider(Endpoints({}, "ollama:m", base=server.url), 30)

    calls = (provider.complete(request("ollama:m"), len) for _ in range(everyone.parties))
    texts = {each.message.text for each in await asyncio.gather(*calls)}
    await provider.close()

    assert len(texts) == everyone.parties


async def test_anthropic_gets_its_own_headers_and_none_of_openais(server, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Workspace: mine\nX-Place: a:b")
    for name in ("OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "ambient")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway-Key: ambient")
    environment = {"ANTHROPIC_BASE_URL": server.root, "ANTHROPIC_API_KEY": KEY}
    provider = HttpProvider(Endpoints(environment, "anthropic:m"), 30)
    server.will("Hi.")

    await provider.complete(request("anthropic:m"), len)
    await provider.close()

    headers = server.requests[0].headers
    assert (headers["x-workspace"], headers["x-place"]) == ("mine", "a:b")
    assert headers["anthropic-version"] == "2026-10-21"
    assert headers["authorization"] == f"Bearer {KEY}"
    assert "ambient" not in str(headers)


@pytest.mark.parametrize("rest", [b"not a size\r\n", b"f\r\ndata: {broken\n\n\r\n"])
async def test_a_malformed_chunk_in_mid_stream_fails_at_once(rest):
    heard = asyncio.Event()

    async def stream(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        event = b'data: {"choices": [{"delta": {"content": "Hel"}}]}\n\n'
        writer.write(b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n")
        writer.write(b"%x\r\n%s\r\n" % (len(event), event))
        await heard.wait()
        writer.write(rest)
        await reader.read()
        writer.close()

    async with await asyncio.start_server(stream, "127.0.0.1", 0) as listening:
        base = f"http://127.0.0.1:{listening.sockets[0].getsockname()[1]}/v1"
        with pytest.raises(ModelError) as raised:
            await answers(base, request("openrouter:m"), on_text=lambda piece: heard.set())

    assert raised.value.fault == "temporary"
    assert "timed out" not in str(raised.value)


async def test_a_key_that_spans_workspaces_is_told_the_setting(server, monkeypatch):
    needed = refusal(400, "anthropic-workspace-id is required with an identity-linked API key")
    server.otherwise = lambda seen: seen.headers.get("anthropic-workspace-id", needed)
    with pytest.raises(ModelError, match="Set ANTHROPIC_WORKSPACE_ID"):
        await answer(server, "anthropic:m")

    monkeypatch.setenv("ANTHROPIC_WORKSPACE_ID", "wrkspc_1")

    assert (await answer(server, "anthropic:m")).message.text == "wrkspc_1"
