"""Which users are one person, and the one-time codes that admit someone or link two users."""

from collections.abc import Iterable
from datetime import timedelta
from hashlib import sha256
from typing import Literal, NamedTuple

from tamago.domain.chat.events import Receipt
from tamago.domain.chat.people import Role

AT_HOST = "host"
"""Stands for the user of the terminal and the web chat, who has no id."""

HOST_CHANNEL = "cli"

Purpose = Literal["invitation", "link"]

LIFETIMES: dict[Purpose, timedelta] = {
    "invitation": timedelta(hours=24),
    "link": timedelta(minutes=10),
}


class UsersLinked(Receipt):
    """Two users are the same person, with all who were linked to either."""

    topic = "person.linked/1"
    user: str
    other: str


class UserUnlinked(Receipt):
    topic = "person.unlinked/1"
    user: str


class CodeIssued(Receipt):
    """The user `by` has made a code. It gives a `role`, and `expires` at a Unix time."""

    topic = "code.issued/1"
    digest: str
    purpose: Purpose
    by: str
    expires: float
    role: Role = "guest"


class CodeUsed(Receipt):
    topic = "code.used/1"
    digest: str


def digest_of(code: str) -> str:
    return sha256(code.strip().lower().encode(errors="replace")).hexdigest()


class LinkChange(NamedTuple):
    """A step in the history of who is who. `doubt` is a lost event, which may have parted any."""

    kind: Literal["link", "unlink", "demotion", "doubt"]
    user: str = ""
    other: str = ""


def persons_after(changes: Iterable[LinkChange]) -> list[set[str]]:
    """Gives the users of each person who has been linked. Only an owner stays one with the host."""
    person_of: dict[str, set[str]] = {}
    for kind, user, other in changes:
        if kind == "doubt":
            person_of = {}
        elif kind == "link":
            joined = {user, other, *person_of.get(user, ()), *person_of.get(other, ())}
            person_of |= dict.fromkeys(joined, joined)
        elif user in person_of and (kind == "unlink" or AT_HOST in person_of[user]):
            person_of.pop(user).discard(user)
    return list({id(person): person for person in person_of.values()}.values())
