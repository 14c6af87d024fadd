"""Finds the secrets in a record that no setting names, so that an export can leave them out.

It errs towards a secret where the text is that of a credential file, and elsewhere takes only what
is named or shaped like one.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import chain
from pathlib import Path
from urllib.parse import quote

from tamago.adapters.confinement.survey import survey
from tamago.adapters.secret_names import is_secret, secrets_within
from tamago.application.history.record import RecordedRuns
from tamago.domain.errors import Failed
from tamago.domain.history.edges import FileRead, LookedUp
from tamago.domain.history.secret_files import printed_from_secret_files, shown_of_secret_files
from tamago.domain.history.shared_files import with_files_masked
from tamago.domain.history.sharing import texts_in
from tamago.domain.history.undo import workspace_of
from tamago.domain.redaction import MARKER, SHORTEST_SECRET

LARGEST_FILE = 1 << 20
LONGEST_LINE = 20_000

_TOKEN = re.compile(
    r"""(?<![\w-])(?:
    (?:sk|rk|pk)[-_](?=[\w-]{0,200}\d)[\w-]{20,} | gh[pousr]_\w{30,} | github_pat_\w{30,}
    | glpat-[\w-]{20,} | xox[a-z]-[\w-]{20,} | (?:AKIA|ASIA)[A-Z0-9]{16}\b | AIza[\w-]{35}
    | (?:hf|npm|gsk|syt)_\w{30,} | pypi-[\w-]{50,} | xai-\w{30,} | AGE-SECRET-KEY-\w{50,}
    | eyJ[\w-]{10,}\.eyJ[\w-]{10,}\.[\w-]{10,} | (?:bot)?\d{6,12}:AA[\w-]{33}
    )""",
    re.VERBOSE,
)
_PRIVATE_KEY = re.compile(r"-----BEGIN [A-Z ]{0,30}PRIVATE KEY[A-Z ]{0,9}-----([^-]*)")
_NAME = re.compile(r"""(?<![\w.-])([\w.-]{2,80})["']?(?:[ \t]*[=:][ \t]*|(?<=password)[ \t]+)""")
_VALUE = re.compile(r""""([^"\n]{1,4000})"|'([^'\n]{1,4000})'|([^\s"',;&]{1,4000})""")
_VARIABLE = re.compile(r"[A-Z][A-Z0-9_]+=")
_SHORT_LOGIN = re.compile(r"://[^/\s:@]{0,200}:[^/\s@${<]{4,11}@")
_IN_A_MODULE = re.compile(r"[a-z_]\w{0,15}(\.\w{1,20})+")
_STRETCH = re.compile(r"[A-Za-z0-9]{12,}")
_WORD = re.compile(r"[\w+/=~!@#%^*-]{12,}")
_CODE_OR_PLACEHOLDER = re.compile(r"[\s()\[\]{}<>…]|^([$%]|[~.]?/[a-z.]\w*/)")


def secrets_in(record: RecordedRuns, workspaces: Iterable[Path] = ()) -> set[str]:
    """Finds a record's secrets, with any that the `workspaces` hold in credential files."""
    entries = [*chain(*record.runs), *(record.past.entries if record.past else ())]
    files = chain(
        shown_of_secret_files(entries),
        printed_from_secret_files(entries),
        *map(_credential_files, workspaces),
    )
    texts = set(map(_unescaped, texts_in(entries)))
    texts |= {_unescaped(edge.text) for edge in record.edges if isinstance(edge, LookedUp)}
    # A copy of a file or an output keeps a little more than the model was shown.
    _, masked = with_files_masked(record.runs, record.edges)
    copies = (edge for edge in masked if isinstance(edge, FileRead) and edge.encoding == "utf-8")
    texts |= {line for copy in copies for line in copy.body if line.strip("~\r\n")}
    found = {secret for text in texts for secret in _in_any_text(text)}
    if filed := {secret for text in files for secret in _in_credentials(text)} - found:
        whole = "\n".join(texts)
        found |= {each for each in filed if each in whole or quote(each, safe="") in whole}
    # A recording falls apart without its ids and folders.
    firsts = [run[0] for run in record.runs]
    needed = " ".join(f"{e.stream} {e.channel} {workspace_of([e])}" for e in firsts)
    long = (each for each in found if len(each) >= SHORTEST_SECRET)
    return {each for each in long if MARKER not in each and each not in needed}


def _in_any_text(text: str) -> Iterator[str]:
    yield from _TOKEN.findall(text)
    for key in _PRIVATE_KEY.findall(text):
        yield from filter(_is_random, key.split())
    for name, value, whole in _named_secrets(text):
        plain = len(value) > 3 and not _CODE_OR_PLACEHOLDER.search(value)
        # Outside a credential file, a bare `key` is mostly that of a table.
        if (plain and _VARIABLE.match(whole)) or (
            _is_random(value) and name.lower() != "key" and not _IN_A_MODULE.fullmatch(value)
        ):
            yield _replaceable(value, whole)
    for line in text.splitlines():
        yield from filter(_is_random, (w.strip("\"'") for w in secrets_within(line[:LONGEST_LINE])))
        yield from _SHORT_LOGIN.findall(line)


def _in_credentials(text: str) -> Iterator[str]:
    yield from _in_any_text(text)
    for name, value, whole in _named_secrets(text):
        if is_secret(name, value):
            yield _replaceable(value, whole)
    for word in _WORD.findall(text):
        value = word.partition("=")[2] if "=" in word.rstrip("=") else word
        # A name such as claude-haiku-4-5 has no long stretch of mixed letters and digits.
        if any(map(_is_random, _STRETCH.findall(value))):
            yield value


def _named_secrets(text: str) -> Iterator[tuple[str, str, str]]:
    """Yields each name like a secret's, with its value, and the two as they stand together."""
    for name in _NAME.finditer(text):
        if _is_secret_name(name[1]) and (value := _VALUE.match(text, name.end())):
            # Markdown or a sentence may close right after a bare value.
            end = value.end() if value[3] is None else value.start() + len(value[3].rstrip("`*."))
            yield name[1], value[1] or value[2] or text[name.end() : end], text[name.start() : end]


_is_secret_name = lru_cache(maxsize=4096)(is_secret)


def _replaceable(value: str, with_name: str) -> str:
    """Gives the text to redact. A short value may be a word elsewhere, so it needs its name."""
    return value if len(value) >= SHORTEST_SECRET else with_name


def _is_random(word: str) -> bool:
    """Tells a password or a key from a word, a name in code or a placeholder."""
    mixed = re.search(r"\d", word) and re.search(r"[A-Za-z]", word)
    return bool(mixed) and not _CODE_OR_PLACEHOLDER.search(word)


def _unescaped(text: str) -> str:
    """Undoes the escapes of lines and quotes in a call's arguments, which are JSON."""
    return text.replace("\\n", "\n").replace('\\"', '"') if text.startswith("{") else text


def _credential_files(workspace: Path) -> Iterator[str]:
    try:
        hidden = survey(workspace).hidden
    except Failed:
        return
    for path in (each for top in hidden for each in (top, *top.glob("*"))):
        with suppress(OSError):
            if path.is_file() and path.stat().st_size <= LARGEST_FILE:
                yield path.read_bytes().replace(b"\0", b"").decode("utf-8-sig", "replace")
