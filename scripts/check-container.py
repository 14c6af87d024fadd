"""Builds the image, runs the compose file in a scratch clone, and checks what docs/deploy.md says.

    uv run python scripts/check-container.py [--owner UID] [--elsewhere] [--no-build]

It needs Linux, as the container reaches a scripted model and Bot API server on the host's
loopback. COMPOSE names the client, `docker compose` by default.
"""

import argparse
import os
import shutil
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from scripts.container.checks import CHECKS
from scripts.container.deployment import Deployment
from tests.support.bot_server import BotServer
from tests.support.model_server import ModelServer


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--owner", type=int, default=os.getuid(), help="as root: the clone's user")
    parser.add_argument("--elsewhere", action="store_true", help="use another workspace")
    parser.add_argument("--no-build", action="store_true", help="use the image tamago:check")
    options = parser.parse_args()
    scratch = Path(tempfile.gettempdir(), f"tamago-check-{os.urandom(4).hex()}")
    with BotServer() as bot, ModelServer() as model:
        it = Deployment(scratch, options, bot.environment | model.env)
        try:
            it.compose("up", "--detach", "--no-build" if options.no_build else "--build")
            for check in CHECKS:
                check(it, bot, model)
                print("ok:", check.__name__.replace("_", " "), flush=True)
        except (AssertionError, TimeoutError):
            print(it.compose("logs", check=False), file=sys.stderr)
            last_run = ("exec", "-T", "tamago", "tamago", "runs", "show", "last")
            print(it.compose(*last_run, check=False), file=sys.stderr)
            raise
        finally:
            it.compose("--profile", "ui", "down", "--volumes", "--remove-orphans", check=False)
            shutil.rmtree(scratch, ignore_errors=True)


if __name__ == "__main__":
    main()
