"""Takes docs/images/chat.png, with a scripted model: `python -m tests.webchat.screenshots`.

Given a folder, it puts the chat's other screens there too: light and dark, desktop and phone.
"""

import asyncio
import io
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image
from playwright.async_api import expect

from tamago.testing import calls
from tests.inspector.chromium import chromium
from tests.manners.conftest import saying
from tests.webchat.ui import CHAT, Ui, Writing

IMAGES = Path(__file__).parents[2] / "docs" / "images"

EARLIER = (
    "Draft a reply to the landlord about the boiler",
    "Which of these flights has the shortest layover?",
    "Every weekday at 8, tell me if it will rain",
    "Rename the holiday photos by date",
    "Summarise lease.pdf",
)
SCRIPT = """#!/bin/sh
set -eu
tar -czf "/mnt/backup/home-$(date +%F).tgz" ~/documents
find /mnt/backup -name '*.tar.gz' -mtime +14 -delete
echo "Backup done."
"""
REPLY = """The script writes `.tgz` files but only prunes `.tar.gz`, so **nothing was ever \
deleted**. I fixed the pattern.

| Archives | Count | Size |
|---|--:|--:|
| Last 14 days, kept | 15 | 48 GB |
| Older, pruned by tonight's run | 131 | 402 GB |

I have deleted nothing myself. Shall I check tomorrow morning that it worked?"""
CODE = """Here is a **small** script, with [the manual](https://example.com/manual):

```python
def largest(folder: Path, count: int = 5) -> list[Path]:
    # Links are left out.
    return sorted(folder.rglob("*.tgz"), key=lambda path: -path.stat().st_size)[:count]
```

1. It reads each size once.
2. It changes nothing.

> Run it before the next backup, and"""

DESKTOP = {"viewport": {"width": 1180, "height": 760}}
PHONE = {"viewport": {"width": 390, "height": 780}, "is_mobile": True, "has_touch": True}


async def mend_the_backup(ui):
    for number, text in enumerate(EARLIER):
        await ui.visitor.exchange(text, f"{number:016x}")
    (ui.workspace / "backup.sh").write_text(SCRIPT)
    look = "df -h /mnt/backup && ls -l /mnt/backup"
    ui.shell.results[look] = "/dev/sdb1  458G  450G  8.0G  99% /mnt/backup"
    ui.model.will(
        calls("bash", calls("read_file", path="backup.sh"), command=look),
        calls("edit_file", path="backup.sh", old="*.tar.gz", new="home-*.tgz"),
        REPLY,
    )
    await ui.visitor.exchange("The backup disk is full again. Find out why, and fix it.")


async def keep_busy(ui, chat):
    """Brings about files both ways, a job, an open approval, and a reply in mid-stream."""
    Image.linear_gradient("L").resize((360, 160)).save(picture := io.BytesIO(), "png")
    (ui.workspace / "sizes.csv").write_text("name,size\n")
    ui.model.will(
        saying("I will send the list.", calls("send_file", path="sizes.csv", caption="All sizes")),
        calls("bash", command="rsync -a /mnt/backup nas:", background=True),
        Writing(CODE),
    )
    files = [("chart.png", picture.getvalue()), ("notes.txt", b"Keep a month.")]
    await ui.visitor.say("Copy them, and list the largest.", files, chat=chat)
    state = await ui.visitor.until(lambda state: state["questions"], chat)
    button = state["questions"][0]["buttons"]["Allow once"]
    await ui.visitor.post("presses", chat, key=f"webchat-{'0' * 32}", button=button)
    await ui.visitor.until(lambda state: "blockquote" in str(state["drafts"]), chat)
    ui.model.will(calls("bash", command="find /mnt/backup -mtime +14 -name 'home-*.tgz' -delete"))
    await ui.visitor.say("Prune them now.")
    await ui.visitor.until(lambda state: state["questions"])


async def shoot(browser, ui, chat, path, scheme="light", click="", scale=1, **device):
    page = await browser.new_page(color_scheme=scheme, device_scale_factor=scale, **device)
    await page.goto(f"{ui.link}#{chat}")
    await expect(page.locator("#conversations a").first).to_be_attached()
    if click:
        await page.locator(click).first.click()
    await page.wait_for_timeout(400)
    await page.screenshot(path=path)
    await page.close()


async def main(folder, others):
    async with Ui(folder, llm_model="openai:scripted") as ui, chromium() as browser:
        await mend_the_backup(ui)
        await shoot(browser, ui, CHAT, IMAGES / "chat.png", scale=1.5, **DESKTOP)
        if others:
            await ui.stop()
            await ui.start(approval="ask")
            await keep_busy(ui, busy := "b" * 16)
            screens = (
                (CHAT, "approval", "dark", "", DESKTOP),
                (busy, "busy", "light", "summary", DESKTOP),
                ("e" * 16, "empty", "dark", "#show-keys", DESKTOP),
                (CHAT, "phone-approval", "light", "", PHONE),
                (busy, "phone-busy", "dark", "", PHONE),
                (CHAT, "phone-list", "dark", "#menu", PHONE),
                ("e" * 16, "phone-empty", "light", "", PHONE),
            )
            for chat, name, scheme, click, device in screens:
                await shoot(browser, ui, chat, others / f"{name}.png", scheme, click, **device)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        asyncio.run(main(Path(scratch), Path(sys.argv[1]) if sys.argv[1:] else None))
