"""The pages in a real Chromium."""

import asyncio
from base64 import b64decode

import pytest
from playwright.async_api import expect

from tamago.adapters.inspector.pages import SEARCHED
from tamago.domain.agent.questions import CheckInbox, InboxChecked
from tamago.domain.chat.turn import TurnStarted
from tamago.domain.engine.events import RunEnded
from tamago.domain.messages import Image, UserMessage
from tamago.testing import calls
from tests.inspector.chromium import NAMES, PROGRAM, chromium
from tests.inspector.sample import release_notes

pytestmark = [
    pytest.mark.skipif(PROGRAM is None, reason=f"needs one of {', '.join(NAMES)} on PATH"),
    pytest.mark.timeout(90),
]

MARKUP = '</title></div><img src="missing"><script>document.title = 1</script>"><b>{{ 7 * 7 }}'
PIXEL = Image(mime="image/gif", data=b64decode("R0lGODlhAQABAIAAAAAAAP///ywAAAAAAQABAAACAkQBADs="))


@pytest.fixture
async def page(link):
    """It has opened the link. It must ask for nothing elsewhere, and complain of nothing."""
    root, faults = link.partition("?")[0], []
    async with chromium() as browser:
        opened = await browser.new_page(base_url=root)
        opened.on("console", lambda message: faults.append(message.text))
        opened.on("pageerror", faults.append)
        opened.on("request", lambda asked: asked.url.startswith(root) or faults.append(asked.url))
        await opened.goto(link)
        assert opened.url == root
        yield opened
        await opened.close()
    assert faults == []


async def test_the_slider_takes_the_whole_page_to_any_event(scenario, page):
    await release_notes(scenario)
    await page.get_by_text("project/notes").click()
    await page.get_by_text("Inspect").click()
    current = page.locator(".graph .current title")
    await expect(current).to_have_text("publish")

    await page.locator("#steps").get_by_text("calls finish: revise").click()
    await expect(current).to_have_text("review")
    await expect(page.locator("#state")).to_contain_text("running")
    await page.get_by_text("System prompt").click()
    await page.get_by_role("slider").press("ArrowLeft")
    await expect(page.locator("#step")).to_contain_text("No result yet")
    await expect(page.get_by_text("Check that the notes tell users")).to_be_visible()

    await page.get_by_role("slider").fill("5")
    await expect(current).to_have_text("gather")
    await page.reload()
    await expect(page.locator("#state")).to_contain_text("Event 5 of")

    page_colour = "getComputedStyle(document.body).backgroundColor"
    light = await page.evaluate(page_colour)
    await page.emulate_media(color_scheme="dark")
    assert await page.evaluate(page_colour) != light


async def test_a_run_is_followed_as_it_happens_and_a_search_goes_on_by_itself(scenario, page):
    answer = asyncio.get_running_loop().create_future()
    scenario.model.will(lambda request: answer)
    turn = asyncio.create_task(scenario.when("Think hard"))
    await page.get_by_text("Think hard").click()
    await page.get_by_text("Inspect").click()
    await expect(page.locator("#steps")).to_contain_text("waiting for the model")
    answer.set_result("Forty-two.")
    await turn
    await expect(page.locator("#state")).to_contain_text("finished")
    await expect(page.locator("#step")).to_contain_text("Forty-two.")

    for _ in range(SEARCHED):
        await scenario.given(TurnStarted(input="other"), RunEnded(abandoned=True))
    await page.goto("runs?text=forty")
    await expect(page.locator("#list")).to_contain_text("Think hard")
    await scenario.given(TurnStarted(input="Forty more"), RunEnded(abandoned=True))
    await page.reload()
    await expect(page.locator("#list mark")).to_have_text(["Forty", "Forty"])


async def test_recorded_markup_stays_text_and_every_page_fits_a_phone(scenario, page):
    async def inbox(effect, run, address):
        return InboxChecked(messages=(UserMessage(text=MARKUP, images=(PIXEL,)),))

    scenario.app.runner.performers[CheckInbox] = inbox
    scenario.shell.results[MARKUP] = MARKUP + "x" * 500
    scenario.model.will(calls("bash", command=MARKUP), MARKUP)
    await scenario.when(MARKUP, channel=MARKUP)
    (scenario.config / "preferences" / "PREFERENCES.md").write_text(MARKUP)
    await page.set_viewport_size({"width": 360, "height": 700})
    for name in ("Conversations", MARKUP, "Memory", MARKUP, "Replay with today's files"):
        await page.get_by_role("link", name=name).first.click()
        await expect(page.locator("main")).to_contain_text(MARKUP)
        assert await page.locator("main :is(img, script, b)").count() == 0
        assert await page.evaluate("document.documentElement.scrollWidth") == 360
    await expect(page.locator("ins")).to_have_text(f"+{MARKUP}")

    await page.goto("runs/last")
    await page.locator("#steps .tool a").click()
    await expect(page.locator("#step .call")).to_be_in_viewport()
    await page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    await page.get_by_label("Copy").click()
    await expect(page.get_by_label("Copy")).to_have_attribute("data-outcome", "Copied")
    assert await page.evaluate("navigator.clipboard.readText()") == MARKUP + "x" * 500

    await page.goto("runs/last?at=10")
    await expect(page.locator("#step .call dd")).to_have_text(MARKUP)
    await expect(page.locator("main img")).to_have_js_property("naturalWidth", 1)
    assert await page.evaluate("document.documentElement.scrollWidth") == 360
