"""What `doctor` finds out about the models: whether each is there, and for how long."""

import asyncio
from collections.abc import Iterable
from datetime import date

from tamago.adapters.providers import services
from tamago.adapters.providers.endpoints import Endpoint
from tamago.application.upkeep.checks import Finding
from tamago.domain.agent.model import ModelError

KNOWN_SHUTDOWNS = {"openai:gpt-5.3-codex": "2027-04-01"}
"""Dates that `doctor` reports even when the provider cannot be asked."""


async def check_models(places: Iterable[Endpoint], today: date) -> list[Finding]:
    checked = await asyncio.gather(*(_check_model(at, today) for at in places))
    return [finding for findings in checked for finding in findings]


async def _check_model(at: Endpoint, today: date) -> list[Finding]:
    subject = "Fallback" if at.model_setting == "TAMAGO_LLM_FALLBACK" else "Model"
    key = f"the key in {at.key_setting}" if at.key else "no key"
    shutdown = "" if at.custom else KNOWN_SHUTDOWNS.get(at.name, "")
    try:
        facts = await _facts(at)
    except ModelError as error:
        # A server may well answer questions without listing its models.
        unlisted = at.custom and error.fault in ("unavailable", "rejected")
        findings = [Finding(subject, "warning" if unlisted else "error", str(error))]
    else:
        findings = [Finding(subject, "ok", f"{at.name} at {at.address}, with {key}.")]
        shutdown = str(facts.get("shutdown_date") or facts.get("retires_at") or shutdown)[:10]
    if shutdown:
        past = shutdown <= today.isoformat()
        text = f"{at.name} has the shutdown date {shutdown}. Set {at.model_setting} to another."
        findings.append(Finding(subject, "error" if past else "warning", text))
    return findings


async def _facts(at: Endpoint) -> dict[str, object]:
    try:
        return await services.describe_model(at)
    except ModelError as error:
        # Many servers have the list but no page for one model. llama.cpp answers to any name.
        if error.fault not in ("unavailable", "rejected"):
            raise
        offered = await services.list_models(at)
        if at.model in offered or (at.custom and at.provider == "openai" and len(offered) == 1):
            return {}
        raise
