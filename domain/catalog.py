"""Every workflow and every stored event. What has no row here cannot be recorded or read back."""

from collections.abc import Callable, Mapping

from tamago.domain import tools
from tamago.domain.agent import (
    files,
    model,
    options,
    outages,
    questions,
    sdk_calls,
    setup,
    spending,
    stubs,
    transcripts,
)
from tamago.domain.background import delegation
from tamago.domain.background import events as background
from tamago.domain.chat import (
    commands,
    conversations,
    loop,
    message_turn,
    persons,
    received,
    summarizing,
    turn,
)
from tamago.domain.chat import events as chat_events
from tamago.domain.chat.old_topics import OLD_TOPICS
from tamago.domain.engine import events
from tamago.domain.engine.workflows import Workflow, workflow
from tamago.domain.guards.events import OutsideWrote
from tamago.domain.history import holds, undo_events
from tamago.domain.history.evaluations import TurnEvaluated
from tamago.domain.learning import LibraryChanged
from tamago.domain.memory import facts, records
from tamago.domain.patterns import debugging, project, shared_memory, task
from tamago.domain.patterns import events as pattern_events
from tamago.domain.schedules import jobs

_WORKFLOWS: tuple[Workflow[events.RunStarted], ...] = (
    workflow(sdk_calls.CallStarted, sdk_calls.call),
    workflow(sdk_calls.TapeCallStarted, sdk_calls.tape_call),
    workflow(sdk_calls.ChoiceStarted, sdk_calls.choose),
    workflow(turn.TurnStarted, turn.turn),
    workflow(message_turn.MessageTurnStarted, message_turn.message_turn),
    workflow(summarizing.SummaryStarted, summarizing.summarize),
    workflow(delegation.DelegatedTaskStarted, delegation.delegated_task),
    workflow(jobs.ScheduledJobStarted, jobs.job),
    workflow(pattern_events.TaskStarted, task.task),
)
WORKFLOWS = {row.started: row for row in _WORKFLOWS}

EVENTS: tuple[type[events.Event], ...] = (
    *WORKFLOWS,
    events.RunResumed,
    events.RunForked,
    events.RunEnded,
    events.StepInterrupted,
    events.Forgotten,
    events.RunForgotten,
    events.Lost,
    events.RunLost,
    setup.ReadSetup,
    setup.SetupRead,
    model.AskModel,
    model.ModelAnswered,
    model.ModelFailed,
    model.ReplyCutShort,
    spending.SearchBilled,
    spending.EvaluationBilled,
    spending.EmbeddingBilled,
    options.CheckOutput,
    options.OutputChecked,
    model.Pause,
    model.PauseEnded,
    outages.WaitOutOutage,
    outages.OutageWaited,
    outages.OutageAnnounced,
    tools.CallTool,
    tools.ToolReturned,
    tools.AssessRisk,
    tools.RiskAssessed,
    tools.PermissionGranted,
    tools.GrantRevoked,
    stubs.ContextCleared,
    stubs.ResultKept,
    transcripts.TranscriptKept,
    files.FileChanged,
    questions.AskPerson,
    questions.PersonAnswered,
    questions.InboxChecked,
    background.BackgroundJobStarted,
    background.BackgroundJobEnded,
    loop.Remarked,
    loop.LoopEnded,
    summarizing.SummaryMade,
    commands.RunCommand,
    commands.CommandAnswered,
    message_turn.InputsGrouped,
    message_turn.ReadQuote,
    message_turn.QuoteRead,
    message_turn.OpenAttachment,
    message_turn.AttachmentOpened,
    message_turn.PictureSaveBegun,
    chat_events.MessageReceived,
    chat_events.AnswerGiven,
    chat_events.UpdateIgnored,
    chat_events.GroupMessageHeard,
    chat_events.MessagesTaken,
    chat_events.MessagesDropped,
    chat_events.RoleChanged,
    persons.UsersLinked,
    persons.UserUnlinked,
    persons.CodeIssued,
    persons.CodeUsed,
    received.FileReceived,
    conversations.ConversationNamed,
    conversations.ConversationArchived,
    conversations.FileStored,
    conversations.FileSent,
    chat_events.ChatMoved,
    chat_events.RoomClaimed,
    chat_events.RoomShared,
    chat_events.SendBegun,
    chat_events.SendRefused,
    chat_events.MessageSent,
    chat_events.SendAbandoned,
    holds.WorkHeld,
    holds.HoldLifted,
    records.Recall,
    records.Recalled,
    records.TurnRemembered,
    records.ConversationStarted,
    records.CacheExpired,
    records.ModelChosen,
    records.RecordImported,
    records.TurnUndone,
    records.Branched,
    records.MemoriesQuoted,
    facts.FactKept,
    facts.FactDropped,
    jobs.ScheduleCreated,
    jobs.ScheduleMoved,
    jobs.SchedulePaused,
    jobs.MessagePassedOn,
    project.ReadProject,
    project.ProjectRead,
    pattern_events.AgentStarted,
    pattern_events.AgentFinished,
    pattern_events.StateChanged,
    pattern_events.ProjectTrusted,
    shared_memory.ShareMemory,
    shared_memory.MemoryShared,
    debugging.InspectCall,
    debugging.CallInspected,
    debugging.ReviewAgent,
    debugging.AgentReviewed,
    undo_events.WorkspaceChanged,
    undo_events.TurnSetAside,
    records.TurnRedone,
    facts.FactRestored,
    jobs.ScheduleRestored,
    LibraryChanged,
    OutsideWrote,
    TurnEvaluated,
)

Upcaster = Callable[[dict[str, object]], dict[str, object]]

UPCASTERS: Mapping[str, Upcaster] = {old: new[1] for old, new in OLD_TOPICS.items()}
"""By old topic: turns the fields of `name/N` into those of `name/N+1`."""

RENAMED: Mapping[str, str] = {old: new[0] for old, new in OLD_TOPICS.items()}
"""By old topic: the topic that its upcaster leads to, where that is not `name/N+1`."""
