"""Runs the installed `tamago` command against a real llama-server and a real Ollama.

    uv run scripts/check-real-models.py --llama-server PROGRAM --ollama PROGRAM \\
        --model CAPABLE.gguf --tiny-model TINY.gguf --templates FOLDER [CHECK ...]

`--model` must call tools in SmolLM2's way, as SmolLM2-1.7B-Instruct does. `--tiny-model` need only
answer: where it would have to call a tool, a relay scripts that one reply, and the rest is real.
`--templates` holds strict chat templates, such as those in llama.cpp's `models/templates`.
Every check ends by replaying its runs after the server has stopped. Searches stay on loopback, but
a model may still call `fetch`, so prefer a network namespace that has only loopback.
"""

import argparse
import json
import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from subprocess import Popen, run
from tempfile import TemporaryDirectory

import httpx2
from local_servers import Relay, free_port, llama_server, ollama

TAMAGO = str(Path(sys.executable).with_name("tamago"))
PATIENCE = 1500
"""Seconds. A model on a busy CPU reads a few tokens a second."""

STEERING = "Also say the word heron."


class Failure(Exception):
    pass


def expect(holds: object, otherwise: str) -> None:
    if not holds:
        raise Failure(otherwise)


class User:
    """A new user of the command, with an empty log and workspace."""

    def __init__(self, folder: Path) -> None:
        self.workspace = folder / "workspace"
        self.workspace.mkdir()
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "TERM": "xterm",
            "TAMAGO_LLM_TIMEOUT": str(PATIENCE),
            # A real model may choose to search, and nothing listens here.
            "TAMAGO_SEARCH_URL": f"http://127.0.0.1:{free_port()}/?q={{query}}",
        }

    def use(self, model: str, server: str) -> None:
        self.environment |= {"TAMAGO_LLM_MODEL": model, "TAMAGO_LLM_API_BASE": f"{server}/v1"}

    def run(self, *arguments: str) -> str:
        options = {"env": self.environment, "cwd": self.workspace, "timeout": PATIENCE}
        done = run([TAMAGO, *arguments], capture_output=True, text=True, check=False, **options)
        expect(not done.returncode, f"tamago {arguments[0]} failed: {done.stdout}{done.stderr}")
        return done.stdout.strip()

    @contextmanager
    def chat(self) -> Iterator[Callable[[str], object]]:
        """Opens the chat at a terminal, and yields a function that types a line."""
        ours, theirs = os.openpty()
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
        prompted = threading.Event()

        def read_screen() -> None:
            with suppress(OSError):
                while shown := os.read(ours, 4096):
                    if b"\x1b[?2004h" in shown:  # The prompt turns on bracketed paste.
                        prompted.set()

        with Popen([TAMAGO, "chat"], env=self.environment, cwd=self.workspace, **streams) as chat:
            os.close(theirs)
            threading.Thread(target=read_screen, daemon=True).start()
            try:
                expect(prompted.wait(120), "the chat showed no prompt")
                yield lambda line: os.write(ours, f"{line}\r".encode())
            finally:
                chat.terminate()
        os.close(ours)


def tool_turn(user: User, model: str, server: str) -> str:
    (user.workspace / "note.txt").write_text("The door code is 4721.\n")
    user.use(model, server)
    # A small model makes up a folder unless it is given the arguments, and searches the web for
    # whatever the question names.
    reply = user.run("ask", 'Call read_file with {"path": "note.txt"}, and tell me what it says.')
    steps = user.run("runs", "show", "last")
    expect("4721" in reply, f"the reply lacks what only the file held:\n{steps}")
    return repr(reply)


def llama_tools(given: argparse.Namespace, user: User) -> str:
    with llama_server(given.llama_server, given.model) as server:
        return tool_turn(user, "openai:local", server)


def ollama_tools(given: argparse.Namespace, user: User) -> str:
    with ollama(given.ollama, given.model, "local") as server:
        return tool_turn(user, "ollama:local", server)


