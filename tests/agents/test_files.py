import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tamago.adapters.projects.folder import ProjectFolder
from tamago.adapters.projects.picture import AgentGraph
from tamago.adapters.projects.scaffold import add_to_project, init_project
from tamago.adapters.projects.shapes import SHAPES
from tamago.domain.errors import TamagoError, UsageError
from tamago.domain.messages import ModelChoice
from tests.support.projects import agent, by_prompt, finish, skill, task, write
from tests.support.projects import given as given_to

MANIFEST = {"tama.toml": '[project]\nname = "demo"\nentrypoint = "main"\n'}


def read(root, files, **environment):
    write(root, files)
    folder = ProjectFolder(root, environment, model="openai:general", config_base=root / "config")
    folder.read_all()
    folder.check_environment()
    return folder


CLEAN = {
    "tama.toml": MANIFEST["tama.toml"] + '[models]\nworker = "ollama:qwen3:9b"\n',
    **agent("main", "scatter", "description: Plain\nversion: 1.0.0\nworker: w", reduce=""),
    **agent("w", "react", "call:\n  uses: [kit]"),
    **skill("kit", "tama_bash"),
}


@pytest.mark.parametrize(
    "saved",
    [
        lambda name, text: (name, "\ufeff" + text),
        lambda name, text: (name, text.replace("\n", "\r\n")),
        lambda name, text: (name, "\n\n" + text.replace("\n", "  \n\n")),
        lambda name, text: (name, text.replace("Plain", "Note: it has a colon")),
        lambda name, text: (name, text.replace("1.0.0", "1.0").replace("scatter", "Scatter")),
        lambda name, text: (name.replace("AGENT", "agent").replace("reduce", "Reduce"), text),
        lambda name, text: (name, "---\n---\nreduce" if text == "reduce" else text),
    ],
)
def test_files_read_the_same_however_they_are_saved(tmp_path, saved):
    clean = read(tmp_path / "clean", CLEAN)
    other = read(tmp_path / "other", dict(saved(*file) for file in CLEAN.items()))
    assert other.problems == []
    assert other.agents == clean.agents
    assert other.skills.used["kit"].but(folder="") == clean.skills.used["kit"].but(folder="")


def fsm(*states, initial="a"):
    front = f"initial: {initial}\nstates:\n" + "\n".join(f"  {state}" for state in states)
    return agent("main", "fsm", front) | agent("a", "react") | agent("b", "oneshot")


MAIN = "agents/main/AGENT.md"
USES = agent("main", "react", "call:\n  uses:\n    - kit")


