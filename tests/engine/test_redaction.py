import json
from urllib.parse import quote_plus

from hypothesis import given
from hypothesis import strategies as st

from tamago.domain.redaction import MARKER, Redactor
from tamago.domain.text import clip
from tamago.testing import Scenario, calls
from tests.support.audiences import Person

KEY = "sk-live-0123456789abcdef"


async def test_the_key_is_in_no_event_request_or_reply_whoever_says_it(tmp_path):
    person = Person()
    async with Scenario(tmp_path, llm_api_key=KEY) as scenario:
        (scenario.config / "preferences" / "PREFERENCES.md").write_text(f"Use {KEY}.")
        scenario.shell.results["env"] = f"KEY={KEY}"
        scenario.model.will(calls("bash", command="env"), f"It is {KEY}.")
        ended = await scenario.when(f"is it {KEY}?", audience=person)
        assert KEY not in repr([scenario.entries, scenario.model.requests])
    assert ended.output == person.streamed == f"It is {MARKER}."


async def test_the_marker_is_never_written_over_a_secret(scenario):
    scenario.model.will(calls("write_file", path="conf", content=f"KEY={MARKER}"), "No.")
    await scenario.when("tidy conf")
    assert not (scenario.workspace / "conf").exists()


def test_a_short_dummy_key_is_left_alone():
    assert Redactor(["ollama"]).text("ollama serve") == "ollama serve"


@given(st.lists(st.sampled_from([KEY, KEY[:9], KEY[9:], "s", " é "])), st.integers(1, 30))
def test_streaming_redacts_the_same_however_the_text_is_split(parts, step):
    text, redactor, shown, held = "".join(parts), Redactor([KEY]), "", ""
    for start in range(0, len(text), step):
        safe, held = redactor.split(held + text[start : start + step])
        shown += safe
    assert shown + held == text.replace(KEY, MARKER)


@given(st.text(st.sampled_from("a🙂é\n"), max_size=400), st.integers(60, 500))
def test_a_cut_stays_within_its_limit_and_splits_no_character(text, limit):
    cut = clip(text, limit)
    assert len(cut.encode()) <= limit
    assert "\ufffd" not in cut
    assert (cut == text) == (len(text.encode()) <= limit)


async def test_a_secret_is_known_in_its_escaped_forms_too(tmp_path):
    secret = 'pa"ss\\wörd/QZQZ+and more'
    in_json = json.dumps(secret)
    forms = [in_json, in_json.replace("/", r"\/"), repr(secret), quote_plus(secret)]
    async with Scenario(tmp_path, llm_api_key=secret) as scenario:
        (scenario.workspace / "conf").write_text("\n".join(forms))
        scenario.model.will(calls("read_file", path="conf"), calls("bash", command=secret), "Done.")
        await scenario.when("look")
        assert "QZQZ" not in repr([scenario.entries, scenario.model.requests])