def long_result(given: argparse.Namespace, user: User) -> str:
    """The result has more tokens than Ollama's default context of 4,096 holds."""
    rows = (f"Crate {number} holds {number * 7 % 90 + 10} pears.\n" for number in range(100, 600))
    (user.workspace / "crates.txt").write_text("".join(rows)[:12_000])
    question = "Which fruit is in the crates?"
    with (
        ollama(given.ollama, given.tiny_model, "local", longest_answer=24) as server,
        Relay(server, "crates.txt") as relay,
    ):
        user.use("ollama:local", relay.url)
        reply = user.run("ask", question)
        body, response = relay.answered[0]
        # Ollama renders the prompt that it would give the model, after any cut of its own.
        asked = json.loads(body) | {"_debug_render_only": True, "stream": False}
        prompt = httpx2.post(f"{server}/api/chat", json=asked, timeout=PATIENCE).text
    read = json.loads(response.splitlines()[-1])["prompt_eval_count"]
    expect(question in prompt, "the question was not in the prompt")
    whole = prompt.count("pears") >= 450
    expect(whole or "were cut to fit" in reply, "the result was cut in silence")
    return (
        f"the model read {read:,} tokens, with the question and {'all' if whole else 'part'} of it"
    )


def steering(template: Path, given: argparse.Namespace, user: User) -> str:
    (user.workspace / "note.txt").write_text("Nothing much.\n")
    with (
        llama_server(given.llama_server, given.tiny_model, template, longest_answer=12) as server,
        Relay(server, "note.txt") as relay,
    ):
        user.use("openai:local", relay.url)
        with user.chat() as type_line:
            relay.before_call = lambda: (type_line(STEERING), time.sleep(3))
            type_line("Read note.txt.")
            deadline = time.monotonic() + PATIENCE
            while "finished" not in (runs := user.run("runs")):
                expect("failed" not in runs and time.monotonic() < deadline, f"no answer: {runs}")
                time.sleep(3)
        expect(STEERING.encode() in relay.answered[0][0], "the steering did not reach the model")
        user.run("ask", "Thank you.")
    return f"{len(relay.answered)} requests were answered, and {relay.refused} refused and reworded"


def formats(given: argparse.Namespace, user: User) -> str:
    with llama_server(given.llama_server, given.tiny_model, longest_answer=12) as server:
        for model in ("openai:local", "ollama:local", "anthropic:local"):
            user.use(model, server)
            user.run("ask", "Hello!")
    return "one conversation in Responses, Chat Completions and Messages"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    for option in ("llama-server", "ollama", "model", "tiny-model", "templates"):
        parser.add_argument(f"--{option}", required=True, type=lambda path: Path(path).absolute())
    parser.add_argument("only", nargs="*", metavar="CHECK", help="Run those whose names start so.")
    given = parser.parse_args()
    templates = sorted(given.templates.glob("*.jinja"))
    checks = {
        "formats": formats,
        **{f"steering-{each.stem}": partial(steering, each) for each in templates},
        "long-result": long_result,
        "tools-llama": llama_tools,
        "tools-ollama": ollama_tools,
    }
    chosen = [name for name in checks if name.startswith(tuple(given.only) or "")]
    if not (templates and chosen):
        parser.error(f"--templates needs .jinja files, and the checks are {', '.join(checks)}.")
    failed = 0
    for name in chosen:
        with TemporaryDirectory() as folder:
            user, began = User(Path(folder)), time.monotonic()
            try:
                found = checks[name](given, user)
                replayed = user.run("replay", "--all").splitlines()[-1]
                print(f"passed {name} in {time.monotonic() - began:.0f} s: {found}. {replayed}")
            except Failure as failure:
                failed += 1
                print(f"FAILED {name}: {failure}")
            sys.stdout.flush()
    sys.exit(bool(failed))


if __name__ == "__main__":
    main()
