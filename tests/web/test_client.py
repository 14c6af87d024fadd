import gzip
import itertools
import time

import pytest

from tamago.adapters.web.client import MAX_BYTES, request
from tamago.adapters.web.guard import Guard
from tamago.domain.errors import Failed

LOOPBACK = Guard(["127.0.0.1"])


@pytest.mark.parametrize(
    "host", ["127.0.0.1", "localhost", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]", "a@127.1"]
)
async def test_loopback_is_refused_however_it_is_written(site, host):
    with pytest.raises(Failed, match="TAMAGO_WEB_ALLOW"):
        await request("GET", f"http://{host}:{site.server_port}/", guard=Guard())
    assert site.seen == []


async def test_a_redirect_is_checked_like_the_first_address(site, new_site):
    other = new_site()
    site.pages["/"] = (302, {"Location": other.url}, b"")
    with pytest.raises(Failed, match="Refused"):
        await request("GET", site.url, guard=Guard([site.host]))
    assert (len(site.seen), other.seen) == (1, [])


async def test_the_server_is_told_the_name_although_the_address_is_dialled(site):
    await request("GET", f"http://localhost:{site.server_port}/", guard=LOOPBACK)
    assert site.seen[0].headers["Host"] == f"localhost:{site.server_port}"


async def test_headers_follow_a_redirect_only_within_their_origin(site, new_site):
    other = new_site()
    site.pages = {"/": (301, {"Location": "/b"}, b""), "/b": (302, {"Location": other.url}, b"")}
    await request("GET", site.url, guard=LOOPBACK, headers={"X-Key": "k"})
    assert [each.headers["X-Key"] for each in site.seen + other.seen] == ["k", "k", None]


async def test_a_body_is_never_sent_on_to_another_origin(site, new_site):
    other = new_site()
    site.pages = {"/": (307, {"Location": "/b"}, b""), "/b": (307, {"Location": other.url}, b"")}
    fetched = await request("POST", site.url, guard=LOOPBACK, body="é")
    assert [each.body.decode() for each in site.seen] == ["é", "é"]
    assert (fetched.status, other.seen) == (307, [])


@pytest.mark.parametrize(
    ("kind", "head", "encoding"),
    [
        ("text/html", '<meta charset="Shift_JIS">', "shift_jis"),
        ("text/html", "<META http-equiv=Content-Type content='text/html; charset=gbk'>", "gbk"),
        ("application/rss+xml", '<?xml version="1.0" encoding="EUC-JP"?>', "euc_jp"),
        ("text/html; charset=utf-8", '<meta charset="gbk">', "utf-8"),
        ("text/html", '<meta charset="hex">', "utf-8"),
        ("text/plain", '<meta charset="gbk">', "utf-8"),
    ],
)
async def test_a_page_may_declare_its_own_charset(site, kind, head, encoding):
    site.pages["/"] = (200, {"Content-Type": kind}, f"{head}玉子".encode(encoding))
    assert (await request("GET", site.url, guard=LOOPBACK)).text == f"{head}玉子"


async def test_redirects_come_to_an_end(site):
    site.pages["/"] = (302, {"Location": "/"}, b"")
    with pytest.raises(Failed, match="10 redirects"):
        await request("GET", site.url, guard=LOOPBACK)


async def test_an_endless_or_inflating_body_is_cut(site):
    site.pages["/endless"] = (200, {}, itertools.repeat(b"x" * 65536))
    site.pages["/packed"] = (200, {"Content-Encoding": "gzip"}, gzip.compress(b"x" * 9_000_000))
    for path in site.pages:
        fetched = await request("GET", site.url + path, guard=LOOPBACK)
        assert (len(fetched.text), fetched.cut) == (MAX_BYTES, True)


async def test_a_trickle_runs_out_of_time(site):
    site.pages["/"] = (200, {}, (time.sleep(0.02) or b"x" for _ in range(500)))
    with pytest.raises(Failed, match=r"within 0\.2 seconds"):
        await request("GET", site.url, guard=LOOPBACK, seconds=0.2)


@pytest.mark.parametrize("url", ["file:///notes", "", "http://", "http://a:99999/"])
async def test_what_is_no_web_address_gets_a_clear_error(url):
    with pytest.raises(Failed, match="URL"):
        await request("GET", url, guard=Guard())
