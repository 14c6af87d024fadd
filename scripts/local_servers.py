"""Starts real servers on loopback for the checks, and relays requests to model servers."""

import json
import os
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from subprocess import DEVNULL, Popen, run
from tempfile import TemporaryDirectory

import httpx2

HOW_TO_CALL = (
    'To call one, reply with only: <tool_call>[{"name": "...", "arguments": {}}]</tool_call>'
)

# SmolLM2 was trained to call tools, but its own chat template leaves them out.
JINJA_TEMPLATE = (
    "{% for m in messages %}<|im_start|>{{ 'user' if m.role == 'tool' else m.role }}\n"
    "{% if m.role == 'tool' %}The tool gave: {{ m.content }}\nAnswer in words."
    "{% else %}{{ m.content or '' }}{% endif %}"
    "{% if loop.first and tools %}{{ '\n' }}Your tools: <tools>{{ tools | tojson }}</tools>\n"
    + HOW_TO_CALL
    + "{% endif %}{% if m.tool_calls %}<tool_call>[{% for c in m.tool_calls %}"
    '{"name": "{{ c.function.name }}", "arguments": {{ c.function.arguments | tojson }}}'
    "{{ '' if loop.last else ', ' }}{% endfor %}]</tool_call>{% endif %}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|im_start|>assistant\n' }}{% endif %}"
)
GO_TEMPLATE = (
    '{{ range .Messages }}<|im_start|>{{ if eq .Role "tool" }}user\n'
    "The tool gave: {{ .Content }}\nAnswer in words.{{ else }}{{ .Role }}\n{{ .Content }}{{ end }}"
    '{{ if and (eq .Role "system") $.Tools }}\nYour tools: <tools>{{ json $.Tools }}</tools>\n'
    + HOW_TO_CALL
    + "{{ end }}{{ if .ToolCalls }}<tool_call>[{{ range .ToolCalls }}"
    '{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}'
    "{{ end }}]</tool_call>{{ end }}<|im_end|>\n{{ end }}<|im_start|>assistant\n"
)


@contextmanager
def llama_server(
    program: Path, model: Path, template: Path | None = None, longest_answer: int = 200
) -> Iterator[str]:
    """Yields the URL of a llama-server at its default context."""
    port, chat = free_port(), template.read_text() if template else JINJA_TEMPLATE
    options = f"--host 127.0.0.1 --port {port} -t 1 -n {longest_answer} --temp 0 --offline"
    with serving([program, "-m", model, "--chat-template", chat, *options.split()], port) as url:
        yield url


@contextmanager
def ollama(program: Path, model: Path, name: str, longest_answer: int = 200) -> Iterator[str]:
    """Yields the URL of a new Ollama at its default context, which has the model under `name`."""
    with TemporaryDirectory() as home:
        port, modelfile = free_port(), Path(home, "Modelfile")
        own = {"HOME": home, "OLLAMA_HOST": f"127.0.0.1:{port}", "OLLAMA_NO_CLOUD": "1"}
        environment = {"PATH": os.environ["PATH"], **own}
        modelfile.write_text(
            f'FROM {model}\nTEMPLATE """{GO_TEMPLATE}"""\n'
            "PARAMETER num_thread 1\nPARAMETER temperature 0\n"
            f"PARAMETER num_predict {longest_answer}\n"
        )
        with serving([program, "serve"], port, "/", environment) as url:
            create = [program, "create", name, "-f", modelfile]
            run(create, env=environment, check=True, capture_output=True)
            yield url


@contextmanager
def serving(
    command: list[str | Path], port: int, health: str = "/health", env: dict[str, str] | None = None
) -> Iterator[str]:
    url = f"http://127.0.0.1:{port}"
    with Popen(command, env=env, stdout=DEVNULL, stderr=DEVNULL) as process:
        try:
            while not _answers(url + health):
                if process.poll() is not None:
                    raise SystemExit(f"{command[0]} did not start.")
                time.sleep(0.3)
            yield url
        finally:
            process.terminate()


def _answers(url: str) -> bool:
    with suppress(httpx2.TransportError):
        return httpx2.get(url).is_success
    return False


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


class Relay(ThreadingHTTPServer):
    """Answers the first model request with a call that reads a file, and passes on all others."""

    def __init__(self, server: str, path: str) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.before_call: Callable[[], object] = lambda: None
        self.answered: list[tuple[bytes, bytes]] = []
        """The model requests that the real server answered, with its responses."""
        self.refused = 0
        self._server, self._unread = server, path
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *exception: object) -> None:
        self.shutdown()
        self.server_close()

    def respond(self, method: str, path: str, body: bytes) -> tuple[int, bytes]:
        asks_model = path in ("/v1/responses", "/api/chat")
        if asks_model and self._unread:
            self.before_call()
            arguments, self._unread = {"path": self._unread}, ""
            return 200, json.dumps(_call(path, arguments)).encode() + b"\n"
        real = httpx2.request(method, self._server + path, content=body, timeout=None)
        if asks_model and real.is_success:
            self.answered.append((body, real.content))
        self.refused += asks_model and not real.is_success
        return real.status_code, real.content


def _call(path: str, arguments: dict[str, str]) -> object:
    call = {"name": "read_file", "arguments": arguments}
    if path == "/api/chat":
        return {"message": {"tool_calls": [{"function": call}]}, "done": True}
    return {"status": "completed", "output": [{"type": "function_call", "call_id": "c", **call}]}


class _Handler(BaseHTTPRequestHandler):
    server: Relay

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers.get("content-length", 0)))
        status, content = self.server.respond(self.command, self.path, body)
        self.send_response(status)
        self.send_header("content-length", str(len(content)))
        self.end_headers()
        self.wfile.write(content)

    do_GET = do_POST

    def log_message(self, format: str, *arguments: object) -> None:
        pass
