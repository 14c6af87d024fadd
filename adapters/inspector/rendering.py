"""The templates, and the filters and tests that they use."""

import json
import shlex
from datetime import datetime, tzinfo
from functools import partial
from urllib.parse import urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined

from tamago.adapters.fronts.terminal.text import printable
from tamago.domain.agent.spending import dollars
from tamago.domain.agent.tool_use import describe, parse_arguments
from tamago.domain.history.describing import fields_of, name_of
from tamago.domain.messages import AssistantMessage, Request, ToolMessage
from tamago.domain.text import brief, exact


def templates(root: str, zone: tzinfo, recording: str = "", has_chat: bool = False) -> Environment:
    """Loads the templates. `recording` is the file that is shown in place of the log, if any."""
    environment = Environment(
        loader=PackageLoader("tamago.adapters.inspector"),
        autoescape=True,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=StrictUndefined,
        # Control characters would vanish or reorder the text around them.
        finalize=lambda value: printable(value) if type(value) is str else value,
    )
    environment.globals.update(
        recording=recording,
        has_chat=has_chat,
        call_names=call_names,
        root=root,
        link=partial(link, root),
        fields=fields_of,
        parse_arguments=parse_arguments,
    )
    environment.filters.update(
        brief=brief,
        duration=duration,
        exact=exact,
        json=partial(json.dumps, ensure_ascii=False),
        money=dollars,
        name_of=name_of,
        quoted=shlex.quote,
        number="{:,}".format,
        title_of=lambda run: (
            run.title or ("(forgotten)" if run.status == "forgotten" else "(no text)")
        ),
        when=lambda iso: f"{datetime.fromisoformat(iso).astimezone(zone):%-d %b %Y, %H:%M}",
    )
    environment.tests["a"] = lambda value, name: name in [k.__name__ for k in type(value).__mro__]
    return environment


def call_names(request: Request) -> dict[int, str]:
    """Names the call behind each tool result, by its index. Later calls may use an id again."""
    latest, names = {}, {}
    for index, message in enumerate(request.conversation):
        if isinstance(message, AssistantMessage):
            latest = {call.id: call for call in message.calls}
        elif isinstance(message, ToolMessage) and (call := latest.get(message.call_id)):
            names[index] = describe(call.name, call.arguments)
    return names


def link(root: str, path: str, **query: object) -> str:
    given = urlencode({name: value for name, value in query.items() if value})
    return f"{root}{path}?{given}" if given else root + path


def duration(seconds: float) -> str:
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    for limit, unit, size in ((120, "s", 1), (7200, "min", 60), (172_800, "h", 3600)):
        if seconds < limit:
            return f"{seconds / size:.1f} {unit}"
    return f"{seconds / 86_400:.1f} d"
