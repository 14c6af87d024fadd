"""Where a model is asked, and which key may go there."""

import ipaddress
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import urlsplit

from tamago.adapters.providers.presets import PRESETS, split_model
from tamago.domain.errors import UsageError
from tamago.domain.messages import ModelChoice

GENERAL_KEY, GENERAL_BASE = "TAMAGO_LLM_API_KEY", "TAMAGO_LLM_API_BASE"
PROJECT_BASE = "base_url in tama.toml"


class Setting(NamedTuple):
    name: str
    value: str = ""

    def __bool__(self) -> bool:
        return bool(self.value)


@dataclass(frozen=True)
class Endpoint:
    """Each `_setting` names where a value came from, or where to put it if it is missing."""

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

    @property
    def local(self) -> bool:
        """Any other provider at a private address is a proxy, to a service that charges."""
        host = urlsplit(self.base).hostname or ""
        if self.provider == "ollama":
            return host != "ollama.com" and not self.model.endswith("cloud")
        return self.provider == "openai" and _private(host)


@dataclass(frozen=True)
class Endpoints:
    """`model`, `base` and `key` are the TAMAGO_LLM_ settings, or the SDK's arguments."""

    environment: Mapping[str, str] = field(repr=False)
    model: str
    fallbacks: tuple[str, ...] = ()
    base: str = field(default="", repr=False)
    key: str = field(default="", repr=False)

    def resolve(self, choice: ModelChoice) -> Endpoint:
        """Raises UsageError for a name, URL or key that cannot be right."""
        provider, model = split_model(choice.name)
        role = f"TAMA_MODEL_{re.sub(r'[^A-Z0-9]', '_', choice.role.upper())}" if choice.role else ""
        foreign = provider != self.model.partition(":")[0].strip().lower()
        own_key, usual_key = self._get(f"{role}_API_KEY"), self._get(PRESETS[provider].key_variable)
        # A keyless base is the main model's own server, which has no claim to a fallback's key.
        elsewhere = foreign and not role and usual_key and not self.key
        base = (
            self._get(f"{role}_BASE_URL" if role else "")
            or self._get(f"TAMA_PROVIDER_{provider.upper()}_BASE_URL")
            or Setting(PROJECT_BASE, choice.base_url)
            or Setting(GENERAL_BASE, "" if elsewhere else self.base)
        )
        if (role and own_key) or (base.name == PROJECT_BASE and not choice.trusted):
            key = own_key if role else Setting("TAMA_MODEL_<ROLE>_API_KEY")
        else:
            key = self._shared_key(base, usual_key, foreign=foreign)
        if not base and (key.name == usual_key.name or not key):
            base = self._get(PRESETS[provider].base_variable)
        base = base or Setting(f"TAMA_PROVIDER_{provider.upper()}_BASE_URL", PRESETS[provider].base)
        return Endpoint(
            provider=provider,
            model=model,
            model_setting=self._model_setting(choice, role),
            base=checked_base(base),
            base_setting=base.name,
            key=_checked_key(key),
            key_setting=key.name,
        )

    def _shared_key(self, base: Setting, usual: Setting, *, foreign: bool) -> Setting:
        general = Setting(GENERAL_KEY, self.key)
        if base and base.value.rstrip("/") == self.base.rstrip("/"):
            return general or usual or general
        if self.base and base.name != PROJECT_BASE:
            return usual
        if general and not foreign and self.key != self._get(GENERAL_KEY).value:
            return general  # An argument of the SDK beats whatever the environment holds.
        return usual or general or (usual if foreign else general)

    def _model_setting(self, choice: ModelChoice, role: str) -> str:
        if choice.name == self.model:
            return "TAMAGO_LLM_MODEL"
        if role:
            return f"{role} or the model in the project's files"
        return "TAMAGO_LLM_FALLBACK" if choice.name in self.fallbacks else "this chat's ,model"

    def _get(self, name: str) -> Setting:
        return Setting(name, self.environment.get(name, "").strip())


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
