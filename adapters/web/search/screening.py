"""Tells search results from ads, and from the puzzles that engines set for robots."""

import re
from collections.abc import Iterable, Sequence
from urllib.parse import urlsplit

from tamago.adapters.web.readable import link_target, markdown, parsed
from tamago.application.tools.web_search import Hit
from tamago.domain.errors import Failed

_AD_LINK = re.compile(
    r"https?://(?:[\w-]+\.)*(?:"
    r"duckduckgo\.com/y\.js|bing\.com/acli?c?k|google\.[a-z.]+/(?:aclk|pagead/)|brave\.com/a/"
    r"|(?:googleadservices\.com|doubleclick\.net|syndicatedsearch\.goog|yabs\.yandex\.\w+)/)",
    re.I,
)
_AD_BOXES = ".result--ad, .result-sponsored, .b_ad, #tads"
_PUZZLES = (
    "#challenge-form, #captcha-form, #anubis_challenge, [class*=anomaly-modal],"
    " form[action*='anomaly.js'], .g-recaptcha, .h-captcha, .cf-turnstile"
)
_PUZZLE_MAKER = re.compile(
    r"(?:^|\.)(?:(?:cloudflare|hcaptcha|(?:support|policies)\.google)\.com|ddos-guard\.net)$"
)
"""A puzzle's page links to whoever made it, and that link is no result."""
_PUZZLE_WORDS = re.compile(
    r"captcha|\b(?:ro)?bots?\b|unusual traffic|\bhuman\b|just a moment|checking your browser", re.I
)


def organic(hits: Iterable[Hit]) -> tuple[Hit, ...]:
    """Gives the hits that lead to a web page and are no ads, each address once."""
    kept: dict[str, Hit] = {}
    for hit in hits:
        url = link_target("https:", hit.url)
        if re.match(r"https?://[^/\s]", url) and not _AD_LINK.match(url):
            kept.setdefault(url, Hit(url, hit.title, hit.snippet))
    return tuple(kept.values())


def stray_from_puzzle(hits: Sequence[Hit], query: str) -> bool:
    """Says whether the hits are only a link or two that were scraped off a puzzle's page."""
    speak_of_robots = all(_PUZZLE_WORDS.search(hit.title) for hit in hits)
    return len(hits) <= 2 and speak_of_robots and not _PUZZLE_WORDS.search(query)


def results_page(html: str, url: str, query: str) -> str:
    """Gives a page of results as text, without its ads. Raises Failed if it is a puzzle."""
    page = parsed(html)
    targets = [(link, link_target(url, str(link["href"]))) for link in page("a", href=True)]
    hosts = {urlsplit(to).netloc for _, to in targets} - {"", urlsplit(url).netloc}
    leads_out = any(not _PUZZLE_MAKER.search(host) for host in hosts)
    # A real page may speak of robots too, but then it is long, has results, or quotes the query.
    words = " ".join(page.get_text(" ").split()).replace(query, "")
    if page.select_one(_PUZZLES) or (
        not leads_out and len(words) < 600 and _PUZZLE_WORDS.search(words)
    ):
        raise Failed("It answered with a challenge for robots, and no results.")
    ads = [link for link, target in targets if _AD_LINK.match(target)]
    boxes = [link.css.closest(".result, li, tr") or link for link in ads]
    for box in [*boxes, *page.select(_AD_BOXES)]:
        box.extract()
    return markdown(page, url)
