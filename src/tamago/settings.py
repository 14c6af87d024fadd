"""Settings, from `TAMAGO_*` variables and then the file that `tamago setup` writes.

No `.env` in the current folder is read, since tools can write there.
"""

import os
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar, cast
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, Field, PrivateAttr, SecretStr, ValidationError
from pydantic_settings import BaseSettings, InitSettingsSource, NoDecode, SettingsConfigDict

from tamago.adapters.saved_settings import NAME, PREFIX, read_saved
from tamago.adapters.secret_names import is_secret, secrets_within
from tamago.domain.errors import UsageError

_READ_ELSEWHERE = {"command_id", "git", "packages"}
"""The variables that mark a command's processes, or that only compose reads."""


def _items(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _stripped(value: object) -> object:
    return value.strip() if isinstance(value, str) else value


def _lowered(value: object) -> object:
    return value.strip().lower() if isinstance(value, str) else value


Folder = Annotated[Path, AfterValidator(lambda path: path.expanduser().resolve())]
Names = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_items)]
Numbers = Annotated[tuple[int, ...], NoDecode, BeforeValidator(_items)]
Secret = Annotated[SecretStr | None, BeforeValidator(_stripped)]


Effort = Literal["", "none", "minimal", "low", "medium", "high", "xhigh", "max"]


class Section(BaseSettings):
    """A group of settings. An empty variable counts as unset."""

    model_config = SettingsConfigDict(
        env_prefix="TAMAGO_", env_ignore_empty=True, frozen=True, str_strip_whitespace=True
    )

    @classmethod
    def load(cls, **overrides: Any) -> Self:
        """Reads each setting from the `overrides`, unless None, the environment or the file."""
        return cls._load(_config_base(overrides.get("config_base")), overrides)

    @classmethod
    def _load(cls, config: Path, overrides: dict[str, Any]) -> Self:
        chosen = cls._checked(overrides)
        saved = chosen._still_valid(read_saved(config))
        unset = cls.model_fields.keys() - chosen.model_fields_set
        if not (added := {name: value for name, value in saved.items() if name in unset}):
            return chosen
        try:
            return cls._checked(overrides | added)
        except UsageError as error:
            raise UsageError(f"{config / NAME}: {error}") from None

    def _still_valid(self, saved: dict[str, str]) -> dict[str, str]:
        """Gives the saved settings that hold beside these."""
        return saved

    @classmethod
    def _checked(cls, given: dict[str, Any]) -> Self:
        try:
            return cls(**{name: value for name, value in given.items() if value is not None})
        except ValidationError as error:
            faults = (f"TAMAGO_{str(e['loc'][0]).upper()}: {e['msg']}." for e in error.errors())
            raise UsageError("\n".join(faults)) from None


S = TypeVar("S", bound=Section)


class LogSettings(Section):
    log_level: Annotated[
        Literal["DEBUG", "INFO", "WARNING", "ERROR"], BeforeValidator(str.upper)
    ] = "INFO"


