"""Wires the chat core, and the commands that steer a conversation."""

from collections.abc import Container
from dataclasses import replace
from functools import partial

from tamago.adapters.file_kinds import kind_of
from tamago.adapters.workspace.paging import Wanted
from tamago.app import App, placed
from tamago.application.chat.attachments import Attachments
from tamago.application.chat.chats import Chats
from tamago.application.chat.commands import ChatCommand
from tamago.application.chat.conversation import Conversation
from tamago.application.chat.files import ChatFiles, SendFile
from tamago.application.chat.front import Front
from tamago.application.chat.invitations import Invitations
from tamago.application.chat.people import People
from tamago.application.chat.persons import Persons
from tamago.application.chat.questions import Questions
from tamago.application.chat.quotes import read_quote
from tamago.application.chat.received import ReadReceived, ReceivedFiles
from tamago.application.chat.recovery import Recovery
from tamago.application.chat.saved_pictures import forget_pictures
from tamago.application.chat.views import UnfinishedRun
from tamago.application.edges import Edges
from tamago.application.engine.run import Origin, Run
from tamago.application.engine.runner import Runner
from tamago.application.engine.store import Store
from tamago.application.ports import Locks
from tamago.application.tools.tool import TypedTool
from tamago.application.upkeep.checks import check_typed_lines
from tamago.domain.agent.questions import AskPerson
from tamago.domain.agent.setup import Setup
from tamago.domain.chat.message_turn import OpenAttachment, ReadQuote
from tamago.domain.chat.summarizing import SummaryStarted
from tamago.domain.engine.events import RunStarted
from tamago.domain.errors import UsageError
from tamago.domain.messages import ModelChoice
from tamago.domain.redaction import Redactor
from tamago.domain.tools import Risk, ToolReturned
from tamago.projections.database import Database
from tamago.projections.holds import held_ids
from tamago.projections.inbox import INBOX, StoredInbox
from tamago.projections.memory.reading import Memories
from tamago.projections.outbox import OUTBOX, StoredOutbox
from tamago.projections.people import PEOPLE, admitted
from tamago.projections.persons import PERSONS, link_changes, open_codes
from tamago.projections.received import RECEIVED, received_in
from tamago.projections.runs import Runs
from tamago.settings import Settings
from tamago.wiring import models, workspace


def chat_core(
    settings: Settings,
    store: Store,
    database: Database,
    locks: Locks,
    runner: Runner,
    redactor: Redactor,
) -> Chats:
    def unfinished(apart_from: Container[str]) -> list[UnfinishedRun]:
        runs = unfinished_runs(database, store, apart_from)
        held = held_ids(database) if runs else set()
        return [run for run in runs if run.id not in held]

    inbox, outbox = StoredInbox(database, store.log), StoredOutbox(database, store.log)
    fronts: dict[str, Front] = {}
    people = People(store, runner, fronts, partial(admitted, database))
    persons = Persons(store, people, partial(link_changes, database), Memories(database).threads)
    invitations = Invitations(store, persons, partial(open_codes, database))
    questions = Questions(store, outbox, redactor)
    recovery = Recovery(store, locks, runner, inbox, unfinished)
    here = partial(placed, settings)
    edges = Edges(store.clock, redactor)
    return Chats(
        store,
        runner,
        redactor,
        inbox,
        outbox,
        people,
        persons,
        invitations,
        questions,
        recovery,
        fronts,
        here,
        edges,
    )


def unfinished_runs(
    database: Database, store: Store, apart_from: Container[str] = ()
) -> list[UnfinishedRun]:
    """Blocks, and gives the held runs too."""
    # A summary that was cut short is not resumed: a later turn makes a new one.
    rows = [
        row
        for row in Runs(database).unfinished()
        if row.workflow != SummaryStarted.workflow and row.id not in apart_from
    ]
    return [
        UnfinishedRun(row.id, row.channel, row.title, row.status == "parked", first.event)
        for row, first in zip(rows, store.log.at([row.position for row in rows]), strict=True)
        if isinstance(first.event, RunStarted)
    ]


def install(app: App) -> None:
    app.database.projections += [INBOX, OUTBOX, PEOPLE, PERSONS, RECEIVED]
    app.setups.stages.append(partial(_chosen_model, Memories(app.database)))
    app.runner.performers[AskPerson] = app.chats.questions.perform
    app.runner.performers[ReadQuote] = partial(read_quote, app.store)
    attachments = _attachments(app)
    app.runner.performers[OpenAttachment] = attachments.open
    app.side_erasers.append(partial(forget_pictures, app.log, attachments.files))
    about, received = "Read a file that the user has sent, or list them.", attachments.received
    reader = TypedTool("read_received", about, ReadReceived, received.use, repeatable=True)
    app.toolbox.add(reader.name, reader, received.open_to)
    app.commands.add(
        ChatCommand("help", "List the commands", app.commands.help, guests=True, at_once="always"),
        *Conversation(
            app.chats.recovery, app.setups, partial(_usable_model, app), app.confining
        ).commands(),
        *app.chats.invitations.commands(),
    )
    app.checks.append(partial(check_typed_lines, app.chats.recovery))


def switch_on(app: App, front: Front) -> None:
    """Has `serve` serve a front, and adds what only chats with other people need."""
    app.services.append(lambda: app.gateways.of(front).serve())
    of_people = *app.chats.people.commands(), app.chats.invitations.invite_command(front)
    # So `,help` is the same whichever front came on first.
    app.commands.add(*(replace(command, listed_last=True) for command in of_people))
    offer_files(app)


def offer_files(app: App, only: Front | None = None) -> None:
    """Gives the model `send_file` in the chats of every front that takes files, or of one."""

    def assess(order: SendFile, run: Run) -> Risk | None:
        return workspace.file_risks(app).of_reading(order.path, run)

    def offered(origin: Origin) -> bool:
        return (front := files.recipient(origin)) is not None and only in (None, front)

    files, description = _files(app), "Send a file or image to this chat."
    tool = TypedTool("send_file", description, SendFile, files.send, assess)
    app.toolbox.add(tool.name, tool, offered)


def _files(app: App) -> ChatFiles:
    return ChatFiles(
        app.gateways,
        locate=lambda path, run: workspace.file_risks(app).pinned(path, run),
        read=lambda path, limit: workspace.files(app).read(path, limit=limit),
    )


def _attachments(app: App) -> Attachments:
    return Attachments(
        app.chats,
        workspace.files(app),
        workspace.documents(app),
        _received(app),
        is_picture=lambda data, name: kind_of(data, name) == "picture",
        transcribe=partial(models.transcribe, app),
    )


def _received(app: App) -> ReceivedFiles:
    async def read(data: bytes, order: ReadReceived) -> ToolReturned:
        wanted = Wanted(offset=order.offset)
        return await workspace.documents(app).read(data, order.name, order.page, wanted)

    return ReceivedFiles(app.store, app.chats.persons, partial(received_in, app.database), read)


def _chosen_model(memories: Memories, setup: Setup, origin: Origin) -> Setup:
    model = memories.state(origin.channel).model
    return setup.but(model=ModelChoice(name=model, effort=setup.model.effort)) if model else setup


def _usable_model(app: App, name: str) -> str:
    if app.provider is not None:
        return name
    at = models.endpoints(app.settings).resolve(ModelChoice(name=name))
    if at.lacks_key:
        raise UsageError(f"No API key is set for `{at.name}`. Set {at.key_setting} first.")
    return at.name
