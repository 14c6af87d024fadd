import os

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


@pytest.fixture(autouse=True)
def _own_environment(monkeypatch, tmp_path):
    """No test sees the developer's keys, settings or ~/.tamago."""
    for name in list(os.environ):
        if is_secret(name, os.environ[name]) or name.startswith(
            ("TAMAGO_", "TAMA_", "OPENAI_", "ANTHROPIC_")
        ):
            monkeypatch.delenv(name)
    monkeypatch.setenv("TAMAGO_CONFIG_BASE", str(tmp_path / "config"))
