"""The imports that lean on a library's layout still save what they are there to save."""

import subprocess
import sys

import pytest


def test_telegram_loads_without_the_parts_that_tamago_never_uses():
    program = """
import sys
from tamago.adapters.lazy_imports import import_telegram
import_telegram()
print(sys.modules["telegram"].Bot.__name__, {"cryptography", "httpx._main"} & {*sys.modules})
import cryptography
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "Bot set()\n"


@pytest.mark.parametrize(
    "use",
    [
        "from openai.types.responses import Response",
        "import openai; Response = openai.types.responses.Response",
        "from openai.types.responses import *",
        "import openai; openai.OpenAI(api_key='k').responses; from openai.types import Model"
        "; from openai.types.responses.response import Response",
    ],
)
def test_the_sdks_types_load_only_for_a_program_that_uses_them(use):
    program = f"""
import sys
from tamago.adapters.lazy_imports import import_openai
import_openai()
assert "openai.types.responses.response" not in sys.modules
{use}
print(Response.__name__)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "Response\n"


def test_a_type_that_is_loaded_alone_is_the_one_that_its_package_gives():
    program = """
import sys
from tamago.adapters.lazy_imports import import_openai
import_openai()
import openai
assert "openai.types.chat.completion_list_params" not in sys.modules
alone = openai.types.chat.ChatCompletionDeleted
assert "openai.types.chat.completion_list_params" not in sys.modules
from openai.types.chat import *
print(alone is ChatCompletionDeleted, CompletionListParams.__name__)
"""
    shown = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert shown == "True CompletionListParams\n"
