"""Takes the pictures in docs/images: `python -m tests.inspector.screenshots`."""

import asyncio
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.async_api import expect

from tamago.domain.agent.model import ModelAnswered
from tamago.testing import Scenario
from tests.inspector.chromium import chromium
from tests.inspector.sample import disk_space, release_notes
from tests.inspector.serving import serving

IMAGES = Path(__file__).parents[2] / "docs" / "images"


async def shoot(browser, link, path, name, scheme, width, height):
    page = await browser.new_page(color_scheme=scheme, viewport={"width": width, "height": height})
    await page.goto(link)
    await page.goto(link.partition("?")[0] + path)
    await expect(page.locator("#live")).to_have_text("live")
    await expect(page.locator(".replaying")).to_have_count(0)
    await page.screenshot(path=IMAGES / name)


async def main(folder):
    async with Scenario(folder) as scenario, serving(scenario.app) as link, chromium() as browser:
        preferences = scenario.config / "preferences" / "PREFERENCES.md"
        preferences.write_text("Answer briefly.\nGive sizes in GB.\n")
        path = f"runs/{await disk_space(scenario)}/replay?current=1"
        preferences.write_text(
            "Answer briefly.\nGive sizes in GiB, and say what could be deleted.\n"
        )
        await shoot(browser, link, path, "inspector-replay.png", "dark", 920, 440)

        run = await release_notes(scenario)
        answers = [e.version for e in scenario.entries if isinstance(e.event, ModelAnswered)]
        await shoot(
            browser, link, f"runs/{run}?at={answers[-2]}", "inspector.png", "light", 1400, 1050
        )


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch)))
