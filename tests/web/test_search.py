"""Every back end here is a stand-in on loopback. No test may run the default engines."""

import json
from dataclasses import asdict, replace
from functools import partial

import pytest
from ddgs.engines.duckduckgo import Duckduckgo
from ddgs.exceptions import DDGSException

from tamago.adapters.web.search.keyless import search_keyless
from tamago.adapters.web.search.screening import results_page
from tamago.adapters.web.search.services import search_brave, search_tavily
from tamago.application.tools.web_search import search_web
from tamago.bootstrap import open_app
from tamago.domain.agent.model import ModelAnswered
from tamago.domain.agent.spending import SearchBilled, total
from tamago.domain.chat.turn import TurnStarted
from tamago.domain.errors import Failed, UsageError
from tamago.domain.redaction import Redactor
from tamago.domain.tools import ToolReturned
from tamago.sdk.results import summed_up
from tamago.settings import Settings
from tamago.testing import Scenario, calls
from tamago.wiring.search import SearchSettings, backends
from tamago.wiring.usage import budget

KEY = "sk-0123456789abcdefghij"
HTML = {"Content-Type": "text/html"}
EGGS = "https://eggs.example/"
CHALLENGE = """<div class="anomaly-modal__body"><h2>Unfortunately, bots come here too.</h2>
<form id="challenge-form">Pick the ducks.</form><a href="https://help.example">Help</a></div>"""


def result_box(url, title):
    return f"""<div class="result"><div class="result__body"><h2><a href="{url}">{title}</a></h2>
    <a href="{url}">About {title}.</a><span>{title} again</span></div></div>"""


PAGE = (
    result_box("https://duckduckgo.com/y.js?ad_domain=shop.example", "Buy")
    + result_box("//duckduckgo.com/l/?uddg=https%3A%2F%2Fduckduckgo.com%2Fy.js%3Fad%3D1", "Buy")
    + result_box("//duckduckgo.com/l/?uddg=https%3A%2F%2Feggs.example%2F&amp;rut=1", "Eggs")
)


def answers(body, status=200):
    return status, {"Content-Type": "application/json"}, json.dumps(body).encode()


async def search(**backends):
    return await search_web(backends, "eggs", Redactor([KEY]))


@pytest.fixture
def keyless(site):
    """Searches with ddgs's own reader of DuckDuckGo's page, pointed at the site."""

    class Local(Duckduckgo):
        search_url = site.url

    def engines(query):
        return [asdict(row) for row in Local(timeout=5).search(query) or ()]

    def serving(page):
        site.pages["/?q=eggs&b=&l=us-en"] = (200, HTML, page.encode())
        return partial(search_keyless, engines=engines)

    return serving


async def test_keyless_search_gives_results_and_no_ads(keyless):
    assert await search(ddgs=keyless(PAGE)) == f"## Eggs <{EGGS}>\nAbout Eggs."


async def test_a_challenge_passes_the_search_to_the_next_back_end(keyless, site):
    site.pages["/tavily"] = answers({"results": [{"url": EGGS, "title": "Eggs", "content": "Six"}]})
    tavily = partial(search_tavily, KEY, url=f"{site.url}/tavily")
    note, hit = (await search(ddgs=keyless(CHALLENGE), tavily=tavily)).split("\n\n")
    assert "turned the search away" in note
    assert hit == f"## Eggs <{EGGS}>\nSix"
    assert site.seen[-1].headers["Authorization"] == f"Bearer {KEY}"
    assert json.loads(site.seen[-1].body)["query"] == "eggs"


async def test_encyclopedias_alone_are_given_only_if_nothing_else_answers(keyless):
    def refusing(query):
        raise DDGSException("No results found.")

    narrow = keyless(result_box("https://en.wikipedia.org/wiki/Egg", "Egg"))
    found = await search(first=narrow, second=partial(search_keyless, engines=refusing))
    assert "Only encyclopedias" in found
    assert "second: The engines found nothing" in found
    assert "wiki/Egg" in found


async def test_brave_gets_its_key_in_a_header_and_a_refusal_names_the_variable(site):
    path, brave = "/?q=eggs&count=10&text_decorations=false", partial(search_brave, KEY)
    results = [{"url": EGGS, "title": "Ham &amp; eggs", "description": "Six"}]
    site.pages[path] = answers({"type": "search", "web": {"results": results}})
    assert await search(brave=partial(brave, url=site.url)) == f"## Ham & eggs <{EGGS}>\nSix"
    assert site.seen[0].headers["X-Subscription-Token"] == KEY
    site.pages[path] = answers({"type": "search"})
    assert await search(brave=partial(brave, url=site.url)) == "No results."
    site.pages[path] = answers({"type": "ErrorResponse"}, 422)
    with pytest.raises(Failed, match="BRAVE_API_KEY"):
        await search(brave=partial(brave, url=site.url))


@pytest.mark.parametrize(
    "page",
    [
        CHALLENGE,
        "<title>Just a moment...</title><p>Enable JavaScript and cookies to continue",
        "<p>Our systems have detected unusual traffic. <a href=/why>Why?</a>",
        "<div class=g-recaptcha></div>",
        "<p>Verify you are human. <a href=https://www.cloudflare.com/x>Cloudflare</a>",
    ],
)
def test_a_challenge_is_never_a_page_of_results(page):
    with pytest.raises(Failed, match="challenge"):
        results_page(page, "https://search.example/", "eggs")


