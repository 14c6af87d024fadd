"""What a chat remembers: records, lasting facts, and the rules of search and undo."""

from tamago.domain.memory.records import TurnRemembered

__all__ = ["TurnRemembered"]
