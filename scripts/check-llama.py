"""Talks to a real llama-server in all three wire formats, and overflows its context.

    uv run scripts/check-llama.py path/to/llama-server path/to/model.gguf

A tiny model will do: this checks the wire formats, not the model's judgement.
"""

import argparse
import asyncio
import os
import socket
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx2

from tamago.application.history.replay import replay
from tamago.bootstrap import open_app
from tamago.domain.agent.model import ModelAnswered, ModelFailed
from tamago.domain.agent.sdk_calls import TapeCallStarted
from tamago.settings import Settings

MODELS = {
    "Responses": "openai:local",
    "Chat Completions": "ollama:local",
    "Messages": "anthropic:x",
}
CONTEXT = 512
LONG = "The heron stood in the shallows all morning and caught nothing. " * 14
TURNS = ("Hello! My name is Ada.", "What is my name?", *[f"{LONG}Say OK."] * 3, "Goodbye.")


@contextmanager
def llama_server(program: str, model: str) -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    options = f"--host 127.0.0.1 --port {port} -c {CONTEXT} -n 16 -t 1 -np 1 --jinja --offline"
    root = f"http://127.0.0.1:{port}"
    with subprocess.Popen([program, "-m", model, "--log-disable", *options.split()]) as process:
        try:
            while not _ready(root):
                if process.poll() is not None:
                    raise SystemExit("llama-server did not start.")
                time.sleep(0.2)
            yield f"{root}/v1"
        finally:
            process.terminate()


def _ready(root: str) -> bool:
    with suppress(httpx2.TransportError):
        return httpx2.get(f"{root}/health").is_success
    return False


async def converse(base: str, model: str, folder: Path) -> Counter[str]:
    settings = Settings.load(llm_model=model, llm_api_base=base, config_base=folder)
    seen = Counter[str]()
    async with open_app(settings) as app:
        for text in TURNS:
            running = app.runner.start(app.here(TapeCallStarted(input=text)), "sdk/llama")
            ended = await running.ended
            entries = app.log.stream(running.run.id)
            print(f"  {text[-24:]!r} -> {ended.status}: {ended.output[:100]!r}", flush=True)
            seen[ended.status] += 1
            seen["diverged"] += (await replay(entries)).result == "diverged"
            seen.update(e.event.fault for e in entries if isinstance(e.event, ModelFailed))
            answers = [e.event.answer for e in entries if isinstance(e.event, ModelAnswered)]
            seen["cached tokens"] += sum(answer.usage.cached for answer in answers)
    return seen


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program")
    parser.add_argument("model")
    parser.add_argument("--only", choices=MODELS, help="Check one format.")
    arguments = parser.parse_args()
    for name in [name for name in os.environ if name.startswith("TAMA") or "API_KEY" in name]:
        del os.environ[name]
    passed = True
    with llama_server(arguments.program, arguments.model) as base:
        for format in [arguments.only] if arguments.only else MODELS:
            print(format)
            with tempfile.TemporaryDirectory() as folder:
                seen = asyncio.run(converse(base, MODELS[format], Path(folder)))
            print(f"  {dict(seen)}")
            passed &= seen["finished"] == len(TURNS) and seen["overflow"] > 0 == seen["diverged"]
    if not passed:
        raise SystemExit("Failed: every turn must finish and replay, and one must overflow.")
    print("Passed.")


if __name__ == "__main__":
    main()
