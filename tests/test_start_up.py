"""Each way of starting Tamago loads only the heavy libraries that it uses."""

import os
import pty
import re

from tests.support.bot_server import OWNER, BotServer
from tests.support.cli import Cli
from tests.support.model_server import ModelServer

ENGINE = {"eventsourcing", "pydantic_settings", "sqlalchemy"}
MODEL = {"aiohttp", "genai_prices", "httpx2", "openai"}
TELEGRAM = {"aiohttp", "httpx", "telegram"}
DOCUMENTS = {"PIL", "chardet", "mammoth", "pi_heif", "pptx", "pypdfium2", "python_calamine"}
WEB = {"bs4", "ddgs", "httpcore2", "lxml", "markdownify", "primp"}
PAGES = {"jinja2", "starlette", "uvicorn"}
TERMINAL = {"markdown_it", "prompt_toolkit", "pygments", "rich"}
OTHERS = {"cryptography", "freezegun", "mcp", "nio", "numpy", "onnxruntime", "psutil", "pytest"}
HEAVY = ENGINE | MODEL | TELEGRAM | DOCUMENTS | WEB | PAGES | TERMINAL | OTHERS


def heavy_in(log):
    """The heavy libraries that the log of a verbose Python says it imported."""
    return HEAVY & set(re.findall(r"import '(\w+)' #", log))


def heavy_until(mark, lines):
    log = ""
    while mark not in log:
        log += next(lines)
    return heavy_in(log)


def test_help_loads_none(tmp_path):
    done = Cli(tmp_path, PYTHONVERBOSE="1")("--help")
    assert "import 'typer' #" in done.stderr
    assert heavy_in(done.stderr) == set()


def test_the_prompt_shows_before_the_engine_loads(tmp_path):
    ours, theirs = pty.openpty()
    with ModelServer() as model:
        cli = Cli(tmp_path, PYTHONVERBOSE="1", TERM="xterm", **model.env)
        with cli.start(streams=theirs) as process, os.fdopen(ours, errors="replace") as screen:
            assert heavy_until("lists the commands", screen) == {"prompt_toolkit"}
            process.kill()
    os.close(theirs)


def test_a_turn_loads_the_engine_and_the_models_client(tmp_path):
    with ModelServer("Hello.") as model:
        done = Cli(tmp_path, PYTHONVERBOSE="1", **model.env)("ask", "hi")
    assert done.stdout == "Hello.\n"
    assert heavy_in(done.stderr) == ENGINE | MODEL


def test_idle_serve_loads_the_engine_and_telegram(tmp_path):
    with BotServer() as bot, ModelServer() as model:
        settings = bot.environment | model.env | {"TAMAGO_TELEGRAM_ALLOW_USERS": str(OWNER)}
        with Cli(tmp_path, PYTHONVERBOSE="1", **settings).start("serve") as process:
            assert heavy_until("Listening as", process.stderr) == ENGINE | TELEGRAM
            process.kill()


def test_an_open_chat_loads_the_models_client_before_its_first_message(tmp_path):
    ours, theirs = pty.openpty()
    with ModelServer() as model:
        cli = Cli(tmp_path, PYTHONVERBOSE="1", TERM="xterm", **model.env)
        with cli.start(streams=theirs) as process, os.fdopen(ours, errors="replace") as screen:
            assert heavy_until("import 'genai_prices' #", screen) >= MODEL
            process.kill()
        assert not model.requests
    os.close(theirs)
