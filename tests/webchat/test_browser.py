"""The page in a real Chromium. The tests share one, since starting it costs more than they do."""

import asyncio
import io
from base64 import b64encode

import pytest
import pytest_asyncio
from PIL import Image
from playwright.async_api import expect

from tamago.adapters.fronts.web.looks import Look
from tamago.domain.chat.turn import TurnStarted
from tamago.testing import calls
from tests.inspector.chromium import NAMES, PROGRAM, chromium
from tests.webchat.ui import CHANNEL, CHAT, Ui, Writing

pytestmark = [
    pytest.mark.skipif(PROGRAM is None, reason=f"needs one of {', '.join(NAMES)} on PATH"),
    pytest.mark.timeout(120),
    pytest.mark.asyncio(loop_scope="module"),
]

MARKUP = '"><img src="missing" onerror="document.title = 1"><script>document.title = 1</script>'
PASTE = """(data) => {
    const clipboardData = new DataTransfer();
    const bytes = Uint8Array.from(atob(data), (each) => each.charCodeAt(0));
    clipboardData.items.add(new File([bytes], "image.png", { type: "image/png" }));
    document.dispatchEvent(new ClipboardEvent("paste", { clipboardData }));
}"""
HOLD_ALL_PLACES = """() => {
    for (const n of [0, 1, 2]) navigator.locks.request(`waiting ${n}`, () => new Promise(() => {}));
}"""

expect.set_options(timeout=20_000)


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser():
    async with chromium() as started:
        yield started


@pytest_asyncio.fixture(loop_scope="module")
async def ui(tmp_path):
    async with Ui(tmp_path) as started:
        yield started


@pytest_asyncio.fixture(loop_scope="module")
async def page(browser, ui):
    """It has opened the link. No tab may ask for anything elsewhere, or break a rule."""
    origin, faults = (f"http://127.0.0.1:{ui.port}/", "blob:"), []
    context = await browser.new_context(viewport={"width": 900, "height": 600})
    context.on("console", lambda m: "Failed to load resource" in m.text or faults.append(m.text))
    context.on("weberror", lambda error: faults.append(error.error))
    context.on("request", lambda asked: asked.url.startswith(origin) or faults.append(asked.url))
    yield await tab(context, f"{ui.link}#{CHAT}")
    await context.close()
    assert faults == []


async def tab(context, link):
    opened = await context.new_page()
    await opened.goto(link)
    await expect(opened.locator("#setting")).to_contain_text("workspace")
    return opened


async def say(page, text):
    await page.keyboard.insert_text(text)
    await page.keyboard.press("Enter")


async def shows(page, *texts):
    await expect(page.locator("#thread :is(.bubble, .parts > .prose)")).to_have_text(list(texts))