@pytest.mark.parametrize(
    ("files", "where", "words"),
    [
        (agent("main", "reakt"), f"{MAIN}:2", "Did you mean react?"),
        ({MAIN: "No front matter."}, f"{MAIN}:1", "needs a pattern"),
        ({MAIN: "---\npattern: react\n"}, f"{MAIN}:1", "Add a --- line"),
        ({MAIN: b"\x89PNG\0\0"}, f"{MAIN}:1", "Save it as plain text"),
        (agent("main", "react", "max_iter: many"), f"{MAIN}:3", "a whole number from 1"),
        (agent("main", "react", "max_iters: 3"), f"{MAIN}:3", "Did you mean max_iter?"),
        (agent("main", "react", "env: [NEEDED]"), f"{MAIN}:3", "NEEDED is not set"),
        (agent("main", "react", "call:\n  model:\n    role: my-x"), f"{MAIN}:5", "TAMA_MODEL_MY_X"),
        (agent("main", "react", "call:\n  model:\n    name: gpt"), f"{MAIN}:5", "provider:model"),
        (agent("main", "scatter", "worker: main"), f"{MAIN}:2", "no reduce.md"),
        (agent("main", "human"), f"{MAIN}:2", "needs resume.md"),
        (agent("main", "human", resume="pattern: fsm"), "agents/main/resume.md:2", "or react"),
        (agent("main", "best-of-n", judge=""), f"{MAIN}:2", "Add `n: 3`"),
        (agent("main", "parallel", "workers:\n  - gone"), f"{MAIN}:4", "no agent named gone"),
        (agent("main", "parallel", "workers: [main]"), f"{MAIN}:3", "main → main"),
        (USES, f"{MAIN}:5", "no skill or MCP server named kit"),
        (
            USES | skill("kit", "tama_bsh"),
            "skills/kit/SKILL.md:3",
            "Did you mean tama_bash?",
        ),
        (fsm("a:", "b:"), f"{MAIN}:6", "b is unreachable"),
        (fsm("a: b", "b: a"), f"{MAIN}:5", "no way to end"),
        (fsm("a:", "  - x: ~", "  - y: c"), f"{MAIN}:7", "no state c"),
        (fsm("a:", initial="z"), f"{MAIN}:3", "no state z"),
        (fsm("a: c", "c: ~", "d: a"), f"{MAIN}:7", "no agent named d"),
        (fsm("a: b", "b: [yes: ~]"), f"{MAIN}:6", "always finishes with the key result"),
        (agent("other", "react"), "tama.toml:3", "no agent named main"),
        ({"tama.toml": 'entrypoint = "main"'}, "tama.toml:1", "No entrypoint is set"),
        ({"tama.toml": "[models.a]\ntemperature = 9"}, "tama.toml:1", "No entrypoint is set"),
        ({"tama.toml": "[project]\n\nname = demo\n"}, "tama.toml:3", 'name = "value"'),
        ({"tama.toml": "[models.a]\n[models.b]\ntemperature = 9"}, "tama.toml:3", "from 0 to 2"),
        ({"tama.toml": '[providers.openai]\nbase_url = "x"'}, "tama.toml:2", "must be a URL"),
    ],
)
def test_a_problem_names_the_file_the_line_and_the_fix(tmp_path, files, where, words):
    shown = [problem.shown() for problem in read(tmp_path, MANIFEST | files).problems]
    assert [line for line in shown if line.startswith(f"{where}: ") and words in line], shown


@pytest.mark.parametrize(
    ("pattern", "front", "reduce", "unrouted"),
    [
        ("fsm", "initial: a\nstates: {a: [good: ~, bad: ~]}", "", ["bad"]),
        ("fsm", "initial: a\nstates: {a: [bad: end, again: a], end: ~}", "", ["bad"]),
        ("fsm", "initial: a\nstates: {a: b, b: ~}", "", ["result"]),
        ("fsm", "initial: b\nstates: {b: end, end: ~}", "", ["result"]),
        ("fsm", "initial: b\nstates: {b: a, a: [GOOD: ~, '*': ~]}", "", []),
        ("debate", "agents: [a]\nrounds: 1\njudge: b", "", ["result"]),
        ("debate", "agents: [b]\nrounds: 1\njudge: a", "", []),
        ("scatter", "worker: b", "", ["result"]),
        ("scatter", "worker: b", "pattern: react", []),
    ],
)
def test_a_key_from_within_that_a_machine_cannot_route_is_a_warning(
    tmp_path, pattern, front, reduce, unrouted
):
    files = fsm("inner: [good: ~]", initial="inner") | agent("inner", pattern, front, reduce=reduce)
    assert [problem.shown() for problem in read(tmp_path, MANIFEST | files).problems] == [
        f"{MAIN}:5: warning: inner can finish with the key {key}. Add a route for it."
        for key in unrouted
    ]


def test_a_manifest_that_cannot_be_read_is_one_problem(tmp_path):
    assert len(read(tmp_path, {"tama.toml": "[project"}).problems) == 1


def test_every_problem_is_found_at_once(tmp_path):
    files = agent("main", "critic", "max_iter: 0\ncall: {uses: [gone]}") | agent("b", "nope")
    assert sum(each.level != "warning" for each in read(tmp_path, MANIFEST | files).problems) == 6


