"""The words that a text is indexed by, and those that a query asks for."""

import re
import unicodedata
from itertools import pairwise

LONGEST_QUERY = 2000
"""Characters. The rest of a longer query is ignored."""
LONGEST_KEYWORD = 4

Term = tuple[str, ...]
"""The forms of one word that a stemmer would not relate, such as `buy` and `bought`."""

_KANA, _HAN = "\u3041-\u30ff", "\u3005\u3400-\u9fff\U00020000-\U0003ffff"
# Thai, Lao, Burmese and Khmer leave out spaces too, and Korean joins particles to its words.
_UNSPACED = re.compile(f"[{_KANA}{_HAN}\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\uac00-\ud7a3]+")
_IDEOGRAPH = re.compile(f"[{_HAN}\uac00-\ud7a3]")
_FOREIGN = re.compile(r"[^\w\s\x00-\x7f]")
_ACCENTS = re.compile("[\u0300-\u036f\ufe00-\ufe0f]")
_WORD = re.compile(r"[^\x00-/:-@\[-`{-\x7f\s]+")
_PUNCTUATION = {code: " " for code in range(128) if not chr(code).isalnum()}
_PARTICLES = re.compile("[\u3041-\u309f]|[是在有和这這那个個不也都就过過说說事私何前]+")
# Chinese and Japanese for "what did I tell you about", pronouns, particles and endings. Left in a
# query, they would pair with their neighbours and crowd out what it is about.
_GRAMMAR = (
    "告[诉訴][过過]?|[还還]?[记記]得|[说說讲講提聊]到?[过過]|提到|[关關][于於]|[之以]前|有[没沒]有|事情"
    "|[什怎][么麼]|哪[里裡儿]?|[谢謝]{2}|你好|[的了我你您他她它们們跟吗嗎呢吧谁誰请請]"
    "|について|に関して|ください|ありがとう|こんにちは|あなた|こと|どこ|いつ|どう|この|その|さっき"
    f"|[てで]?い?ま(?:す|した)[かね]?|で(?:す|した)[かね]?|った?っけ|って|(?<![{_HAN}])[話言伝覚教](?=[しいっえ])."
    f"|(?<=[{_HAN}\u30a1-\u30ff])[\u3041-\u309f]"
)

_STOP_WORDS = frozenset(
    _WORD.findall("""
    a about above after again all also am an and any are as at be because been before being between
    both but by can could d did didn do does doesn doing don done during each for from had has have
    having he hello her here hers herself hey hi him himself his how i if in into is isn it its
    itself just ll m me might more most must my myself no nor not of off ok okay on once only or
    other our ours out over own please re s same shall she should so some such t than thank thanks
    that the their theirs them themselves then there these they this those through to too under
    until up us ve very was wasn we were what when where which while who whom whose why will with
    would yes you your yours
    """)
)
_FRAMING = frozenset(
    _WORD.findall("""
    anything earlier mention mentioned recall regarding remember remind said say something tell told
    """)
)
"""Words that only frame a question."""
_UNINDEXED = _STOP_WORDS - {"am", "can", "don", "it", "no", "not", "us", "who", "will"}
"""The rest may be names, or all that a query has."""
_UNTELLING = _STOP_WORDS | _FRAMING

_IRREGULAR = """
    become/became begin/began/begun break/broke/broken bring/brought build/built buy/bought
    catch/caught choose/chose/chosen come/came draw/drew/drawn drink/drank/drunk drive/drove/driven
    eat/ate/eaten fall/fell/fallen feed/fed feel/felt fight/fought find/found fly/flew/flown
    forget/forgot/forgotten get/got/gotten give/gave/given go/goes/went/gone grow/grew/grown
    hear/heard hide/hid/hidden hold/held keep/kept know/knew/known lead/led leave/left lend/lent
    lose/lost make/made mean/meant meet/met pay/paid ride/rode/ridden run/ran see/saw/seen
    sell/sold send/sent shoot/shot sing/sang/sung sit/sat sleep/slept speak/spoke/spoken spend/spent
    stand/stood steal/stole/stolen swim/swam take/took/taken teach/taught think/thought
    throw/threw/thrown wake/woke wear/wore/worn win/won write/wrote/written child/children
    foot/feet man/men mouse/mice person/people tooth/teeth wife/wives woman/women
"""
_FORMS = {form: tuple(word.split("/")) for word in _IRREGULAR.split() for form in word.split("/")}


def folded(text: str) -> str:
    """Gives the text without case and accents."""
    plain = _ACCENTS.sub("", unicodedata.normalize("NFKD", text).casefold())
    return unicodedata.normalize("NFC", plain)


def indexable(text: str) -> str:
    """Gives the text with only ASCII between its words, which is all that the index splits at."""
    if text.isascii():
        return text
    spaced = _FOREIGN.sub(_set_apart, folded(text))
    return " ".join(_UNSPACED.sub(_in_pairs, spaced).split())


def keywords(text: str) -> str:
    """Gives each word of a text once, without the stop words, which keeps its index small."""
    said = set(indexable(text).lower().translate(_PUNCTUATION).split())
    return " ".join(said - _UNINDEXED)


def words(query: str) -> list[str]:
    return list(dict.fromkeys(_WORD.findall(indexable(query[:LONGEST_QUERY]).lower())))


def telling(query: str) -> list[str]:
    """Gives the words that say what a query is about, longest first, since long words are rarer."""
    said = words(query if query.isascii() else re.sub(_GRAMMAR, " ", query[:LONGEST_QUERY]))
    kept = (word for word in said if word not in _UNTELLING and not _PARTICLES.fullmatch(word))
    return sorted(kept, key=len, reverse=True)


def sought(query: str) -> list[str]:
    """Gives the words that a search looks for.

    A keyword counts whole even if it holds a pronoun, as 吉他 does.
    """
    short = (each for each in query[:LONGEST_QUERY].split() if len(each) <= LONGEST_KEYWORD)
    return words(" ".join(filter(_UNSPACED.fullmatch, short))) + telling(query) or words(query)


def terms(asked: list[str]) -> list[Term]:
    return list(dict.fromkeys(_FORMS.get(word, (word,)) for word in asked))


def _set_apart(match: re.Match[str]) -> str:
    """Separates a character as the index needs.

    A vowel sign belongs to its word, an emoji is a word, and the rest is punctuation.
    """
    category = unicodedata.category(match[0])
    return match[0] if category[0] == "M" else f" {match[0]} " if category == "So" else " "


def _in_pairs(match: re.Match[str]) -> str:
    run = match[0]
    pairs = [first + second for first, second in pairwise(run)]
    return f" {' '.join(pairs + _IDEOGRAPH.findall(run)) or run} "
