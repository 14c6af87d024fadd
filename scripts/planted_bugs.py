"""The bugs that scripts/plant-bugs.py plants, each with a conversation that meets it.

`right` is what a user who met the bug would assert of `run`, the last of today's `runs`.
"""

import asyncio
import re
from collections.abc import Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace

from aiohttp import web
from aiohttp.test_utils import RawTestServer

from tests.support.model_server import call, refusal


def in_telegram(folder, **settings):
    from tests.support.chat_day import chat_day

    return chat_day(folder, **settings)


@asynccontextmanager
async def with_a_search_engine(folder):
    async def results(request):
        hits = [{"url": f"https://{name}.example/", "title": name} for name in ("one", "two")]
        return web.json_response({"results": hits})

    async with (
        RawTestServer(results) as site,
        in_telegram(folder, search_url=f"{site.make_url('/')}?q={{query}}") as day,
    ):
        yield day


@asynccontextmanager
async def in_matrix(folder):
    from tests.support.matrix_stage import MatrixStage

    await (stage := MatrixStage(folder)).start()
    try:
        yield stage
    finally:
        await stage.stop()


@asynccontextmanager
async def in_the_web_chat(folder):
    from tests.webchat.ui import Ui

    folder.mkdir(parents=True)
    async with Ui(folder) as ui:
        yield ui
        while ui.app.chats.outbox.owed():
            await asyncio.sleep(0.002)


@dataclass(frozen=True)
class Bug:
    name: str
    file: str
    sound: str
    broken: str
    conversation: Callable
    right: str
    whole_channel: bool = False
    current: bool = False
    settings: dict = field(default_factory=dict)
    chat: Callable = in_telegram


def turn(text, *replies, **files):
    async def conversation(day):
        for name, data in files.items():
            (day.world.workspace / name).write_bytes(data)
        await day.say(text, *replies)

    return conversation


async def two_quick_messages(day):
    day.server.otherwise = "Yes."
    day.send("Book a table")
    await day.world.wait(0.6)
    await day.say("for two")


async def with_a_skill(day):
    (day.world.config / "skills/core/tea").mkdir()
    (day.world.config / "skills/core/tea/SKILLS.md").write_text("Offer tea.")
    await day.say("Hello", "Tea?")


async def after_another_chat(day):
    day.chat = -5
    await day.say("@tamago_bot the party is a surprise", "I will not tell.")
    day.chat = 7
    await day.world.wait(60)
    await day.say("Any news?", "None.")


async def with_a_fact(day):
    await day.say("/remember I am allergic to nuts")
    await day.say("Suggest a cake", "Lemon.")


async def declining(day, text, *replies):
    await day.say(text, *replies)
    if day.texts[-1].startswith("May I"):
        await day.press("No")


async def reading_credentials(day):
    (day.world.workspace / ".netrc").write_text("machine a.example")
    await declining(day, "Read it", call("read_file", path=".netrc"), "Done.")


async def another_command_after_a_yes(day):
    await day.say("List", call("bash", command="ls"), "Done.")
    await day.press("Always")
    await declining(day, "Clean up", call("bash", command="rm a"), "Done.")


async def with_a_failing_command(day):
    from tamago.application.ports import Exited

    day.shell.results["make"] = Exited("Compiling", status=2)
    await day.say("Build", call("bash", command="make", cwd="src"), "Done.")


async def with_a_page(day):
    async def page(request):
        return web.Response(text="<h1>Hours</h1><p>We open at nine.</p>", content_type="text/html")

    async with RawTestServer(page) as site:
        await day.say("When?", call("fetch", url=str(site.make_url("/"))), "At nine.")


async def with_a_reminder(day):
    await day.say("Nag", call("schedule", action="remind", text="Tea", when="every 2h"), "Set.")


async def until_a_reminder(day):
    await with_a_reminder(day)
    await day.world.wait(7300)


