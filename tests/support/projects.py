"""Small tama projects for tests, and a model that can take any project to its end."""

import json
from pathlib import Path

from tamago.domain.patterns.events import TaskStarted
from tamago.testing import calls

EXAMPLES = Path(__file__).parents[2] / "examples"


def write(root, files):
    for name, text in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())


def agent(name, pattern, front="", **steps):
    """Its files. Each prompt is the agent's or step's own name, after any front matter given."""
    files = {f"agents/{name}/AGENT.md": f"---\npattern: {pattern}\n{front}\n---\n{name}\n"}
    for step, own in steps.items():
        files[f"agents/{name}/{step}.md"] = f"---\n{own}\n---\n{step}" if own else step
    return files


def skill(name, tools, body="How to."):
    front = f"description: About {name}.\ntools: [{tools}]"
    return {f"skills/{name}/SKILL.md": f"---\n{front}\n---\n{body}\n"}


def task(name="main", text="the task", **options):
    return TaskStarted(input=text, agent=name, **options)


def finish(key, value):
    return calls("finish", key=key, value=value)


def who(request):
    return request.system.split("\n")[0]


def given(request):
    """The agent's input."""
    return request.messages[2 if request.tools else 0].text


def turns(request):
    """How many times the model has answered in this loop."""
    return sum(message.role == "assistant" for message in request.messages) - bool(request.tools)


def keys_offered(request):
    spec = next(tool for tool in request.tools if tool.name == "finish")
    return json.loads(spec.parameters)["properties"]["key"].get("enum")


def by_prompt(**scripts):
    """Each prompt gives its reply, or its replies in order. The rest say `NAME said`."""

    def reply(request):
        script = scripts.get(who(request), f"{who(request)} said")
        script = script.pop(0) if isinstance(script, list) else script
        return script(request) if callable(script) else script

    return reply


def obliging(request):
    """Depends on nothing but the request, so its answers are the same after a crash."""
    value = f"result of {len(request.system)} and {len(given(request))}"
    if not request.tools:
        return '["one", "two"]' if "JSON array" in request.system else f"{value}\nsecond line"
    if "parallel" in request.tools[1].description:
        return finish("parallel", '["one", "two", "three"]')
    return finish((keys_offered(request) or ["done"])[0], value)
