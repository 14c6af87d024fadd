"""Separates the reasoning that a model writes into its text from its reply."""

import re
from typing import NamedTuple

from tamago.domain.agent.quoting import quoted_spans

_NAMES = "think|thinking|thought|reasoning|seed:think"
_OPENS = (
    rf"<(?:{_NAMES})>|\[THINK\]|◁think▷|<\|(?:begin_of_thought|START_THINKING)\|>"
    r"|<\|channel\|>analysis<\|message\|>|<\|channel>thought|\A(?-i:analysis(?=[A-Z]))"
)
_CLOSES = (
    rf"</(?:{_NAMES})>|\[/THINK\]|◁/think▷|<\|(?:end_of_thought|END_THINKING)\|>"
    r"|<\|channel\|>final<\|message\|>|<channel\|>|assistantfinal"
)
_FRAMING = r"<\|(?:end|return)\|>|<\|start\|>assistant|<\|channel\|>commentary<\|message\|>"
"""What OpenAI's harmony format puts around the messages of a reply."""

# The look-ahead holds every tag's start, and lets a search pass quickly over prose.
_TAG = re.compile(
    rf"(?=[<\[◁]|a[ns])(?:(?P<opens>{_OPENS})|(?P<closes>{_CLOSES})|{_FRAMING})", re.IGNORECASE
)
_END = re.compile(rf"(?<!`)(?:{_CLOSES}|<\|end\|>)|(?:{_CLOSES})(?!`)", re.IGNORECASE)
_FRAMES = re.compile(_FRAMING)
_UNFINISHED_TAG = re.compile(
    r"(?:<\|channel\|>\w*(?:<[|\w]*)?|<\|start\|>\w*|<[/|:\w]*|\[[/\w]*|◁[/\w]*)\Z"
)
_AMID_WORDS = re.compile(r"[\w,:] \Z|[(\"'“‘]\Z")  # noqa: RUF001
_PROSE_GOES_ON = re.compile(r" [a-z(]|[.,;:?)\"'”’]|\Z")  # noqa: RUF001

LONGEST_TAG = 40


class Parts(NamedTuple):
    """A model's text, split. `unopened` reasoning had its opening tag in the chat template."""

    reply: str
    reasoning: str = ""
    unopened: bool = False


def split_reasoning(text: str, *, whole: bool = True) -> Parts:
    """Splits a model's text. Tags in code, or named in a sentence, stay part of the reply.

    Of a text that is not `whole` yet, the reply holds only what is safe to show already.
    """
    if not whole:
        text = _less_unfinished_tag(text)
    reply, thoughts, unopened, named = "", list[str](), False, False
    taken = position = 0
    code = quoted_spans(text)
    span = (0, 0)
    while tag := _TAG.search(text, position):
        position = tag.end()
        while span[1] <= tag.start():
            span = next(code, (len(text), len(text) + 1))
        if span[0] <= tag.start():
            continue
        before = text[taken : tag.start()]
        if not whole and _undecided(text, before, tag):
            text = text[: tag.start()]
            break
        starts_line = text[tag.start() - 1 : tag.start()] == "\n"
        if _only_named(text, tag) or (named and tag["closes"] and not starts_line):
            named |= bool(tag["opens"])
            continue
        if tag["opens"]:
            end = _END.search(text, position)
            if whole and not end and _amid_line(text, tag):
                continue  # Never closed, it is a word like any other, as in List<Thought>.
            thoughts.append(text[position : end.start() if end else None])
            reply, position = reply + before, end.end() if end else len(text)
        elif tag["closes"] and not (tag[0].startswith("<|channel") and taken):
            thoughts.append(reply + before)
            reply, unopened = "", unopened or (not taken and bool(before.strip()))
        else:
            reply += before
        taken = position
        if span[0] < position:  # Backticks in the reasoning must not pair with the reply's.
            code, span = quoted_spans(text, position), (0, 0)
    if not taken:
        return Parts(text)
    reasoning = _FRAMES.sub("", "\n".join(thoughts)).strip()
    return Parts((reply + text[taken:]).strip(), reasoning, unopened)


def _less_unfinished_tag(text: str) -> str:
    if "analysis".startswith(text):
        return ""
    begun = _UNFINISHED_TAG.search(text, max(len(text) - LONGEST_TAG, 0))
    return text[: begun.start()] if begun else text


def _undecided(text: str, before: str, tag: re.Match[str]) -> bool:
    """Tells whether what is still to come could show the tag to be code, or part of a sentence."""
    open_line = text.find("\n", tag.end()) < 0
    return len(text) - tag.end() < 2 or (open_line and "`" in before.rpartition("\n")[2])


def _amid_line(text: str, tag: re.Match[str]) -> bool:
    before = text[max(tag.start() - 2, 0) : tag.start()].rstrip(" ")
    return before[-1:].isalnum() and not text.startswith("\n", tag.end())


def _only_named(text: str, tag: re.Match[str]) -> bool:
    before = text[max(tag.start() - 2, 0) : tag.start()]
    in_quotes = before.endswith(('"', "'")) and not before[0].isalnum() and bool(tag["opens"])
    return in_quotes or bool(_AMID_WORDS.search(before) and _PROSE_GOES_ON.match(text, tag.end()))
