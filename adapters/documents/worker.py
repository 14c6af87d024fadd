"""The process that converts one file, from standard input to JSON on standard output.

Parsers of these formats can hang, exhaust memory or crash on a bad file, so they never run in
Tamago's own process. Its arguments are the kind, the page, and the limits of seconds and bytes.
"""

import gc
import json
import resource
import sys
from contextlib import suppress
from dataclasses import asdict
from importlib import import_module

from tamago.adapters.documents.converted import Converted, Unreadable

MOST_CHARACTERS = 16_000_000

_MODULES = {"pdf": "pdf", "office": "office", "picture": "pictures"}
_NAMES = {"pdf": "a PDF", "office": "an Office file", "picture": "a picture", "html": "HTML"}


def converted(kind: str, data: bytes, page: int) -> Converted:
    if kind == "html":
        from tamago.adapters.encodings import decoded
        from tamago.adapters.web.readable import readable

        return Converted(readable(decoded(data)))
    result: Converted = import_module(f"{__package__}.{_MODULES[kind]}").convert(data, page)
    return result


def answer(kind: str, page: int) -> dict[str, object]:
    try:
        result = converted(kind, sys.stdin.buffer.read(), page)
    except Unreadable as error:
        return {"error": str(error)}
    except MemoryError:
        return {"error": "It needs more memory than a document may take."}
    except ImportError as error:
        return {"error": f"A library that reads it did not load: {error}."}
    except Exception as error:
        cause = str(error).partition(" <_io")[0].rstrip(".") or type(error).__name__
        return {"error": f"It is damaged, or is not {_NAMES[kind]} ({cause})."}
    if len(result.text) > MOST_CHARACTERS:
        return {"error": f"It has over {MOST_CHARACTERS:,} characters. Use a script on it."}
    return asdict(result)


def limit(seconds: int, memory: int) -> None:
    limits = {resource.RLIMIT_CPU: seconds, resource.RLIMIT_AS: memory, resource.RLIMIT_CORE: 0}
    for which, most in limits.items():
        with suppress(ValueError, OSError):  # It is lower already, or macOS does not keep it.
            resource.setrlimit(which, (most, most))


if __name__ == "__main__":
    limit(int(sys.argv[3]), int(sys.argv[4]))
    gc.set_threshold(100_000)  # A parsed document is many objects and little garbage.
    json.dump(answer(sys.argv[1], int(sys.argv[2])), sys.stdout)
