"""Decides which older records a turn recalls unasked. A wrong one does more harm than none."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence

from tamago.domain.memory.ranking import Clue, slot_of
from tamago.domain.memory.words import telling

RELEVANT_SHARE = 0.5
LEAST_EVIDENCE = 4.0
UNHEARD = 0.2
"""How much a word that was never said before counts against every record."""

_WEAK = """
    actually agree ah ahead alright already always another anyway apologies apologize awesome away
    back bad best better bit bye came cancel carry cheers come confirm confirmed continue cool
    correct course definitely didnt dont else enough even ever everything exactly excellent finally
    fine finish first forget gave get give given go goes gone gonna good goodbye got great guess
    haha hang help hm hmm hold huh idea im instead keep kept kindly knew know last later leave left
    let like little lol look lot made make many maybe mean meant mind minute mistake moment morning
    much nah need never nevermind new next nice night nope nothing now oh one oops pardon perfect
    perhaps pls plz possible probably problem proceed put quite rather ready really redo repeat rest
    resume retry right second see seem sense sorry sound start still stop stuff sure take thats
    thing think thought thx time today took try tried understand understood use wait want way well
    went whatever wonderful work worry worries wow wrong yeah yep yet yup
    bitte danke entschuldigung ja mach nein nochmal weiter
    continua gracias perdon si sigue vale continuez desole merci oui
    да давай дальше извини нет продолжаи спасибо хорошо
"""
_WEAK_WORDS = frozenset(_WEAK.split())
"""Words that steer a conversation and name no subject. In a short history they are rare too."""

_ENDING = re.compile(r"(?:s|ed|d|ing)$")
_WEAK_PHRASES = re.compile(
    "[继繼][续續]|[对對]不起|抱歉|不好意思|好的|可以|再[试試]一?[次下]"
    "|続けて|すみません|ごめん(?:なさい)?|お願いします|もう一度"
)


def subjects(message: str) -> list[str]:
    """Gives the words of a message that are strong enough to recall a record by."""
    said = telling(message if message.isascii() else _WEAK_PHRASES.sub(" ", message))
    return [word for word in said if _WEAK_WORDS.isdisjoint((word, _ENDING.sub("", word)))]


def relevant(clues: Sequence[Clue], said: int) -> list[int]:
    """Gives the slots of records that hold the better part of a message's rare words, best first.

    The message has `said` words in all. The more of them have no clue, the more a record must hold.
    """
    evidence = defaultdict[int, float](float)
    whole = 0.0
    for clue in clues:
        # Squared, so that one rare word outweighs the common ones around it.
        weight = clue.weight**2 * (1 if clue.holders else UNHEARD)
        whole += weight
        for slot in {slot_of(utterance) for utterance in clue.holders}:
            evidence[slot] += weight
    share = min(RELEVANT_SHARE * math.sqrt(said / len(clues)), 0.9)
    needed = max(share * whole, LEAST_EVIDENCE)
    enough = ((held, slot) for slot, held in evidence.items() if held > needed)
    return [slot for _, slot in sorted(enough, reverse=True)]
