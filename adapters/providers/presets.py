"""The providers that a model's name can start with."""

import re
from dataclasses import dataclass
from datetime import timedelta
from functools import lru_cache
from typing import Literal

from tamago.adapters.providers.ordering import ALTERNATION, SHORT_IDS, TEXT_RESULTS
from tamago.adapters.providers.schemas import PLAIN_SCHEMAS
from tamago.domain.errors import UsageError
from tamago.domain.memory.records import BUSY_GAP
from tamago.domain.text import brief

Wire = Literal["responses", "chat", "messages"]

CLAUDE_MARKS, OPENAI_MARKS = "cache_control", "prompt_cache_breakpoint"
"""The model caches only up to marks of this name."""

EFFORT_OBJECT, THINKING_SWITCH, LOW_EFFORTS = "effort_object", "thinking_switch", "low_efforts"
"""How a provider's form of reasoning effort differs from OpenAI's in Chat Completions."""


@dataclass(frozen=True)
class Preset:
    """One provider. `wants` names what it demands of a request, for any of its models."""

    base: str
    key_variable: str
    wire: Wire = "chat"
    base_variable: str = ""
    wants: frozenset[str] = frozenset()


PRESETS = {
    "openai": Preset("https://api.openai.com/v1", "OPENAI_API_KEY", "responses", "OPENAI_BASE_URL"),
    "anthropic": Preset(
        "https://api.anthropic.com", "ANTHROPIC_API_KEY", "messages", "ANTHROPIC_BASE_URL"
    ),
    "google": Preset(
        "https://generativelanguage.googleapis.com/v1beta/openai",
        "GEMINI_API_KEY",
        wants=frozenset({"thought_signature", LOW_EFFORTS}),
    ),
    "deepseek": Preset(
        "https://api.deepseek.com",
        "DEEPSEEK_API_KEY",
        wants=frozenset({"reasoning_content", THINKING_SWITCH}),
    ),
    "openrouter": Preset(
        "https://openrouter.ai/api/v1", "OPENROUTER_API_KEY", wants=frozenset({EFFORT_OBJECT})
    ),
    "ollama": Preset("http://localhost:11434/v1", "OLLAMA_API_KEY", wants=frozenset({LOW_EFFORTS})),
}

KEY_ISSUERS = {
    "sk-proj-": "openai",
    "sk-svcacct-": "openai",
    "sk-ant-": "anthropic",
    "sk-or-": "openrouter",
    "AIza": "google",
}
"""How the keys begin that show whose they are."""

LONGEST_NAME = 300

_MARKED_GPT = r"(^|[:/])gpt-(5\.[6-9]|[6-9])"


def split_model(name: str) -> tuple[str, str]:
    """Gives the provider and its own name for the model, which may hold more colons."""
    provider, _, model = (part.strip() for part in name.partition(":"))
    if not re.fullmatch(r"[^\s`]+", model) or not model.isprintable() or len(name) > LONGEST_NAME:
        fault = f"{brief(name)!r} is not provider:model, as in openai:gpt-6.2-sol"
    elif provider.lower() not in PRESETS:
        fault = f"There is no provider named {provider!r}"
    else:
        return provider.lower(), model
    if slashed := re.fullmatch(rf"({'|'.join(PRESETS)})/(\S+)", name.strip(), re.IGNORECASE):
        raise UsageError(f"Put a colon after the provider: {slashed[1]}:{brief(slashed[2])}.")
    raise UsageError(f"{fault}. The providers are {', '.join(PRESETS)}.")


@lru_cache(maxsize=64)
def known_wants(provider: str, model: str) -> frozenset[str]:
    """What a model is known to demand. One of no known family may run on a strict template."""
    wants, name = PRESETS[provider].wants, model.lower()
    if not re.search(r"(^|/)(gpt-\d|o\d)|claude|gemini|^deepseek-(chat|reasoner|v\d)", name):
        wants |= {ALTERNATION} if provider == "anthropic" else {ALTERNATION, TEXT_RESULTS}
    if re.search(r"(mis|mix|minis|magis|codes|devs|pix|vox)tral", name):
        wants |= {SHORT_IDS}
    if provider == "google" or "gemini" in name:
        wants |= {PLAIN_SCHEMAS}
    if provider == "openrouter" and "claude" in name:
        wants |= {CLAUDE_MARKS}
    if provider in ("openai", "openrouter") and re.search(_MARKED_GPT, name):
        wants |= {OPENAI_MARKS}
    return wants


def cache_lifetime(name: str) -> timedelta:
    """Gives the time for which the provider of a `provider:model` caches an unused prefix."""
    if "claude" in name.lower():
        return timedelta(minutes=5)
    return timedelta(minutes=30) if re.search(_MARKED_GPT, name.lower()) else BUSY_GAP


def reasons(model: str) -> bool:
    """Tells whether it is one of OpenAI's reasoning models, which take no temperature."""
    return bool(re.match(r"(openai/)?(o\d|gpt-[5-9])", model))
