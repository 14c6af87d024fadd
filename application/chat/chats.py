"""What all fronts share: the stored inbox and outbox, people, questions and recovery."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

from tamago.application.chat.commands import Commands
from tamago.application.chat.front import Front
from tamago.application.chat.invitations import Invitations
from tamago.application.chat.people import People
from tamago.application.chat.persons import Persons
from tamago.application.chat.questions import Questions
from tamago.application.chat.recovery import Recovery
from tamago.application.chat.views import InboxView, OutboxView
from tamago.application.edges import Edges
from tamago.application.engine.audience import Audience
from tamago.application.engine.run import Run
from tamago.application.engine.runner import Runner, Running
from tamago.application.engine.store import Store
from tamago.application.readiness import Readiness
from tamago.domain.chat.events import MessagesTaken
from tamago.domain.chat.incoming import Incoming
from tamago.domain.chat.message_turn import MessageTurnStarted
from tamago.domain.chat.turn import TurnStarted
from tamago.domain.engine.events import RunStarted
from tamago.domain.redaction import Redactor


@dataclass(eq=False, repr=False)
class Chats:
    """The parts of the chat core that every front shares.

    A front in `fronts` owns its channels even if this process does not serve it. `here` gives a
    run's start this process's workspace and approval mode.
    """

    store: Store
    runner: Runner
    redactor: Redactor
    inbox: InboxView
    outbox: OutboxView
    people: People
    persons: Persons
    invitations: Invitations
    questions: Questions
    recovery: Recovery
    fronts: dict[str, Front]
    here: Callable[[RunStarted], RunStarted]
    edges: Edges
    commands: Commands = field(default_factory=Commands)
    readiness: Readiness = field(default_factory=Readiness)

    def front_of(self, channel: str) -> Front | None:
        return next((front for front in self.fronts.values() if front.serves(channel)), None)

    def in_group(self, channel: str) -> bool:
        return (front := self.front_of(channel)) is not None and front.is_group(channel)

    def start_turn(
        self,
        front: Front | None,
        channel: str,
        messages: Sequence[Incoming],
        audience: Audience,
        *,
        deliver: bool = False,
    ) -> Running:
        """Starts the run that answers these messages. With no front, its audience shows it."""
        first, attended = messages[0], front is None or front.limits.attended
        started: RunStarted = TurnStarted(input=first.text, guest=first.role == "guest")
        if not attended or first.attachments or first.passages:
            started = MessageTurnStarted.of(front.name if front else "chat", messages)
            started = started.but(deliver=deliver or not attended)
        started = started.but(
            patient=deliver or (front is not None and front.waits_out_outages),
            overtakes=self.commands.at_once(first.command),
        )
        if first.workspace:
            started = started.but(workspace=first.workspace, approval=first.approval)
        else:
            started = self.here(started)
        running = self.runner.start(started, channel, audience)
        self.hand_over(messages, running.run)
        return running

    def hand_over(self, messages: Sequence[Incoming], run: Run) -> tuple[str, ...]:
        """Takes messages out of the inbox in the run's next commit, and gives their keys."""
        if keys := tuple(message.key for message in messages if message.key):
            run.record(MessagesTaken(sources=keys))
        return keys

    def runs_in(self, channel: str) -> list[Running]:
        """This process's runs in a channel. A background task is a job, and is left out."""
        here = (each for each in self.runner.running.values() if each.run.channel == channel)
        return [each for each in here if not each.run.started.in_background]

    def stop(self, channel: str, *, guest: bool = False, spare: Collection[str] = ()) -> bool:
        """Stops this process's runs in a channel, if any. A guest stops only guests' runs."""
        runs = [each.run for each in self.runs_in(channel) if each.run.id not in spare]
        runs = [run for run in runs if run.started.guest or not guest]
        for run in runs:
            run.stop()
        return bool(runs)