class Settings(Section):
    llm_model: str = "openai:gpt-6.2-sol"
    llm_effort: Annotated[Effort, BeforeValidator(_lowered)] = ""
    llm_api_key: Secret = None
    llm_api_base: str | None = None
    llm_fallback: Names = ()
    embedding_model: str = ""
    max_loop_iterations: int = Field(10, ge=1)
    max_loops: int | None = Field(None, ge=1)
    context_tokens: int = Field(64_000, ge=2000)
    summary: bool | None = None
    """Unless this is set, summaries are on, and off for a provider that the caller has brought."""
    max_retries: int = Field(2, ge=0)
    daily_budget_usd: float = Field(20, ge=0, allow_inf_nan=False)

    config_base: Folder = Path("~/.tamago")
    workspace: Folder = Path()
    approval: Annotated[Literal["auto", "ask", "off"], BeforeValidator(_lowered)] = "auto"
    command_timeout: float = Field(600, gt=0, allow_inf_nan=False)
    lock_timeout: float = Field(10, gt=0, le=3600)
    tool_env: Names = ()
    timezone: ZoneInfo | None = None

    telegram_token: Secret = None
    matrix_homeserver: str = ""
    matrix_token: Secret = None
    matrix_allow_users: Names = ()

    _given: dict[str, Any] | None = PrivateAttr(None)
    _sections: dict[tuple[type[Section], Path], Any] = PrivateAttr(default_factory=dict)

    @classmethod
    def alone(cls, **given: Any) -> Self:
        """Settings that ignore the `TAMAGO_*` variables. `given` may be those of any section."""
        settings = _from_given(cls, given)
        settings._given = given
        return settings

    def section(self, kind: type[S]) -> S:
        """A feature's own settings, from where these came from. They are read once."""
        given, config = self._given, self.config_base
        if (kind, config) not in self._sections:
            loaded = kind._load(config, {}) if given is None else _from_given(kind, given)
            self._sections[kind, config] = loaded
        return cast("S", self._sections[kind, config])

    def _still_valid(self, saved: dict[str, str]) -> dict[str, str]:
        """Drops a saved key or base if another provider or server has been chosen since."""
        if not saved:
            return saved
        from tamago.adapters.providers.presets import PRESETS

        saved_model, given = saved.get("llm_model", ""), self.model_fields_set
        model = self.llm_model if "llm_model" in given else saved_model or self.llm_model
        provider, saved_for = (n.partition(":")[0].lower() for n in (model, saved_model or model))
        saved_base = saved.get("llm_api_base", "").rstrip("/")
        base = (self.llm_api_base or "").rstrip("/") if "llm_api_base" in given else saved_base
        # The provider's own variable is part of the environment, which wins.
        own_key = not base and provider in PRESETS and os.getenv(PRESETS[provider].key_variable)
        void = {"llm_api_key", "llm_api_base"} if provider != saved_for else set()
        void |= {"llm_api_key"} if own_key or base != saved_base else set()
        return {name: value for name, value in saved.items() if name not in void}

    def warnings(self) -> list[str]:
        """Names each variable or saved line that is no setting of any imported section."""
        if self._given is not None:
            return []
        fields = (field for each in Section.__subclasses__() for field in each.model_fields.items())
        known = {name for name, field in fields if not field.validation_alias}
        exported = (n.upper() for n, value in os.environ.items() if value)
        given = {n.removeprefix(PREFIX).lower(): "" for n in exported if n.startswith(PREFIX)}
        given |= dict.fromkeys(read_saved(self.config_base), f" in {self.config_base / NAME}")
        return [
            f"{PREFIX}{name.upper()}{given[name]} is no setting, so it is ignored. "
            + _what_was_meant(name, known)
            for name in sorted(given.keys() - known - _READ_ELSEWHERE)
        ]

    @property
    def chosen_timeout(self) -> float | None:
        """TAMAGO_COMMAND_TIMEOUT if the user set it, which makes it a hard limit."""
        return self.command_timeout if "command_timeout" in self.model_fields_set else None

    @property
    def database(self) -> Path:
        return self.config_base / "tamago.db"

    def beside_database(self, name: str) -> Path:
        """Gives a path beside the real database file, so every link to that leads to the same."""
        return self.database.resolve().with_name(name)

    @property
    def loops(self) -> int:
        """The loops that a chat turn may take. A user's limit on iterations is a hard one."""
        return self.max_loops or (1 if "max_loop_iterations" in self.model_fields_set else 30)

    @property
    def secrets(self) -> list[str]:
        """Every value that must stay out of the log."""
        keys = (self.llm_api_key, self.telegram_token, self.matrix_token)
        own = [key.get_secret_value() for key in keys if key]
        ambient = [
            v.strip() for n, v in os.environ.items() if is_secret(n, v) or n in self.tool_env
        ]
        saved = read_saved(self.config_base).items()
        ambient += [value for name, value in saved if is_secret(name, value)]
        return own + ambient + [inner for value in ambient for inner in secrets_within(value)]


def _what_was_meant(name: str, known: set[str]) -> str:
    from difflib import get_close_matches

    if close := get_close_matches(name, known, 1):
        return f"Did you mean {PREFIX}{close[0].upper()}?"
    return "docs/settings.md lists them."


def _from_given(kind: type[S], given: dict[str, Any]) -> S:
    """Makes a section whose only source is what is given."""
    own = {n: v for n, v in given.items() if n in kind.model_fields and v is not None}
    return kind._checked({"_build_sources": ((InitSettingsSource(kind, own),), own)})


def _config_base(given: str | os.PathLike[str] | None) -> Path:
    named = given or os.environ.get("TAMAGO_CONFIG_BASE", "").strip()
    return Path(named or Settings.model_fields["config_base"].default).expanduser()
