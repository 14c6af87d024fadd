"""Finding out what came of an action that was under way when Tamago died."""

from tamago.domain.engine.events import Effect, Event


class CollectResult(Effect[Event]):
    """Asks for the result of `action` without doing it again.

    A resumed run makes this request itself, and records the answer as the action's own result.
    The request is never stored.
    """

    step = "collect"
    mode = "read"
    action: Event
