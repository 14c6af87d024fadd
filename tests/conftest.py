import gc
import os
import socket

import pytest
from hypothesis import HealthCheck, settings

from tamago.adapters.secret_names import is_secret

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=50,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("quick")


def pytest_collection_finish():
    """Spares the collector the modules and the tests, which it would walk again and again."""
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session")
def dead_proxy():
    """The address of a port that is taken, and refuses every connection."""
    with socket.socket() as taken:
        taken.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{taken.getsockname()[1]}"


@pytest.fixture(autouse=True)
def _own_environment(monkeypatch, tmp_path, dead_proxy):
    """No test sees the developer's keys, settings or ~/.tamago, or reaches a hosted service."""
    for name in list(os.environ):
        if is_secret(name, os.environ[name]) or name.startswith(
            ("TAMAGO_", "TAMA_", "OPENAI_", "ANTHROPIC_")
        ):
            monkeypatch.delenv(name)
    monkeypatch.setenv("TAMAGO_CONFIG_BASE", str(tmp_path / "config"))
    # Providers, Telegram and the search engines are all behind HTTPS.
    for name in ("https_proxy", "DDGS_PROXY"):
        monkeypatch.setenv(name, dead_proxy)
    monkeypatch.setenv("no_proxy", "127.0.0.1,localhost,::1")
    monkeypatch.setenv("TAMAGO_COPY_FOLDER", str(tmp_path / "copies"))