async def test_a_whole_conversation_by_keyboard_alone(ui, page):
    await ui.stop()
    await ui.start(approval="ask")
    await page.goto(ui.link)
    await expect(page.locator("#welcome")).to_be_visible()
    assert "token" not in page.url
    ui.shell.results["pay"] = "Receipt 7"
    write = calls("bash", calls("write_file", path="a.txt", content="egg\n"), command="pay")
    ui.model.will(first := Writing("One **mo", "ment**", write), "|a|\n|-|\n|b|")
    await say(page, "go")
    await shows(page, "go", "One **mo")
    await say(page, "and quickly")
    await expect(page.get_by_text("Waiting for the next step")).to_be_visible()
    first.go.set()
    await expect(page.locator(".question")).to_contain_text("pay")
    assert ui.shell.commands == []
    await page.keyboard.press("Alt+a")
    await page.keyboard.press("Enter")
    await expect(page.locator("td")).to_have_text("b")
    await expect(page.locator(".parts .bubble")).to_have_text("and quickly")
    await expect(page.locator(".diff .added")).to_have_text("+egg")
    await page.locator("summary").first.press("Enter")
    await expect(page.locator(".step .unfolded").first).to_contain_text("Receipt 7")

    for key in ("/", "u", "n", "d", "Tab", "Enter"):
        await page.keyboard.press(key)
    await expect(page.locator(".turn.undone")).to_have_count(1)
    assert not (ui.workspace / "a.txt").exists()

    ui.model.will(Writing("Not to be"))
    await say(page, "again")
    await expect(page.get_by_text("Not to be")).to_be_visible()
    await page.keyboard.press("Escape")
    await expect(page.locator(".turn.stopped .prose")).to_have_text(["Not to be", "Stopped."])
    await expect(page.locator(".turn.stopped .notice")).to_contain_text("cut short")

    await page.keyboard.press("ArrowUp")
    await expect(page.locator("#editing")).to_be_visible()
    await say(page, ", please")
    await expect(page.locator(".versions")).to_have_text("2/2")
    await expect(page.locator(".turn").last).to_contain_text("Re: again, please")
    # By role, which waits: the arrows are hidden until the turn has ended.
    await page.get_by_role("button", name="Previous version").press("Enter")
    await expect(page.locator(".turn").last).to_contain_text("Stopped.")
    await expect(page.get_by_label("Next version")).to_be_focused()

    await page.keyboard.press("Alt+n")
    await expect(page.locator("#welcome")).to_be_visible()
    await say(page, "second")
    await expect(page.locator("#conversations a")).to_have_text(["second", "go"])
    await page.keyboard.press("Alt+ArrowDown")
    async with page.expect_popup() as popup:
        await page.locator(".turn.stopped .run").press("Enter")
    await expect((await popup.value).locator("h1")).to_contain_text("again")
    assert ui.shell.commands == ["pay"]


async def test_a_reload_a_second_tab_and_a_restart_lose_and_repeat_nothing(ui, page):
    ui.model.will(calls("bash", command="pay"), Writing("Half of it"), "Whole.")
    await say(page, "first")
    await shows(page, "first", "Half of it")
    await page.keyboard.insert_text("second")
    await page.reload()
    await shows(page, "first", "Half of it")

    await ui.stop()
    await page.keyboard.press("Enter")
    await expect(page.get_by_text("Not sent yet")).to_be_visible()
    await expect(page.locator("#banner")).to_contain_text("not answering")
    await ui.start()
    await expect(page.locator("#banner")).to_contain_text("Open the link")
    # Both tabs now send the message that was left: the old one follows the new to its link.
    for each in (await tab(page.context, ui.link), page):
        await shows(each, "first", "Whole.", "second", "Re: second")
    assert ui.shell.commands == ["pay"]


async def test_markup_stays_text_and_files_go_both_ways_on_a_phone(ui, page):
    await page.set_viewport_size({"width": 360, "height": 700})
    Image.new("RGB", (8, 8)).save(picture := io.BytesIO(), "png")
    (ui.workspace / "back.png").write_bytes(picture.getvalue())
    ui.shell.results[MARKUP] = MARKUP
    sending = calls("send_file", path="back.png", caption=MARKUP)
    reply = f"{MARKUP} ![x](http://127.0.0.1:{ui.port}/x.png)\n\n```\n{'wide ' * 99}\n```"
    ui.model.will(calls("bash", sending, command=MARKUP), reply)
    await page.evaluate(PASTE, b64encode(picture.getvalue()).decode())
    file = {"name": MARKUP.replace("/", ""), "mimeType": "text/html", "buffer": MARKUP.encode()}
    await page.locator("#picker").set_input_files(file)
    await say(page, MARKUP)
    await expect(page.locator(".parts > .prose")).to_contain_text(f"{MARKUP} Image: x")
    await page.locator("summary").first.click()
    await expect(page.locator(".unfolded pre").nth(1)).to_have_text(MARKUP)
    await expect(page.locator("#turns img")).to_have_count(2)
    for image in await page.locator("#turns img").all():
        await expect(image).to_have_js_property("naturalWidth", 8)
    async with page.expect_download() as download:
        await page.locator(".file").click()
    assert (await (await download.value).path()).read_text() == MARKUP
    assert await page.locator("#scroller").evaluate("(e) => e.scrollWidth <= e.clientWidth")
    await page.locator("#menu").click()
    await expect(page.locator("#conversations a")).to_be_in_viewport()
    assert await page.locator("body script, [onerror]").count() == 0


