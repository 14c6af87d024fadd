"""Helpers for testing with Tamago: fakes at the ports, and scenarios over event streams."""

from tamago.testing.fakes import FakeClock, FakeShell, ScriptedModel, calls, says
from tamago.testing.scenario import Scenario

__all__ = ["FakeClock", "FakeShell", "Scenario", "ScriptedModel", "calls", "says"]
