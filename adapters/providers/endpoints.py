"""Where a model is asked, and which key may go there."""

import ipaddress
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple
from urllib.parse import urlsplit

from tamago.adapters.providers.presets import KEY_ISSUERS, PRESETS, split_model
from tamago.domain.errors import UsageError
from tamago.domain.messages import ModelChoice

GENERAL_KEY, GENERAL_BASE = "TAMAGO_LLM_API_KEY", "TAMAGO_LLM_API_BASE"
WORKSPACE_VARIABLE = "ANTHROPIC_WORKSPACE_ID"
PROJECT_BASE = "base_url in tama.toml"


class Setting(NamedTuple):
    """False while it has no value, so that `a or b` is the first that is set, or else `b`."""

    name: str
    value: str = ""

    def __bool__(self) -> bool:
        return bool(self.value)


@dataclass(frozen=True)
class Endpoint:
    """Where a model is asked. Each `_setting` names where a value came from, or should be put."""

    provider: str
    model: str
    model_setting: str
    base: str = field(repr=False)
    base_setting: str
    key: str = field(repr=False)
    key_setting: str

    @property
    def name(self) -> str:
        return f"{self.provider}:{self.model}"

    @property
    def address(self) -> str:
        """The base, less any password or query, fit to show."""
        url = urlsplit(self.base)
        return f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}"

    @property
    def custom(self) -> bool:
        return urlsplit(self.base).netloc != urlsplit(PRESETS[self.provider].base).netloc

    @property
    def lacks_key(self) -> bool:
        return not (self.key or self.custom or self.provider == "ollama")

    @cached_property
    def local(self) -> bool:
        """Whether the model runs locally. Other providers at a private address are proxies."""
        host = urlsplit(self.base).hostname or ""
        if self.provider == "ollama":
            return host != "ollama.com" and not self.model.endswith("cloud")
        return self.provider == "openai" and _private(host)


@dataclass(frozen=True)
class Endpoints:
    """Finds endpoints. `model`, `base` and `key` are the TAMAGO_LLM_ settings, or the SDK's."""

    environment: Mapping[str, str] = field(repr=False)
    model: str
    fallbacks: tuple[str, ...] = ()
    base: str = field(default="", repr=False)
    key: str = field(default="", repr=False)

    def resolve(self, choice: ModelChoice) -> Endpoint:
        """Gives a model's endpoint. Raises UsageError for a bad name, URL or key."""
        provider, model = split_model(choice.name)
        base = self._named_base(choice, provider)
        key = self._key_for(base, choice, provider)
        base = base or self._usual_base(provider, key)
        return Endpoint(
            provider=provider,
            model=model,
            model_setting=self._model_setting(choice),
            base=checked_base(base),
            base_setting=base.name,
            key=_checked_key(key),
            key_setting=key.name,
        )

    def _named_base(self, choice: ModelChoice, provider: str) -> Setting:
        """Gives the base that a setting names, or an empty one for the provider's usual place."""
        # Without a key the general base is the main model's own server, so a fallback that has
        # another provider's key passes it by.
        passes_by = (
            not (self.key or choice.role)
            and provider != self.main_provider
            and self._get(PRESETS[provider].key_variable)
        )
        return (
            self._of_role(choice, "BASE_URL")
            or self._get(_base_variable(provider))
            or Setting(PROJECT_BASE, choice.base_url)
            or Setting(GENERAL_BASE, "" if passes_by else self.base)
        )

    def _key_for(self, base: Setting, choice: ModelChoice, provider: str) -> Setting:
        """Gives the key that may go to `base`. If there is none, it names the variable to set."""
        own = self._of_role(choice, "API_KEY")
        usual, general = self._get(PRESETS[provider].key_variable), Setting(GENERAL_KEY, self.key)
        in_project = base.name == PROJECT_BASE
        if own or (in_project and not choice.trusted):
            return own
        if base and base.value.rstrip("/") == self.base.rstrip("/"):
            return general or usual or general
        if self.base and not in_project:
            return usual  # The general key stays with the general base.
        if provider != self.main_provider:
            issuers = {name for start, name in KEY_ISSUERS.items() if self.key.startswith(start)}
            foreign = not base and issuers - {provider}
            return usual if foreign else usual or general or usual
        given_to_sdk = general and general != self._get(GENERAL_KEY)
        return general if given_to_sdk else usual or general

    def _usual_base(self, provider: str, key: Setting) -> Setting:
        """Gives the provider's usual base. OPENAI_BASE_URL and its like get only their own key."""
        preset = PRESETS[provider]
        ambient = self._get(preset.base_variable)
        if ambient and (not key or key.name == preset.key_variable):
            return ambient
        return Setting(_base_variable(provider), preset.base)

    def _model_setting(self, choice: ModelChoice) -> str:
        if choice.name == self.model:
            return "TAMAGO_LLM_MODEL"
        if choice.role:
            return f"{role_variable(choice.role)} or the model in the project's files"
        return "TAMAGO_LLM_FALLBACK" if choice.name in self.fallbacks else "this chat's ,model"

    @property
    def main_provider(self) -> str:
        return self.model.partition(":")[0].strip().lower()

    def _of_role(self, choice: ModelChoice, suffix: str) -> Setting:
        if not choice.role:
            return Setting(f"TAMA_MODEL_<ROLE>_{suffix}")
        return self._get(f"{role_variable(choice.role)}_{suffix}")

    def _get(self, name: str) -> Setting:
        return Setting(name, self.environment.get(name, "").strip())


def role_key(role: str) -> str:
    return re.sub(r"[^a-z0-9]", "_", role.lower())


def role_variable(role: str) -> str:
    return f"TAMA_MODEL_{role_key(role).upper()}"


def _base_variable(provider: str) -> str:
    return f"TAMA_PROVIDER_{provider.upper()}_BASE_URL"


def checked_base(base: Setting) -> str:
    try:
        url = urlsplit(base.value)
        plain = base.value.isprintable() and " " not in base.value
        if plain and url.scheme in ("http", "https") and url.hostname and url.port != 0:
            return base.value.rstrip("/")
    except ValueError:
        pass
    raise UsageError(f"{base.name} must be a URL, such as http://localhost:8080/v1.")


def _checked_key(key: Setting) -> str:
    if not (key.value.isascii() and key.value.isprintable()):
        raise UsageError(f"{key.name} holds a character that no key has. Copy the key again.")
    return key.value


def _private(host: str) -> bool:
    try:
        return not ipaddress.ip_address(host).is_global
    except ValueError:
        return "." not in host or host.endswith((".local", ".lan", ".internal", ".home.arpa"))
