"""Presses the button that a person chose in the record, so that today's code reads the press."""

from itertools import chain, count

from tamago.application.chat.questions import LABELS
from tamago.world.world import World

NOBODY = 0
"""The user id of a rerun's own owner, which no person has."""

FIRST_UPDATE = 1 << 53
"""Presses are numbered from here, so that they never meet the updates of a recording."""


class Presses:
    def __init__(self, world: World) -> None:
        self._world, self._numbers = world, count(FIRST_UPDATE)

    def press(self, run: str, choice: str) -> bool:
        """Presses on the run's latest question. False if the chat shows no such button yet."""
        telegram = self._world.telegram
        for message in reversed(telegram.messages.values()):
            for button in chain(*message.fields.get("reply_markup", {}).get("inline_keyboard", ())):
                data = button["callback_data"]
                if data.startswith(run) and button["text"] == LABELS.get(choice, choice):
                    on = {"chat": {"id": message.chat}, "message_id": message.id}
                    query = {"id": "1", "from": {"id": NOBODY}, "message": on, "data": data}
                    telegram.push({"update_id": next(self._numbers), "callback_query": query})
                    return True
        return False