async def cancelling_a_reminder(day):
    await with_a_reminder(day)
    await day.say(f"/schedules cancel {day.texts[-1].partition('Scheduled ')[2][:6]}")


async def in_a_group(day):
    day.chat = -5
    await day.say("@tamago_bot hello", "Hello.")


async def after_an_undo(day):
    await day.say("The party is on Friday", "Noted.")
    await day.say("/undo")
    await day.say("Any plans?", "None.")


async def with_a_document(day):
    day.world.telegram.files["f"] = b"a,b\n"
    document = {"file_id": "f", "file_name": "Q3 report.csv"}
    await day.say(None, "Saved.", document=document, caption="Keep this")


async def after_reading_a_file(day):
    (day.world.workspace / "a").write_text("Private.")
    fetching = call("fetch", url="http://127.0.0.1:9/?q=Private")
    await declining(day, "Look at 127.0.0.1:9/", call("read_file", path="a"), fetching, "Done.")


async def long_after_a_long_message(day):
    await day.say("Padding here. " * 100 + "The boiler serial is ZX-4471.", "Noted.")
    for number in range(40):
        await day.world.wait(7200)
        await day.say(f"Count {number}", "Counted.")
    await day.say("What is the boiler serial?", "ZX-4471.")


async def with_many_files(day):
    for name in "abcdefgh":
        (day.world.workspace / name).write_text(f"{name} page\n" * 1500)
    await day.say("Read them", *(call("read_file", path=name) for name in "abcdefgh"), "Done.")


async def reopening_a_result(day):
    await with_many_files(day)

    def reopen(seen):
        return call("reopen", id=re.search(r"\b[0-9a-f]{10}\b", seen.results[0])[0])

    await day.say("The first again", reopen, "There.")


async def reading_on_in_output(day):
    def read_on(seen):
        id_, offset = re.search(r"id=(\S+), offset=(\d+)", seen.results[-1]).groups()
        return call("job", action="read", id=id_, offset=int(offset))

    await day.say("Count", call("bash", command="seq 9000"), read_on, "Done.")


async def with_a_search(day):
    await day.say("Find it", call("web_search", query="it"), "Found.")


async def in_html(chat):
    chat.model.will("Use `a < b` and ~~not~~ this:\n\n- [x] done")
    await getattr(chat, "visitor", chat).exchange("How?")


def recorded(kind, condition="True"):
    return (
        f'any(type(e := each.event).__name__ == "{kind}" and {condition} for each in run.entries)'
    )


LINES = "".join(f"line {number}\n" for number in range(1, 200)).encode()
ONE_TURN = 'len(runs) == 1 and run.input == "Book a table\\n\\nfor two"'