def test_a_page_of_results_loses_its_ads_and_may_speak_of_robots():
    page = PAGE + "<div class=result--ad>Buy</div>" + result_box(EGGS, "A captcha for bots")
    text = results_page(page, "https://search.example/", "eggs")
    assert "Buy" not in text
    assert f"[A captcha for bots]({EGGS})" in text
    assert results_page("No results for robot", "https://search.example/", "robot")


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, ["ddgs"]),
        ({"OPENAI_API_KEY": KEY, "TAVILY_API_KEY": KEY}, ["tavily", "ddgs", "provider"]),
        ({"OPENAI_API_KEY": KEY, "TAMAGO_LLM_API_BASE": "http://localhost:1/v1"}, ["ddgs"]),
        ({"OPENAI_API_KEY": KEY, "TAMAGO_LLM_MODEL": "ollama:small"}, ["ddgs"]),
        ({"BRAVE_API_KEY": KEY, "TAMAGO_SEARCH_URL": "http://localhost:1/{query}"}, ["url"]),
        ({"TAMAGO_SEARCH": "Provider, brave"}, ["provider", "brave"]),
    ],
)
async def test_the_order_of_back_ends(variables, expected, tmp_path, monkeypatch):
    for name in ("OPENAI_API_KEY", "BRAVE_API_KEY", "TAVILY_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    app = open_app(Settings.load(config_base=tmp_path / "config", workspace=tmp_path))
    try:
        assert list(backends(app).order) == expected
        assert (KEY in app.redactor.text(KEY)) == (KEY not in variables.values())
    finally:
        await app.close()


def test_an_unknown_back_end_is_refused_with_the_known_ones(monkeypatch):
    monkeypatch.setenv("TAMAGO_SEARCH", "google")
    with pytest.raises(UsageError, match=r"TAMAGO_SEARCH: .*'google' is none of url, brave"):
        SearchSettings.load()


CITED = {"type": "url_citation", "url": EGGS, "title": "Eggs"}
PROVIDERS = {
    "openai:unlisted": (
        "/responses",
        {
            "output": [
                {"type": "web_search_call", "action": {"type": "search", "sources": None}},
                {
                    "type": "message",
                    "content": [{"type": "output_text", "text": "Six.", "annotations": [CITED]}],
                },
            ],
            "usage": {"input_tokens": 900, "output_tokens": 10},
        },
    ),
    "anthropic:unlisted": (
        "/v1/messages",
        {
            "content": [
                {"type": "web_search_tool_result", "content": {"error_code": "unavailable"}},
                {
                    "type": "web_search_tool_result",
                    "content": [CITED | {"type": "web_search_result"}],
                },
                {"type": "text", "text": "Six."},
            ],
            "usage": {"input_tokens": 900, "server_tool_use": {"web_search_requests": 1}},
        },
    ),
    "openrouter:some/model": (
        "/chat/completions",
        {
            "choices": [
                {"message": {"content": "Six.", "annotations": [CITED | {"url_citation": CITED}]}}
            ],
            "usage": {"prompt_tokens": 900, "cost": 0.01},
        },
    ),
}


@pytest.fixture
def with_provider(tmp_path, site):
    return partial(Scenario, tmp_path, search="provider", llm_api_base=site.url, llm_api_key=KEY)


async def searched(scenario):
    scenario.model.will(calls("web_search", query="eggs"), "Done.")
    await scenario.when(TurnStarted(input="A private question"))
    return scenario.then(ToolReturned)[-1]


@pytest.mark.parametrize("model", PROVIDERS)
async def test_a_provider_searches_and_its_bill_is_counted(model, with_provider, site):
    path, answer = PROVIDERS[model]
    site.pages[path] = answers(answer)
    async with with_provider(llm_model=model) as scenario:
        found = await searched(scenario)
        spent = total(await budget(scenario.app).spending(1))
    assert found.text == f"A summary by {model}:\nSix.\n\n## Eggs <{EGGS}>"
    assert (spent.dollars, spent.input) == (0.01, 900)
    assert b"eggs" in site.seen[0].body
    assert b"private" not in site.seen[0].body


async def test_an_answer_without_sources_is_billed_but_is_no_result(with_provider, site):
    message = {"type": "message", "content": [{"type": "output_text", "text": "From memory."}]}
    site.pages["/responses"] = answers({"output": [message], "usage": {"input_tokens": 9}})
    async with with_provider(llm_model="openai:unlisted") as scenario:
        found = await searched(scenario)
        assert scenario.then(SearchBilled)[0].usage.input == 9
    assert not found.ok
    assert "From memory" not in found.text


async def test_the_cost_that_a_program_is_told_includes_the_searches(with_provider, site):
    site.pages["/responses"] = answers(PROVIDERS["openai:unlisted"][1])
    async with with_provider(llm_model="openai:unlisted") as scenario:
        await searched(scenario)
        priced = [
            replace(e, event=e.event.but(cost=0.5)) if isinstance(e.event, ModelAnswered) else e
            for e in scenario.entries
        ]
    assert summed_up(priced, priced[-1].event).cost == 1.01


async def test_searches_use_up_the_daily_budget(with_provider, site):
    site.pages["/responses"] = answers(PROVIDERS["openai:unlisted"][1])
    async with with_provider(llm_model="openai:unlisted", daily_budget_usd=0.005) as scenario:
        assert (await searched(scenario)).ok
        assert "daily budget is used up" in (await searched(scenario)).text
    assert len(site.seen) == 1
