"""The workflows and stored events of the model loop."""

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
from tamago.domain.engine.events import Event, RunStarted
from tamago.domain.engine.workflows import Workflow, workflow

WORKFLOWS: tuple[Workflow[RunStarted], ...] = (
    workflow(sdk_calls.CallStarted, sdk_calls.call),
    workflow(sdk_calls.TapeCallStarted, sdk_calls.tape_call),
    workflow(sdk_calls.ChoiceStarted, sdk_calls.choose),
)

EVENTS: tuple[type[Event], ...] = (
    setup.ReadSetup,
    setup.SetupRead,
    model.AskModel,
    model.ModelAnswered,
    model.ModelFailed,
    spending.SearchBilled,
    spending.EvaluationBilled,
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
)
