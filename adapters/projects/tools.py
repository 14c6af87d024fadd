"""The tools that tama's skills name: Tamago's own under other names, and HTTP."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from typing import Annotated

from pydantic import BeforeValidator
from pydantic.json_schema import SkipJsonSchema

from tamago.adapters.web.guard import Guard
from tamago.application.engine.run import Run
from tamago.application.tools.tool import Parameters, Tool, TypedTool
from tamago.domain.errors import Failed
from tamago.domain.guards.links import request_risk
from tamago.domain.patterns.events import TaskStarted
from tamago.domain.patterns.lists import as_text
from tamago.domain.patterns.project import ProjectRead
from tamago.domain.patterns.variables import filled, origin_of, variables_in
from tamago.domain.redaction import spellings
from tamago.domain.tools import Risk, ToolReturned
from tamago.domain.workspace_copies import original_of

ALIASES = {"tama_bash": "bash", "tama_files_read": "read_file", "tama_files_write": "write_file"}

SHORTEST_HIDDEN = 4
"""A shorter value is no secret, and hiding it would garble the response."""


def _listed(headers: object) -> object:
    return [headers] if isinstance(headers, dict) else headers or []


class Get(Parameters):
    url: str
    headers: Annotated[list[dict[str, str]], BeforeValidator(_listed)] = []  # noqa: RUF012
    named: SkipJsonSchema[bool] = False
    """Set by the workflow, when the agent's or the skills' files name the host."""


class Post(Get):
    body: Annotated[str, BeforeValidator(as_text)] = ""


@dataclass(eq=False, repr=False)
class HttpTools:
    """GET and POST. The workflow has checked where a variable may go. `own_keys` go nowhere."""

    environment: Mapping[str, str]
    own_keys: Callable[[], Collection[str]]
    guard_for: Callable[..., Guard]

    def tools(self) -> dict[str, Tool]:
        note = "${VAR} in the URL or a header is filled from the environment."
        get = TypedTool("tama_http_get", f"GET a URL. {note}", Get, self._send, _risk, True)
        post = TypedTool("tama_http_post", f"POST JSON to a URL. {note}", Post, self._send, _risk)
        return {get.name: get, post.name: post}

    async def _send(self, call: Get, run: Run) -> ToolReturned:
        from tamago.adapters.web.client import request

        url = filled(call.url, self._value)
        body = call.body if isinstance(call, Post) else None
        headers = {} if body is None else {"content-type": "application/json"}
        for header in call.headers:
            headers |= {name.lower(): filled(text, self._value) for name, text in header.items()}
        # On a shared server, another Host would reach a site that the files do not name.
        headers.pop("host", None)
        # A private host is the owner's choice if their own files name it.
        chosen = call.named and not (run.started.approval != "off" and _unreviewed(run))
        guard = self.guard_for(run, *([origin_of(url)] if chosen else []), url=call.url)
        method = "GET" if body is None else "POST"
        try:
            got = await request(method, url, guard=guard, headers=headers, body=body)
        except Failed as error:
            raise Failed(self._hidden(str(error), call)) from None
        if got.document is not None:
            raise Failed(f"HTTP {got.status}, with a document or picture. Read it with fetch.")
        ok = got.status < 400
        text = got.text if ok and got.text else f"HTTP {got.status}\n{got.text}".strip()
        return ToolReturned(text=self._hidden(text, call), ok=ok)

    def _value(self, name: str) -> str:
        value = self.environment.get(name, "").strip()
        if not value:
            raise Failed(f"Nothing was sent: the variable {name} is not set.")
        if name.startswith(("TAMAGO_", "TAMA_MODEL_")) or value in self.own_keys():
            raise Failed(f"Refused: {name} is one of Tamago's own keys or settings.")
        return value

    def _hidden(self, text: str, call: Get) -> str:
        """Puts `${NAME}` in the place of each variable's value, since a server may echo it."""
        placeholders = {
            form: f"${{{name}}}"
            for name in _variables(call)
            if len(value := self._value(name)) >= SHORTEST_HIDDEN
            for form in spellings(value)
        }
        forms = "|".join(map(re.escape, sorted(placeholders, key=len, reverse=True)))
        return re.sub(forms, lambda match: placeholders[match[0]], text) if forms else text


def _variables(call: Get) -> list[str]:
    texts = [call.url, *(text for header in call.headers for text in header.values())]
    return sorted({name for text in texts for name in variables_in(text)})


def _risk(call: Get, run: Run) -> Risk:
    names = ", ".join(_variables(call)) if _unreviewed(run) else ""
    if isinstance(call, Post):
        action, subject = "send a POST request", f"{call.url}\n{call.body}".strip()
        if names:
            # A yes can cover an action for a whole conversation, so this one has its own name.
            action, subject = f"{action} with environment variables", f"{names} to {subject}"
        return Risk(action=action, subject=subject)
    if names:
        subject = f"{names} to {origin_of(call.url)}"
        return Risk(action="send environment variables", subject=subject)
    lines = (f"{name}: {text}" for header in call.headers for name, text in header.items())
    return request_risk(call.url, "\n".join(lines))


def _unreviewed(run: Run) -> bool:
    """Whether a chat has run files from the workspace, which its own model may have written."""
    return not isinstance(run.started, TaskStarted) and any(
        type(entry.event) is ProjectRead
        and original_of(entry.event.project.root) == original_of(run.started.workspace)
        for entry in run.entries
    )
