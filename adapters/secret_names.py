"""Tells which environment variables hold credentials, by their names and values."""

import os
import re
from urllib.parse import unquote

_SECRET_NAME = re.compile(
    r"""
    # These may be joined to the word before, as in PGPASSWORD, and be followed by others.
    (PASSWORD|PASSWD|PASSPHRASE|SECRETS?|TOKEN|CREDENTIALS?|MNEMONIC
     | (API|ACCESS|SECRET|PRIVATE|MASTER|ENCRYPTION|SIGNING|LICEN[CS]E|AUTH|APP)_?KEYS?)
    \d*(_|$)
    | (^|_)(KEYS?|PASS|PASSCODE|PW|PSK|PAT|AUTH|AUTHORIZATION|BEARER|JWT|CREDS|COOKIES?)(_?\d+)?$
    | ._PWD(_?\d+)?$
    | (^|_)(SSH|DB|PG|SQL|MYSQL|SMTP|FTP|MAIL|ADMIN|ROOT|USER|STORE|KEY)(PASS|PWD)$
    | _(KEY|PASS|PWD)_(PROD|PRODUCTION|DEV|TEST|STAGING|LIVE|OLD|NEW|B64|BASE64|HEX|PEM|JSON)$
    | _(KEY|PASS|PWD)_([A-Z]{1,2}|V\d+|MAIN|BACKUP|PRIMARY|SECONDARY|WORK|PERSONAL|SANDBOX)$
    | AUTH(ORIZATION)?_(HEADER|CONFIG)$ | SEED_PHRASE$
    | ^(BW|OP)_SESSION | WEBHOOK(_URL)?$ | SENTRY_DSN$
    """,
    re.VERBOSE,
)
_ONLY_ABOUT_A_SECRET = re.compile(
    r"""
    _(FILE|PATH|DIR|ID|NAME|TYPE|ENDPOINT|URI|COMMAND|CMD|HELPER|TTL|LIMIT|LENGTH|ENABLED)$
    | TOKEN_URL$ | PUBLIC_KEY$ | ^(GIT_CONFIG_KEY|PASSWORD_STORE)_
    """,
    re.VERBOSE,
)
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])")
_KEY_FILE = re.compile(r"[\w~./ -]*(\.(pem|key|p12|pfx|json|crt)|/id_\w+)")
_INNER_SECRET = re.compile(
    r"""
    ://[^/\s:@]*:([^/\s]+)@
    | https?://([\w-]{20,})@
    | (?:^|[?&;\s])(?:password|pwd|(?:access_)?token|api_?key|secret|AccountKey)=([^&;\s]+)
    | (?:^|[=:]\s*)(?:Bearer|Basic)(?:\ |%20)([\w.~+/=-]{16,})
    """,
    re.VERBOSE | re.IGNORECASE,
)


def is_secret(name: str, value: str = "") -> bool:
    """Tells whether a variable holds a credential. The path of a key file is none."""
    if secrets_within(value):
        return True
    # A capital may begin a word, as in passwordDb, or not, as in PassWord.
    names = [re.sub(r"\W", "_", each.upper()) for each in (name, _WORD_START.sub("_", name))]
    if any(map(_ONLY_ABOUT_A_SECRET.search, names)) or not any(map(_SECRET_NAME.search, names)):
        return False
    # A key in base64 may begin with a slash too, so a path must look like a key file's or exist.
    exists = value.startswith(("/", "~/", "./")) and os.path.exists(os.path.expanduser(value))  # noqa: PTH110, PTH111
    return not (exists or ("/" in value and _KEY_FILE.fullmatch(value)))


def secrets_within(value: str) -> list[str]:
    """Lists the passwords inside URLs, headers and connection strings, as written and as meant."""
    written = ["".join(groups) for groups in _INNER_SECRET.findall(value)]
    return [*written, *map(unquote, written)]
