"""Helpers for testing with Tamago: fakes at the ports, scenarios, and replay of recordings."""

from tamago.testing.fakes import FakeClock, FakeShell, ScriptedModel, calls, says
from tamago.testing.recorded import Replayed, replay_file, replay_file_now
from tamago.testing.reruns import Rerun, rerun_file, rerun_file_now
from tamago.testing.scenario import Scenario

__all__ = [
    "FakeClock",
    "FakeShell",
    "Replayed",
    "Rerun",
    "Scenario",
    "ScriptedModel",
    "calls",
    "replay_file",
    "replay_file_now",
    "rerun_file",
    "rerun_file_now",
    "says",
]
