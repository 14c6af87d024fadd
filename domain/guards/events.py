"""What the guards record beside a run's steps."""

from tamago.domain.engine.events import Event


class OutsideWrote(Event):
    """An action that outside text could steer or supply ran between these times.

    A file that last changed then counts as outside text. They are the host's nanoseconds.
    """

    topic = "outside.wrote/1"
    kept = True
    first: int
    last: int
