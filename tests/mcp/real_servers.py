"""Uses published MCP servers over stdio, HTTP and SSE, then replays with the servers gone.

It installs packages, so it is no part of CI: `uv run python -m tests.mcp.real_servers`.
The model is scripted.
"""

import json
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.support.cli import Cli
from tests.support.model_server import ModelServer, call


def install(package, folder):
    """The package's command, in an environment of its own."""
    subprocess.run(["uv", "venv", "-q", folder / package], check=True)
    subprocess.run(["uv", "pip", "install", "-q", "-p", folder / package, package], check=True)
    return str(folder / package / "bin" / package)


@contextmanager
def over_http(proxy, server):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [proxy, "--host", "127.0.0.1", "--port", str(port), server]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            while process.poll() is None:
                with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                    break
                time.sleep(0.2)
            yield f"http://127.0.0.1:{port}"
        finally:
            process.terminate()


def use(cli, model, name):
    zones = {"source_timezone": "UTC", "target_timezone": "Asia/Tokyo"}
    convert = call(f"{name}__convert_time", time="12:00", **zones)
    model.will(call("read_skill", name=name), convert, "It is 21:00.")
    cli.ok("ask", "What is noon UTC in Tokyo?", "--yes")
    results = model.requests[-1].results
    assert "T21:00:00+09:00" in results[-1], results
    print(f"{name}: {results[0]}")


def main(folder):
    packages = folder / "packages"
    server, proxy = install("mcp-server-time", packages), install("mcp-proxy", packages)
    with ModelServer() as model, over_http(proxy, server) as url:
        cli = Cli(folder, **model.env)
        servers = {
            "stdio": {"command": server},
            "http": {"type": "http", "url": f"{url}/mcp"},
            "sse": {"type": "sse", "url": f"{url}/sse"},
        }
        cli.config.mkdir(mode=0o700)
        (cli.config / "mcp.json").write_text(json.dumps({"mcpServers": servers}))
        for name in servers:
            use(cli, model, name)
    shutil.rmtree(packages)
    (cli.config / "mcp.json").unlink()
    verdict = Cli(folder).ok("replay", "--all")
    assert "3 runs replayed, 0 diverged" in verdict, verdict
    print(verdict, end="")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary))
