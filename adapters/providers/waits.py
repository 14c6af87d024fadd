"""Finds how long a provider asks to be left alone, in an error's headers or its body."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime

_NUMBER = r"\d{1,12}(?:\.\d+)?"
_UNIT = r"(?:ms|milli\w*|h|hrs?|hours?|m|mins?|minutes?|s|secs?|seconds?)(?![a-z])"
_SECONDS = {"ms": 0.001, "mil": 0.001, "h": 3600, "m": 60, "s": 1}
_DURATION = rf"(?:{_NUMBER} ?{_UNIT}[ ,]*(?:and )?)+"

# A body may quote another as text, so any run of quotes and backslashes can follow a name.
_FIELD = re.compile(
    r"(?:retry.?(?:after|delay|in)|estimated_time)(?P<ms>.?ms|.?millis\w*)?(?:.?sec\w*|_s)?"
    rf"""[\\'"]*[:=][\\'" {{]*(?:seconds[\\'": ]*)?(?P<wait>{_DURATION}|{_NUMBER})"""
)
_SENTENCE = re.compile(
    r"(?:again|retry|retrying|resets?|available|wait)(?: (?:in|after|for|about|at least))* ~?"
    rf"(?P<wait>{_DURATION})"
)
_RESET_TIME = re.compile(r"""x-ratelimit-reset[\\'": ]+(\d{10})""")


def asked_wait(headers: Mapping[str, str], body: object) -> float | None:
    """Seconds, or None if no wait is named. Of several in a body, the longest holds."""
    for name, seconds in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(_NUMBER, value := headers.get(name, "")):
            return float(value) * seconds
    with suppress(ValueError):
        return max(parsedate_to_datetime(value).timestamp() - time.time(), 0)
    text = str(body)[:20_000].lower()
    waits = [_seconds(m["wait"]) / (1000 if m["ms"] else 1) for m in _FIELD.finditer(text)]
    waits += [_seconds(found["wait"]) for found in _SENTENCE.finditer(text)]
    waits += [max(int(moment) - time.time(), 0) for moment in _RESET_TIME.findall(text)]
    return max(waits, default=None)


def _seconds(duration: str) -> float:
    """Reads `1m30.5s`, `2 minutes` or a bare number as seconds."""
    parts = re.findall(rf"({_NUMBER}) ?({_UNIT})?", duration)
    return sum(float(n) * _SECONDS.get(unit[:3], _SECONDS.get(unit[:1], 1)) for n, unit in parts)