@pytest.mark.parametrize(("depth", "sound"), [(32, True), (33, False), (400, False)])
def test_nesting_is_limited(tmp_path, depth, sound):
    files = agent(f"a{depth}", "oneshot")
    for level in range(1, depth):
        files |= agent(f"a{level}", "parallel", f"workers: [a{level + 1}]")
    assert (read(tmp_path, files).problems == []) is sound


VALUES = [
    "a",
    "a, b",
    "[a, b]",
    "[]",
    "~",
    "' '",
    "2",
    "1e9",
    "{a: b}",
    "{a: [x: ~], b: a}",
    "[[a]]",
]
FIELDS = ["initial", "states", "worker", "workers", "agents", "rounds", "judge", "n", "call", "env"]


@settings(max_examples=150)
@given(
    st.sampled_from(["fsm", "parallel", "scatter", "debate", "best-of-n"]),
    st.fixed_dictionaries(dict.fromkeys(FIELDS, st.sampled_from(VALUES))),
)
def test_any_front_matter_is_either_refused_or_names_only_real_agents(pattern, fields):
    front = "\n".join(f"{name}: {fields[name]}" for name in SHAPES[pattern].fields)
    files = agent("main", pattern, front, reduce="", judge="") | agent("a", "react")
    files |= agent("b", "react", f"call: {fields['call']}\nenv: {fields['env']}")
    with tempfile.TemporaryDirectory() as root:
        folder = read(Path(root), files)
    main = folder.agents["main"]
    assert AgentGraph(list(folder.agents.values())).mermaid().startswith("flowchart")
    if not any(each.level == "fatal" and each.file == MAIN for each in folder.problems):
        assert {*main.members, main.judge or "a", main.initial or "a"} <= {"a", "b"}
        assert main.members or main.states or main.count


def test_a_link_cannot_bring_an_outside_file_into_a_prompt(tmp_path):
    write(tmp_path, {"private": "text", "p/agents/main/x": ""})
    (tmp_path / "p/agents/main/resume.md").symlink_to(tmp_path / "private")
    (problem,) = read(tmp_path / "p", agent("main", "human")).problems
    assert "leads out of" in problem.message


def test_add_follows_no_link_out_of_a_project(tmp_path):
    write(tmp_path, {"outside/x": "", "p/tama.toml": ""})
    (tmp_path / "p/agents").symlink_to(tmp_path / "outside")
    with pytest.raises(UsageError, match="A link leads"):
        add_to_project(tmp_path / "p", "react", "new", tmp_path / "p")


def test_a_loop_of_links_is_a_plain_error(tmp_path):
    (tmp_path / "agents").symlink_to("agents")
    with pytest.raises(TamagoError, match="Cannot write"):
        add_to_project(tmp_path, "react", "new", tmp_path)
    with pytest.raises(TamagoError, match="Cannot write"):
        init_project(tmp_path / "agents")


def test_a_reflexion_agents_body_stands_in_for_a_missing_act_file(tmp_path):
    folder = read(tmp_path, agent("main", "reflexion", "max_iter: 3", reflect=""))
    act = folder.agents["main"].prompt("act")
    assert (act.text, act.react, act.max_iter) == ("main", True, 10)
    assert [problem.level for problem in folder.problems] == ["error"]


async def test_a_run_checks_only_what_it_can_reach_and_does_so_first(scenario):
    write(scenario.workspace, USES | agent("broken", "critic"))
    scenario.model.will("Done without the skill.")
    assert (await scenario.when(task())).status == "finished"
    assert "needs draft.md" in (await scenario.when(task("broken"))).output
    assert len(scenario.model.requests) == 1


def test_what_init_and_add_write_has_no_problems_and_overwrites_nothing(tmp_path):
    init_project(tmp_path)
    for kind in (*SHAPES, "skill"):
        add_to_project(tmp_path, kind, kind)
    add_to_project(tmp_path, "fsm", "null")
    assert read(tmp_path, {}).problems == []
    for kind, name in (("react", "assistant"), ("react", "../out"), ("project", "x")):
        with pytest.raises(UsageError):
            add_to_project(tmp_path, kind, name)


