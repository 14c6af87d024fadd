import json
from base64 import b64encode

from tamago.domain.chat.turn import TurnStarted
from tamago.domain.redaction import MARKER
from tamago.domain.tools import ToolReturned
from tamago.testing import Scenario, calls
from tests.documents import samples

HTML = {"Content-Type": "text/html; charset=utf-8"}


async def result(scenario, *steps, guest=False):
    scenario.model.will(*steps, "Done.")
    await scenario.when(TurnStarted(input="look it up", guest=guest))
    return scenario.then(ToolReturned)[-1]


async def test_a_private_host_is_fetched_only_for_an_owner_who_allowed_it(scenario, site):
    site.pages["/"] = (200, {"Content-Type": "text/html; charset=latin-1"}, b"<p>Caf\xe9")
    fetch = calls("fetch", url=site.url)
    assert "Refused" in (await result(scenario, fetch)).text
    await scenario.restart(web_allow=f"nas.home, {site.host}")
    assert "Refused" in (await result(scenario, fetch, guest=True)).text
    assert site.seen == []
    assert await result(scenario, fetch) == ToolReturned(text="Café")


async def test_an_error_status_or_a_binary_is_an_error_result(scenario, site):
    await scenario.restart(web_allow=site.host)
    site.pages["/a.mp3"] = (200, {"Content-Type": "audio/mpeg"}, b"ID3")
    assert await result(scenario, calls("fetch", url=f"{site.url}/a.mp3")) == ToolReturned(
        text="That is not text but audio/mpeg.", ok=False
    )
    assert "HTTP 404" in (await result(scenario, calls("fetch", url=site.url))).text


async def searched(scenario, site, *page):
    await scenario.restart(search_url=site.url + "/?q={query}&x=1")
    site.pages["/?q=eggs+%26+ham&x=1"] = page
    return await result(scenario, calls("web_search", query="eggs & ham"))


async def test_the_starter_skill_searches_a_searxng_back_end(scenario, site):
    body = json.dumps({"results": [{"url": "https://a.example", "title": "A", "content": "Eggs."}]})
    found = await searched(scenario, site, 200, {}, body.encode())
    assert found.text == "## A <https://a.example>\nEggs."
    assert "skills:core/web-search/SKILLS.md" in scenario.model.requests[0].system


async def test_duckduckgos_results_show_where_they_really_lead(scenario, site):
    link = '<a href="//duckduckgo.com/l/?uddg=https%3A%2F%2Fa.example&amp;rut=1">'
    page = f"<select><option>All regions</select><h2>{link}A</a></h2>{link}Eggs.</a>"
    found = await searched(scenario, site, 200, HTML, page.encode())
    assert found.text == "## [A](https://a.example)\n\n[Eggs.](https://a.example)"


async def test_a_back_end_that_turns_us_away_names_the_setting(scenario, site):
    found = await searched(scenario, site, 202, HTML, b"Are you a robot?")
    assert not found.ok
    assert "TAMAGO_SEARCH_URL" in found.text


async def test_a_password_in_the_url_is_sent_to_the_host_and_shown_in_no_link(scenario, site):
    await scenario.restart(search_url=f"http://al:p%40ss@{site.host}/?q={{query}}")
    site.pages["/?q=eggs"] = (200, HTML, b"<a href=/more>More</a>")
    found = await result(scenario, calls("web_search", query="eggs"))
    assert site.seen[0].headers["Authorization"] == f"Basic {b64encode(b'al:p@ss').decode()}"
    assert found.text == f"[More]({site.url}/more)"


async def test_a_key_is_hidden_before_a_snippet_or_an_error_page_is_cut(tmp_path, site):
    key = "sk-" + "QZ" * 20
    text = "." * 475 + key
    body = json.dumps({"results": [{"url": "https://a.example", "content": text}]})
    site.pages["/"] = (403, {}, text.encode())
    async with Scenario(tmp_path, llm_api_key=key, web_allow=site.host) as scenario:
        refused = await result(scenario, calls("fetch", url=site.url))
        found = await searched(scenario, site, 200, {}, body.encode())
    assert refused.text.endswith(MARKER)
    assert found.text.endswith(MARKER)


async def test_a_large_pdf_is_read_in_pages_from_one_download(scenario, site):
    await scenario.restart(web_allow=site.host)
    data = samples.pdf([[f"Clause {n}", *["words " * 20] * 100] for n in (1, 2)])
    site.pages["/get"] = (
        200,
        {},
        data.replace(b"trailer<<", b"trailer" + b" " * 6_000_000 + b"<<"),
    )
    first = await result(scenario, calls("fetch", url=f"{site.url}/get"))
    second = await result(scenario, calls("fetch", url=f"{site.url}/get", page=2))
    assert first.text.endswith("Read on with page=2.]")
    assert (second.text[:17], len(site.seen)) == ("[Page 2]\nClause 2", 1)


async def test_a_long_page_is_read_on_from_one_download_and_anew_from_its_start(scenario, site):
    await scenario.restart(web_allow=site.host)
    url, site.pages["/"] = f"{site.url}/", (200, HTML, b"<p>" + b"a" * 20_000 + b"<b>old</b>")
    await result(scenario, calls("fetch", url=url))
    site.pages["/"] = (200, HTML, b"<p>new")
    assert (await result(scenario, calls("fetch", url=url, start=20_000))).text == "**old**"
    assert (await result(scenario, calls("fetch", url=url))).text == "new"


async def test_a_picture_is_seen_and_a_page_with_its_name_is_read(scenario, site):
    await scenario.restart(web_allow=site.host)
    site.pages["/a.png"] = (200, {"Content-Type": "image/png"}, samples.picture())
    site.pages["/about/a.png"] = (200, HTML, b"<p>A flag")
    (image,) = (await result(scenario, calls("fetch", url=f"{site.url}/a.png"))).images
    assert samples.colour(image, 0.1, 0.5) == "R"
    assert (await result(scenario, calls("fetch", url=f"{site.url}/about/a.png"))).text == "A flag"


async def test_text_whose_encoding_is_not_named_reads_right(scenario, site):
    await scenario.restart(web_allow=site.host)
    site.pages["/"] = (200, {"Content-Type": "text/csv"}, "José,Málaga".encode("cp1252"))
    assert (await result(scenario, calls("fetch", url=site.url))).text == "José,Málaga"
