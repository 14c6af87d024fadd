import hashlib
import json
import runpy
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic_core import to_json

from tamago.adapters.recordings.reader import LARGEST_FILE, LONGEST_LINE, Recording
from tamago.adapters.recordings.writer import canonical, record_lines
from tamago.application.history.record import RecordedRuns
from tamago.domain.agent.questions import InboxChecked
from tamago.domain.chat.turn import TurnStarted
from tamago.domain.engine.events import Entry
from tamago.domain.errors import TamagoError
from tamago.domain.messages import Image, UserMessage
from tamago.testing import calls
from tests.history.helpers import skill

HEADER = {"format": "tamago-recording", "version": 1}
RUN = {"run": "abc", "channel": "cli"}


def event(topic, **fields):
    return {"event": topic, "step": "", "at": "2030-01-07T09:00:00+00:00", "fields": fields}


def sealed(path, *objects):
    """A file with a right checksum, whatever it holds."""
    lines = [to_json(each) for each in objects]
    seal = to_json({"sha256": hashlib.sha256(b"".join(map(canonical, objects))).hexdigest()})
    path.write_bytes(b"\n".join([*lines, seal]))
    return path


@pytest.fixture
def recording(desk, tmp_path):
    desk.turn("My cat is called Miso.", "Noted.")
    desk.turn("Hidden elsewhere.", "Kept apart.", channel="private")
    desk.turn("Feed her", calls("bash", command="touch fed"), "Fed ☕.")
    desk("export", "last", "-o", tmp_path / "run.jsonl")
    return tmp_path / "run.jsonl"


def test_a_recording_replays_with_no_config_folder_and_creates_none(desk, recording, tmp_path):
    bare = {"TAMAGO_CONFIG_BASE": str(tmp_path / "none"), "TAMAGO_MAX_RETRIES": "nonsense"}
    assert desk("replay", recording, env=bare) == "1 runs replayed, 0 diverged\n"
    del bare["TAMAGO_MAX_RETRIES"]
    assert "Fed ☕." in desk("runs", "show", "last", "--from", recording, env=bare)
    assert not (tmp_path / "none").exists()
    assert list(desk.scenario.workspace.iterdir()) == []


def test_it_is_readable_and_private_and_holds_earlier_memory_but_no_other_chat(recording):
    text = recording.read_text("utf-8")
    assert json.loads(text.partition("\n")[0]) == HEADER | {"version": 2, "past": "whole"}
    assert "My cat is called Miso." in text
    assert "Fed ☕." in text
    assert "Hidden elsewhere" not in text
    assert recording.stat().st_mode & 0o077 == 0


def test_memory_that_no_request_held_is_left_out(desk):
    desk.turn("My cat is called Miso.", "Noted.")
    desk.turn(",bash true")
    assert "Miso" not in desk("export", "last", "-o", "-")


def test_a_secret_that_became_known_later_is_left_out(desk, tmp_path):
    desk.turn("use key-0123456789abcdef", "Fine.")
    desk("export", "last", "-o", tmp_path / "r.jsonl", env={"MY_TOKEN": "key-0123456789abcdef"})
    assert "0123456789abcdef" not in (tmp_path / "r.jsonl").read_text()
    assert desk("replay", tmp_path / "r.jsonl").endswith(" 0 diverged\n")


def test_shared_content_is_written_once_so_size_is_linear(desk):
    skill(desk.config, "Brew. " * 8000)
    sizes = []
    for _ in range(3):
        for _ in range(20):
            desk.turn(
                f"Question {desk.scenario.run_id} " * 9, f"Answer {desk.scenario.run_id} " * 9
            )
        text = desk("export", "--channel", "cli", "-o", "-")
        sizes.append(len(text))
    assert text.count("Brew. " * 7999) == 2, "the skill, and the system prompt"
    assert sizes[2] - sizes[1] < 1.2 * (sizes[1] - sizes[0])


MESSAGES = st.builds(
    UserMessage,
    text=st.text(max_size=120) | st.just('{"#":"x"}'),
    images=st.lists(st.builds(Image, mime=st.just("image/png"), data=st.binary())).map(tuple),
)


@given(st.text(), st.lists(st.lists(MESSAGES, max_size=3), max_size=3))
def test_what_is_written_is_read_back(tmp_path_factory, text, inboxes):
    start = Entry("abc", 1, "a/b", datetime(2030, 1, 7, tzinfo=UTC), "", TurnStarted(input=text))
    entries = [start] + [
        replace(start, version=n, address=f"inbox[{n}]", event=InboxChecked(messages=tuple(each)))
        for n, each in enumerate(inboxes, 2)
    ]
    path = tmp_path_factory.getbasetemp() / "property.jsonl"
    path.write_bytes(b"".join(record_lines(RecordedRuns([entries]))))
    assert list(Recording(path)) == [entries]


def test_a_file_as_people_save_it_reads_like_a_clean_one(recording):
    clean = list(Recording(recording))
    lines = [
        json.dumps(json.loads(line), sort_keys=True) for line in recording.read_bytes().splitlines()
    ]
    recording.write_text("\r\n" + " \r\n\r\n".join(lines), "utf-8-sig", newline="")
    assert list(Recording(recording)) == clean