ROLES = """
[models]
default = "openai:usual"
my-fast = {name = "ollama:fast", temperature = 0.2, max_tokens = 50, base_url = "http://a.invalid"}
[providers.google]
base_url = "http://b.invalid"
"""
FAST = {"role": "my-fast", "base_url": "http://a.invalid", "temperature": 0.2, "max_tokens": 50}


@pytest.mark.parametrize(
    ("pattern", "model", "toml", "environment", "name", "expected"),
    [
        ("react", "", "", {}, "openai:general", {"role": "thinker", "temperature": 1.0}),
        ("oneshot", "", "", {}, "openai:general", {"role": "worker", "temperature": 0.0}),
        ("react", "", ROLES, {}, "openai:usual", {"role": "default", "temperature": 0.8}),
        ("react", "role: my-fast", ROLES, {}, "ollama:fast", FAST),
        ("react", "role: my-fast", ROLES, {"MY_FAST": "ollama:b"}, "ollama:b", FAST),
        (
            "react",
            "role: my-fast, max_tokens: 7",
            ROLES,
            {"MY_FAST": "ollama:b", "MY_FAST_NAME": "ollama:c", "MY_FAST_TEMPERATURE": "0"},
            "ollama:c",
            FAST | {"temperature": 0.0, "max_tokens": 7},
        ),
        (
            "react",
            "role: my-fast, name: 'google:g'",
            ROLES,
            {},
            "google:g",
            FAST | {"role": "direct", "base_url": "http://b.invalid"},
        ),
    ],
)
def test_the_first_source_that_is_set_wins(
    tmp_path, pattern, model, toml, environment, name, expected
):
    files = agent("main", pattern, f"call: {{model: {{{model}}}}}") | {"tama.toml": toml}
    folder = read(tmp_path, files, **{f"TAMA_MODEL_{k}": v for k, v in environment.items()})
    assert folder.agents["main"].prompts[0].model == ModelChoice(name=name, **expected)


@pytest.mark.parametrize(("toml", "level"), [(ROLES, "warning"), ("", "fatal")])
def test_a_role_without_a_model_runs_only_if_there_is_a_default(tmp_path, toml, level):
    files = agent("main", "react", "call: {model: {role: swift}}")
    folder = read(tmp_path, files | {"tama.toml": MANIFEST["tama.toml"] + toml})
    assert [(p.level, "TAMA_MODEL_SWIFT" in p.message) for p in folder.problems] == [(level, True)]
    assert not toml or folder.agents["main"].prompts[0].model.name == "openai:usual"


def test_a_step_inherits_its_agents_model_and_adds_to_its_skills(tmp_path):
    front = "call: {model: {name: 'openai:big', temperature: 0.3}, uses: [a]}"
    own = "call: {model: {role: worker}, uses: [b], max_iter: 2}"
    files = agent("main", "critic", front, draft="", critique=own, refine="pattern: react")
    prompts = read(tmp_path, files | skill("a", "") | skill("b", "")).agents["main"].prompts
    assert [(p.model.name, p.model.temperature, p.react, p.uses, p.max_iter) for p in prompts] == [
        ("openai:big", 0.3, False, (), 10),
        ("openai:general", 0.3, True, ("a", "b"), 2),
        ("openai:big", 0.3, True, ("a",), 10),
    ]


def test_a_project_uses_a_skill_from_a_cloned_collection(tmp_path):
    (text,) = skill("kit", "bash").values()
    files = MANIFEST | USES | {"skills/clone/skills/.curated/kit/SKILL.md": text}
    assert read(tmp_path, files).problems == []


async def test_a_scatter_agent_without_reduce_joins_with_its_body(scenario):
    files = MANIFEST | agent("main", "scatter", "worker: w") | agent("w", "oneshot")
    assert [problem.level for problem in read(scenario.workspace, files).problems] == ["warning"]
    joined = lambda request: finish("done", given_to(request))  # noqa: E731
    scenario.model.otherwise = by_prompt(main=[finish("parallel", '["a"]'), joined])
    assert "w said" in (await scenario.when(task())).output
