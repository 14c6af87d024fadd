"""Starts a real Synapse on loopback, with federation off, and makes accounts on it."""

import json
import subprocess
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2

from scripts.local_servers import free_port, serving

PASSWORD = "correct horse"

_AMPLE = {"per_second": 1000, "burst_count": 1000}


@contextmanager
def synapse(python, **settings):
    """Yields the URL. `python` is that of an environment with matrix-synapse."""
    with TemporaryDirectory() as folder:
        port, config = free_port(), Path(folder, "homeserver.yaml")
        listener = {"port": port, "type": "http", "bind_addresses": ["127.0.0.1"]}
        ours = {
            "server_name": "localhost",
            "report_stats": False,
            "listeners": [listener | {"resources": [{"names": ["client"]}]}],
            "trusted_key_servers": [],
            "federation_domain_whitelist": [],
            "database": {"name": "sqlite3", "args": {"database": f"{folder}/homeserver.db"}},
            "media_store_path": f"{folder}/media",
            "signing_key_path": f"{folder}/signing.key",
            "macaroon_secret_key": "only for this loopback server",
            "enable_registration": True,
            "enable_registration_without_verification": True,
            "bcrypt_rounds": 4,
            **dict.fromkeys(("rc_message", "rc_registration", "rc_room_creation"), _AMPLE),
            "rc_login": {"address": _AMPLE, "account": _AMPLE},
            "rc_joins": {"local": _AMPLE},
            "rc_invites": dict.fromkeys(("per_room", "per_user", "per_issuer"), _AMPLE),
        }
        config.write_text(json.dumps(ours | settings))
        command = [python, "-m", "synapse.app.homeserver", "--config-path", config]
        subprocess.run([*command, "--generate-keys"], check=True, capture_output=True)
        with serving(command, port) as url:
            yield url


def register(url, name):
    """Gives a new account's id, device and token."""
    body = {"username": name, "password": PASSWORD, "auth": {"type": "m.login.dummy"}}
    made = httpx2.post(f"{url}/_matrix/client/v3/register", json=body, timeout=60).json()
    return made["user_id"], made["device_id"], made["access_token"]
