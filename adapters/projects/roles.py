"""From a role, or a model named in front matter, to the model that is asked."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeVar

from tamago.adapters.projects.manifest import (
    MOST_TOKENS,
    Manifest,
    ModelFields,
    model_name,
)
from tamago.adapters.projects.problems import Field, Problem
from tamago.adapters.providers.endpoints import role_key, role_variable
from tamago.domain.errors import UsageError
from tamago.domain.messages import ModelChoice

T = TypeVar("T")

TEMPERATURES = {"thinker": 1.0, "worker": 0.0, "default": 0.8}
"""The built-in roles."""

DIRECT = "direct"
"""The role of a model named in front matter, when its own role is another provider's."""


@dataclass(frozen=True)
class Roles:
    """Resolves roles. `model` is TAMAGO_LLM_MODEL, and `trusts` tells the trusted base URLs."""

    manifest: Manifest
    environment: Mapping[str, str]
    model: str
    trusts: Callable[[str], bool]

    @property
    def has_default(self) -> bool:
        return bool(self._name("default"))

    def named(self) -> list[str]:
        """The roles that tama.toml or the environment gives a model."""
        pattern = re.compile(
            r"TAMA_MODEL_(\w+?)(_NAME|_TEMPERATURE|_MAX_TOKENS|_API_KEY|_BASE_URL)?"
        )
        variables = (
            match[1].lower() for match in map(pattern.fullmatch, self.environment) if match
        )
        return [role for role in (*self.manifest.roles, *variables) if self._name(role)]

    def defines(self, role: str) -> bool:
        """Tells whether a role has a model. A built-in role always has."""
        return role_key(role) in TEMPERATURES or bool(self._name(role))

    def resolve(self, asked: ModelFields) -> ModelChoice:
        """Gives the model to ask. Raises UsageError if a TAMA_MODEL_ variable is not valid."""
        role = asked.role
        if not asked.name and not self._name(role) and self.has_default:
            role = "default"
        name = asked.name or self._name(role) or self.model
        provider = _provider(name)
        sources = [self._variables(each) for each in (asked.role, role)]
        sources += [self._listed(each) for each in (asked.role, role)]
        usual = TEMPERATURES.get(role_key(role))
        if _provider(self._name(role) or name) != provider:
            # The role's key and base URL must not follow the agent to another provider.
            role = DIRECT
        base_url = self._listed(role).base_url or self.manifest.bases.get(provider, "")
        return ModelChoice(
            name=name,
            temperature=_first(*(each.temperature for each in (asked, *sources)), usual),
            max_tokens=_first(*(each.max_tokens for each in (asked, *sources))),
            effort=self.environment.get("TAMAGO_LLM_EFFORT", "").strip().lower(),
            role=role,
            base_url=base_url,
            trusted=bool(base_url) and self.trusts(base_url),
        )

    def _name(self, role: str) -> str:
        return self._variables(role).name or self._listed(role).name

    def _listed(self, role: str) -> ModelFields:
        return self.manifest.roles.get(role_key(role), ModelFields())

    def _variables(self, role: str) -> ModelFields:
        problems: list[Problem] = []

        def variable(suffix: str) -> Field:
            name = role_variable(role) + suffix
            value = self.environment.get(name, "").strip() or None
            return Field(name, value, problems, lambda path: 0, ("It",))

        fields = ModelFields(
            name=model_name(variable("_NAME")) or model_name(variable("")),
            temperature=variable("_TEMPERATURE").number(0, 2),
            max_tokens=variable("_MAX_TOKENS").whole(1, MOST_TOKENS),
        )
        if problems:
            raise UsageError("\n".join(f"{each.file}: {each.message}" for each in problems))
        return fields


def _provider(name: str) -> str:
    return name.partition(":")[0].strip().lower()


def _first(*values: T | None) -> T | None:
    return next((value for value in values if value is not None), None)
