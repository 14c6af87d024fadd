"""A model that summarizes by keeping every marked word that it was shown."""

import re

MARKED = re.compile(r"\b[A-Z]{3,}-\w+")


def text_of(request):
    said = (getattr(message, "content", message.text) for message in request.conversation)
    return "\n".join([request.system, *said])


def asks_for_summary(request):
    return "<summarize>" in request.messages[-1].text


def marked_words(text):
    return list(dict.fromkeys(MARKED.findall(text)))


def note_taker(request):
    if asks_for_summary(request):
        return " ".join(["Notes:", *marked_words(text_of(request))])
    return "ok"
