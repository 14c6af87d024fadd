"""What one model call costs Tamago's own process, beside the bare `openai` SDK.

    uv run python -m benchmarks.model_calls

CPU time is shown too, since it varies less than wall time on a busy machine.
"""

import asyncio
import tempfile
import time
from functools import partial

from openai import AsyncOpenAI

from benchmarks.harness import instant_model
from tamago.adapters.providers.hosted import HttpProvider
from tamago.adapters.providers.prices import price
from tamago.bootstrap import open_app
from tamago.domain.messages import AssistantMessage, Request, Usage, UserMessage
from tamago.domain.model import ModelAnswered
from tamago.features.models import endpoints
from tamago.projections.usage import Ledger
from tamago.settings import Settings
from tamago.testing import says

CALLS = 500
HISTORY = (UserMessage(text="q" * 200), AssistantMessage(text="a" * 400)) * 20


async def report(name, work, between=None):
    await work()
    walls, cpu = [], 0.0
    for _ in range(CALLS):
        if between:
            await between()
        began, used = time.perf_counter(), time.process_time()
        await work()
        walls.append(time.perf_counter() - began)
        cpu += time.process_time() - used
    print(
        f"{name:<26}{sorted(walls)[CALLS // 2] * 1000:6.2f} ms{cpu / CALLS * 1000:6.2f} ms of CPU"
    )


async def main(url, folder):
    settings = Settings.load(llm_api_base=url, config_base=folder)
    provider = HttpProvider(endpoints(settings), 10)
    items = [{"role": message.role, "content": message.text} for message in HISTORY]
    async with open_app(settings) as app, AsyncOpenAI(base_url=url, api_key="none") as client:
        model, now, used = app.setups.base.model, app.clock.now(), Usage(input=900, output=90)
        today = partial(Ledger(app.database, app.log, app.zone).on, now.date())
        answered = ModelAnswered(model=model.name, answer=says("a").but(usage=used), cost=0.1)

        async def bare(items):
            async for _ in await client.responses.create(model="m", input=items, stream=True):
                pass

        await report("price", partial(price, model.name, used, now))
        publish = partial(app.store.publish, "cli", answered)
        await report("budget check", partial(app.store.do, today), publish)
        for count in (1, len(HISTORY)):
            request = Request(model=model, messages=HISTORY[:count])
            await report(f"Tamago, {count} messages", partial(provider.complete, request, len))
            await report(f"bare SDK, {count} messages", partial(bare, items[:count]))
    await provider.close()


if __name__ == "__main__":
    with instant_model() as url, tempfile.TemporaryDirectory() as folder:
        asyncio.run(main(url, folder))