def test_every_cut_lost_line_and_edit_is_noticed(recording):
    whole = recording.read_bytes()
    lines = whole.splitlines(keepends=True)
    damaged = [b"".join(lines[:n]) for n in range(1, len(lines))]
    damaged += [b"".join(lines[:n] + lines[n + 1 :]) for n in range(1, len(lines))]
    damaged += [whole[: len(whole) // 2], whole.replace(b"Miso", b"Tofu"), whole + whole]
    for data in damaged:
        recording.write_bytes(data)
        with pytest.raises(TamagoError, match="is damaged"):
            Recording(recording)


@pytest.mark.parametrize(
    ("objects", "message"),
    [
        ([{"in_channel": "cli"}], "is not a recording"),
        ([HEADER | {"version": 3}], "newer Tamago"),
        ([HEADER, RUN, event("turn.started/9")], "newer Tamago"),
        ([HEADER, {"edge": {"kind": "delivery"}, "body": [1, [], 0]}], "line 2: it repeats more"),
        ([HEADER, {"edge": {"kind": "other"}, "body": [0, [], 0]}], "line 2"),
        ([HEADER, [1]], "line 2: it is not a line"),
        ([HEADER, RUN | {"channel": "../up"}], "line 2: .* not a channel"),
        ([HEADER, RUN, RUN], "line 3: the run's id is repeated"),
        ([HEADER, RUN, event("run.ended/1")], "line 3: a run has one start"),
        ([HEADER, RUN, event("turn.started/1", input=7)], "line 3: input: Input should be"),
        ([HEADER, RUN, event("turn.started/1", input={"#": []})], "line 3"),
        ([HEADER, {"content": "a", "after": "a", "item": 1}], "line 2: it follows no item"),
        ([HEADER, {"content": "a", "base64": "!"}], "line 2"),
    ],
)
def test_an_unsound_file_is_refused_with_its_line(desk, tmp_path, objects, message):
    path = sealed(tmp_path / "bad.jsonl", *objects)
    with pytest.raises(TamagoError, match=message):
        list(Recording(path))
    assert desk("replay", path, status=1).startswith("Error: ")


@pytest.mark.parametrize(("levels", "uses"), [(60, 1), (17, 500)])
def test_a_small_file_that_stands_for_a_vast_one_is_refused(tmp_path, levels, uses):
    doubling = [{"content": f"c{n + 1}", "value": [{"#": f"c{n}"}] * 2} for n in range(levels)]
    events = [event("turn.started/1", input={"#": f"c{levels}"})] * uses
    path = sealed(tmp_path / "b", HEADER, RUN, {"content": "c0", "text": "x"}, *doubling, *events)
    with pytest.raises(TamagoError, match=r"too large: line \d+ expands"):
        Recording(path)


@pytest.mark.parametrize("size", [LARGEST_FILE + 1, LONGEST_LINE + 1])
def test_an_oversized_file_or_line_is_refused(tmp_path, size):
    with (tmp_path / "big").open("wb") as file:
        file.truncate(size)
    with pytest.raises(TamagoError, match="too large"):
        Recording(tmp_path / "big")


def test_export_replaces_nothing_but_a_recording(desk, recording, tmp_path):
    desk("export", "--channel", "cli", "-o", recording)
    assert len(list(Recording(recording))) == 2
    (tmp_path / "notes").write_text("mine")
    assert "--force" in desk("export", "last", "-o", tmp_path / "notes", status=2)
    assert "database" in desk(
        "export", "last", "-o", desk.config / "tamago.db", "--force", status=2
    )
    assert "Cannot write" in desk("export", "last", "-o", tmp_path / "notes/below", status=1)
    assert (tmp_path / "notes").read_text() == "mine"


def test_an_exported_test_passes_and_with_current_fails_on_an_edit(
    desk, tmp_path, replay_recording, rerun_recording
):
    desk.turn("hi", calls("bash", command="echo '$x'"), 'Said """so""" \\ $output.')
    desk("export", "last", "-o", tmp_path / "suite/odd bot.jsonl", "--test")
    skill(desk.config, "Brew for five minutes.")
    runpy.run_path(tmp_path / "suite/test_odd_bot.py")["test_what_the_user_gets_today"](
        rerun_recording
    )
    with pytest.raises(AssertionError, match=r"\+Brew for five minutes\."):
        replay_recording(tmp_path / "suite/odd bot.jsonl", current=True)


def test_a_recording_leaves_out_what_a_file_held_before_the_run_replaced_it(desk):
    Path("diary.txt").write_text("private")
    run = desk.turn("blank it", calls("write_file", path="diary.txt", content="blank"), "Done.")
    desk("export", run, "-o", "run.jsonl")
    [entries] = Recording(Path("run.jsonl"))
    assert "private" in str(desk.scenario.entries)
    assert "private" not in str(entries)
    assert desk("replay", "run.jsonl").endswith("0 diverged\n")