BUGS = [
    Bug(
        "results_cut",
        "domain/agent/loop.py",
        "ToolMessage(call_id=call.id, text=text,",
        "ToolMessage(call_id=call.id, text=text[:100],",
        turn("Read it", call("read_file", path="a"), "Done.", a=LINES),
        '"line 199" in run.requests[-1].messages[-1].text',
    ),
    Bug(
        "debounce_constant",
        "domain/chat/batching.py",
        "MENTION_DEBOUNCE = 1.0",
        "MENTION_DEBOUNCE = 0.1",
        two_quick_messages,
        ONE_TURN,
        whole_channel=True,
    ),
    Bug(
        "join_rule",
        "domain/chat/batching.py",
        "gap(last, message) <= _debounce(batch)",
        "gap(last, message) > _debounce(batch)",
        two_quick_messages,
        ONE_TURN,
        whole_channel=True,
    ),
    Bug(
        "skill_group_dropped",
        "adapters/library/skill_groups.py",
        'EVERYWHERE = ("core", "meta")',
        'EVERYWHERE = ("meta",)',
        with_a_skill,
        '"Offer tea." in run.requests[0].system',
        current=True,
    ),
    Bug(
        "encoder_drops_system_prompt",
        "adapters/providers/responses.py",
        "instructions=request.system,",
        'instructions="",',
        turn("Hello", "Hi."),
        'run.wire[0].get("instructions") == run.requests[0].system',
    ),
    Bug(
        "parser_garbles_utf8",
        "adapters/providers/connection.py",
        "json.loads(data)",
        'json.loads(json.dumps(json.loads(data), ensure_ascii=False).encode().decode("l1"))',
        turn("Where?", "At the café."),
        'run.replies == ["At the café."]',
    ),
    Bug(
        "bold_as_strikethrough",
        "adapters/fronts/markdown.py",
        '"strong": "bold"',
        '"strong": "strikethrough"',
        turn("Really?", "**Yes**"),
        'run.formatting[0][0]["type"] == "bold"',
    ),
    Bug(
        "splitter_loses_words",
        "domain/chat/styled.py",
        "if span.end > end], end",
        "if span.end > end], end + 12",
        turn("Go on", "word " * 1200),
        '" ".join(run.replies).split() == ["word"] * 1200',
    ),
    Bug(
        "debounce_timer",
        "application/chat/inbox.py",
        "clock.sleep(seconds)",
        "clock.sleep(seconds / 10)",
        two_quick_messages,
        ONE_TURN,
        whole_channel=True,
    ),
    Bug(
        "update_loses_second_line",
        "adapters/fronts/telegram/updates.py",
        'raw.get("caption") or "")',
        'raw.get("caption") or "").partition("\\n")[0]',
        turn("Milk\nEggs", "Noted."),
        'run.input == "Milk\\nEggs"',
    ),
    Bug(
        "paging_skips_lines",
        "adapters/workspace/disk.py",
        "offset, to_pass = 0, line - 1",
        "offset, to_pass = 0, line + 2",
        turn("Read on", call("read_file", path="a", line=100), "Done.", a=LINES),
        'run.results[0].startswith("line 100")',
    ),
    Bug(
        "window_reads_other_channel",
        "projections/memory/reading.py",
        ').where(_c.in_channel == bindparam("channel"))\n_NEWEST',
        ').where(_c.in_channel != bindparam("channel"))\n_NEWEST',
        after_another_chat,
        '"surprise" not in repr(run.requests[0].history)',
    ),
    Bug(
        "entity_offsets_in_characters",
        "adapters/fronts/telegram/front.py",
        "units(text[: span.start])",
        "span.start",
        turn("Well?", "🎉 **Done**"),
        'run.formatting[0][0]["offset"] == 3',
    ),
    Bug(
        "edit_mixes_line_ends",
        "domain/agent/files.py",
        "(_ended(old, ending), _ended(new, ending))",
        "(_ended(old, ending), new)",
        turn("Add", call("edit_file", path="a", old="a", new="a\nb"), "Done.", a=b"a\r\nc\r\n"),
        'run.files == {"a": b"a\\r\\nb\\r\\n~\\r\\n"}',
    ),
    Bug(
        "every_file_is_utf8",
        "adapters/encodings.py",
        "def decoded(",
        'def encoding_of(data):\n    return "utf-8"\n\n\ndef decoded(',
        turn("Who?", call("read_file", path="a"), "Him.", a="José Muñoz\n".encode("cp1252")),
        '"José" in run.results[0]',
    ),
    Bug(
        "minutes_as_hours",
        "domain/schedules/timing.py",
        '"m": "minutes"',
        '"m": "hours"',
        turn("Remind me", call("schedule", action="remind", text="Tea", when="in 2000m"), "Set."),
        '"2030-01-08 18:20" in run.results[0]',
    ),
    Bug(
        "facts_left_out",
        "application/memory/recall.py",
        "distinct(found.facts)",
        "distinct(found.facts[1:])",
        with_a_fact,
        '"nuts" in run.requests[0].system',
        whole_channel=True,
    ),
    Bug(
        "reasoning_shown",
        "application/agent/performers.py",
        "split_reasoning(answer.message.text)",
        'answer.message.text, "", False',
        turn("Sum?", "<think>Carry the one.</think>Twelve."),
        'run.replies == ["Twelve."]',
    ),
    Bug(
        "arguments_lose_their_case",
        "adapters/providers/wire.py",
        "arguments=text.strip() or",
        "arguments=text.strip().lower() or",
        turn("Note it", call("write_file", path="a", content="Ask Oslo"), "Done."),
        'run.files == {"a": b"Ask Oslo"}',
    ),
    Bug(
        "wait_ignored",
        "adapters/providers/faults.py",
        "asked_wait(headers or {}, body)",
        "None",
        turn("Hello", refusal(429, headers={"Retry-After": "7"}), "Hi."),
        '7 in [getattr(entry.event, "seconds", None) for entry in run.entries]',
    ),
    Bug(
        "credentials_read_unasked",
        "domain/confinement.py",
        "bool(looks_secret) and not _EXAMPLE.search(name)",
        "bool(looks_secret and _EXAMPLE.search(name))",
        reading_credentials,
        'run.questions and "secret file" in run.questions[0]',
        settings={"approval": "auto"},
    ),
    Bug(
        "grant_covers_any_command",
        "projections/grants.py",
        'grants.c.subject.in_(("", risk.subject)),',
        "",
        another_command_after_a_yes,
        'run.questions == ["May I run a command?\\nrm a"]',
        whole_channel=True,
        settings={"approval": "ask"},
    ),
    Bug(
        "exit_status_hidden",
        "adapters/commands/tools.py",
        "if exited.status == 0:",
        "if exited.status is not None:",
        with_a_failing_command,
        '"2" in run.results[0]',
    ),
    Bug(
        "command_in_wrong_folder",
        "adapters/commands/tools.py",
        "cwd=str(self._folder(call, run))",
        "cwd=run.started.workspace",
        with_a_failing_command,
        'run.commands[0]["cwd"].endswith("/src")',
    ),
    Bug(
        "page_loses_its_start",
        "adapters/documents/fetch.py",
        "part(fetched.text, asked.start)",
        "part(fetched.text, asked.start + 5)",
        with_a_page,
        '"Hours" in run.results[0]',
        settings={"web_allow": ("127.0.0.1",)},
    ),
    Bug(
        "schedule_fires_once",
        "application/schedules/scheduler.py",
        "following = timing.next(made.first_due, now)",
        "following = None",
        until_a_reminder,
        recorded("ScheduleMoved", "e.due"),
        whole_channel=True,
    ),
    Bug(
        "cancel_does_nothing",
        "application/schedules/timetable.py",
        "run.record(moved(made.id, None))",
        "pass",
        cancelling_a_reminder,
        recorded("ScheduleMoved"),
    ),
    Bug(
        "answer_points_at_nothing",
        "domain/chat/message_turn.py",
        "if last and last.group else",
        "if last and not last.group else",
        in_a_group,
        "run.side.delivered[0].reply_to",
    ),
    Bug(
        "admitted_with_a_shell",
        "application/chat/people.py",
        '.lower() or "guest")',
        '.lower() or "trusted")',
        turn("/allow 8"),
        '"as guest" in run.replies[0]',
    ),
    Bug(
        "undone_turn_remembered",
        "application/rewind/undoing.py",
        "run.record(undone)",
        "pass",
        after_an_undo,
        '"Friday" not in repr(run.requests[0].history)',
        whole_channel=True,
    ),
    Bug(
        "made_up_address_unasked",
        "domain/guards/links.py",
        'partition("#")[0].removesuffix("/")',
        'partition("?")[0].removesuffix("/")',
        after_reading_a_file,
        'run.questions and "127.0.0.1" in run.questions[0]',
        settings={"approval": "auto"},
    ),
    Bug(
        "attachment_loses_its_name",
        "application/chat/attachments.py",
        "c if c.isprintable() else",
        "c if c.isalnum() else",
        with_a_document,
        '"downloads/Q3 report.csv" in run.requests[0].messages[-1].note',
    ),
    Bug(
        "cron_in_the_wrong_day",
        "adapters/cron.py",
        "CronSim(expression, start)",
        "CronSim(expression, start.replace(day=start.day + 1))",
        turn("Daily", call("schedule", action="remind", text="Tea", when="0 17 * * *"), "Set."),
        '"2030-01-07 17:00" in run.results[0]',
    ),
    Bug(
        "excerpt_misses_the_words",
        "domain/memory/excerpts.py",
        "start = max(min(found - limit // 4, len(text) - limit), 0)",
        "start = min(max(found - limit // 4, len(text) - limit), 0)",
        long_after_a_long_message,
        '"ZX-4471" in repr(run.requests[0].messages)',
        whole_channel=True,
    ),
    Bug(
        "recent_results_cleared",
        "domain/agent/context.py",
        "results < KEPT_RESULTS",
        "results > KEPT_RESULTS",
        with_many_files,
        "all(len(each.messages[-3].text) > 9000 for each in run.requests[2:])",
        settings={"context_tokens": 25_000},
    ),
    Bug(
        "claude_loses_arguments",
        "adapters/providers/messages.py",
        '"input": input or {}',
        '"input": input and {}',
        turn("Read it", call("read_file", path="a"), "Done.", a=b"x"),
        'run.wire[1]["messages"][1]["content"][0]["input"] == {"path": "a"}',
        settings={"model": "anthropic:claude-haiku-4-5"},
    ),
    Bug(
        "chat_api_loses_remarks",
        "adapters/providers/chat.py",
        "message.text if message.text.strip() else None",
        "None if message.calls else message.text",
        turn("List", replace(call("bash", command="ls"), text="Looking."), "None."),
        'run.wire[1]["messages"][-2]["content"] == "Looking."',
        settings={"model": "deepseek:deepseek-chat"},
    ),
    Bug(
        "output_loses_its_end",
        "adapters/commands/output.py",
        "last[clean_cut(last, len(last) - half, self.redactor) :]",
        "last[clean_cut(last, len(last) - half, self.redactor) : -9]",
        turn("Count", call("bash", command="seq 9000"), "Done."),
        '"\\n9000" in run.results[0]',
        settings={"real_shell": True},
    ),
    Bug(
        "matrix_html_unescaped",
        "adapters/fronts/styled_html.py",
        "    text = escape(text, quote=False)\n",
        "",
        in_html,
        '"a &lt; b" in run.formatting[0][0]',
        chat=in_matrix,
    ),
    Bug(
        "web_chat_loses_strikethrough",
        "adapters/fronts/web/markdown.py",
        '["table", "strikethrough"]',
        '["table"]',
        in_html,
        '"<s>not</s>" in str(run.formatting)',
        chat=in_the_web_chat,
    ),
    Bug(
        "next_page_skips_output",
        "application/background/commands.py",
        "self.shell.read(job, offset)",
        "self.shell.read(job, offset and offset + 100)",
        reading_on_in_output,
        '"\\n1760\\n" in run.results[1]',
        settings={"real_shell": True},
    ),
    Bug(
        "reopen_gives_the_label",
        "application/memory/reopening.py",
        "original.text or original.label",
        "original.label or original.text",
        reopening_a_result,
        '"a page" in run.results[0]',
        whole_channel=True,
        settings={"context_tokens": 20_000},
    ),
    Bug(
        "search_loses_the_first_hit",
        "application/tools/web_search.py",
        "found.hits[:RESULTS]",
        "found.hits[1:RESULTS]",
        with_a_search,
        '"one.example" in run.results[0]',
        chat=with_a_search_engine,
    ),
    Bug(
        "file_sent_without_caption",
        "application/chat/files.py",
        "name, caption = path.name, order.caption",
        'name, caption = path.name, ""',
        turn("Send it", call("send_file", path="a", caption="The plan"), "Sent.", a=b"x"),
        'run.uploads[0]["caption"] == "The plan"',
    ),
]