async def test_a_draft_keeps_its_files_and_an_input_method_keeps_its_enter(ui, page):
    ui.model.will(reply := Writing("So long.", " Indeed."))
    await say(page, "line\n" * 60)
    await expect(page.locator(".parts")).to_have_text("So long.")
    reply.go.set()
    await expect(page.locator("#announcer")).to_have_text("So long. Indeed.")
    assert (await page.locator(".turn .bubble").bounding_box())["height"] < 600

    file = {"name": "notes.txt", "mimeType": "text/plain", "buffer": b"egg"}
    await page.locator("#picker").set_input_files(file)
    await page.keyboard.insert_text("日本")
    for composing in ({"isComposing": True}, {"keyCode": 229}):  # Chromium's way, and Safari's.
        await page.locator("#text").dispatch_event("keydown", {"key": "Enter", **composing})
    await page.get_by_role("button", name="Edit").press("Enter")
    await expect(page.locator("#editing")).to_be_visible()
    await page.keyboard.press("Alt+n")
    await expect(page.locator("#announcer")).to_be_empty()
    await page.go_back()
    await expect(page.locator("#text")).to_have_value("日本")
    await expect(page.locator("#attached")).to_contain_text("notes.txt")


async def test_a_command_may_start_with_a_slash_but_a_path_is_none(ui, page):
    ui.shell.results["pay"] = "Receipt 7"
    bubbles = page.locator(".turn .bubble")
    await say(page, "/bash pay")
    await expect(bubbles).to_have_text([",bash pay"])
    await expect(page.locator(".parts > .prose")).to_contain_text("Receipt 7")
    await say(page, "/Facts")
    await expect(bubbles).to_have_text([",bash pay", ",Facts"])
    for text in ("/run/user is full", "/etc is too"):
        await say(page, text)
        await expect(page.locator(".parts > .prose").last).to_have_text(f"Re: {text}")
    assert len(ui.model.requests) == 2

    # On a phone Enter makes a new line, so the button sends.
    await page.keyboard.insert_text("/new")
    await page.locator("#send").click()
    await expect(page.locator("#welcome")).to_be_visible()


async def test_a_tab_that_may_not_hold_a_connection_still_gets_its_news(page):
    # As three other windows would, of which six could otherwise take all the connections.
    await page.evaluate(HOLD_ALL_PLACES)
    async with page.expect_request(lambda asked: '"wait":false' in (asked.post_data or "")):
        await say(page, "crowded")
    await shows(page, "crowded", "Re: crowded")


async def test_a_long_conversation_opens_at_its_end_and_scrolls_back(ui, page):
    await page.goto("about:blank")
    for number in range(Look().count + 5):
        await ui.app.runner.start(
            ui.app.here(TurnStarted(input=f"Message {number}")), CHANNEL
        ).ended
    await page.goto(f"{ui.link}#{CHAT}")
    await expect(page.get_by_text("Re: Message 24")).to_be_in_viewport()
    await expect(page.locator(".turn")).to_have_count(20)
    await page.locator("#scroller").evaluate("(scroller) => scroller.scrollTo(0, 0)")
    await expect(page.locator(".turn")).to_have_count(25)
    await expect(page.get_by_text("Re: Message 5")).to_be_in_viewport()


async def test_a_page_on_another_port_can_do_nothing_even_with_the_link(ui, page, browser):
    async def answer(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\nAnother program")
        writer.close()

    other = await browser.new_page(storage_state=await page.context.storage_state())
    post = "(url) => fetch(url, { method: 'POST', mode: 'no-cors', credentials: 'include' })"
    async with await asyncio.start_server(answer, "127.0.0.1", 0) as server:
        await other.goto(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}")
        async with other.expect_event("requestfailed"):
            url = ui.link.replace("?", f"api/chats/{CHAT}/messages?")
            await other.evaluate(f"(url) => ({post})(url).catch(() => 0)", url)
        async with other.expect_response(ui.link) as response:
            await other.evaluate("(link) => { location = link }", ui.link)
        assert (await response.value).status == 403
        await other.close()
    assert ui.app.log.head() == 0
