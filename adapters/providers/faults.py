"""Turns what went wrong into a fault, with a message that names the cause and the setting."""

import re
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

from tamago.adapters.providers.endpoints import Endpoint
from tamago.adapters.providers.presets import PRESETS
from tamago.domain.agent.model import Fault, ModelError
from tamago.domain.redaction import Redactor
from tamago.domain.text import brief

PATIENCE = "TAMAGO_MAX_RETRIES sets the retries, and TAMAGO_LLM_FALLBACK a model to take over."

_QUOTA = (
    r"insufficient_quota|credit.balance|spend_limit_exceeded|usage_limit_exceeded|billing_error"
    r"|billing_hard_limit|reached your specified (api|workspace api) usage limits"
)
_OVERFLOW = (
    r"context.(length|window|size|limit)|(prompt|input) (is )?too long|request.too.large"
    r"|exceeds the maximum number of tokens|maximum model length|string_above_max_length"
)
_BAD_KEY = r"invalid.api.key|api.key.(not valid|invalid|expired)|valid api key|authentication_error"
_NO_MODEL = (
    r"^model: |model.not.(found|exist)|model_decommissioned|(invalid|unknown|not a valid) model"
    r"|\bmodels?\b.{0,80}(does not exist|not found|deprecated|retired|shut down|decommissioned)"
)
_NO_IMAGES = r"(?<![a-z-])(image|vision|multi.?modal)"
_NO_ROUTE = (
    r"(unknown|unexpected|unsupported|invalid|no such) (endpoint|route|path|url)|^not implemented"
)
_PERMANENT = r"invalid_request|invalid_prompt|content_filter|policy|invalid_image"


class Refusal(Exception):
    """An error that a provider reported. One inside a stream has the status 200."""

    def __init__(
        self, body: Any, status: int = 200, headers: Mapping[str, str] | None = None
    ) -> None:
        body = body[0] if body and isinstance(body, list) else body
        error = body.get("error") or body if isinstance(body, dict) else body
        fields = error if isinstance(error, dict) else {"message": error}
        code = fields.get("code")
        self.status = code if status == 200 and isinstance(code, int) else status
        self.message = str(fields.get("message") or fields.get("detail") or error or "no reason")
        if self.message.lstrip().startswith("<"):  # A web server's error page.
            self.message = re.sub(r"<[^<>]*>", " ", self.message[:4000])
        self.parameter = str(fields.get("param") or "")
        # OpenRouter keeps what the provider behind it said in `metadata`.
        told = (self.message[:4000], code, fields.get("type"), fields.get("metadata"))
        self.text = " ".join(str(part) for part in told if part).lower()
        self.retry_after = _retry_after(headers or {})

    def says(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.text))

    @property
    def overflow(self) -> bool:
        return self.status == 413 or self.says(_OVERFLOW)

    @property
    def no_route(self) -> bool:
        """Whether the server lacks the path, as against the model."""
        missing = self.status in (404, 405, 501) or self.says(_NO_ROUTE)
        return missing and not self.says(_NO_MODEL) and not self.says(_NO_IMAGES)

    def explained(self, endpoint: Endpoint, *, images: bool = False) -> ModelError:
        fault, cause, advice = self._diagnose(endpoint, images=images)
        status = "" if self.status == 200 else f"HTTP {self.status}: "
        said = brief(Redactor([endpoint.key]).text(self.message), 400)
        message = f"{endpoint.name} {cause} ({status}{said}). {advice}".strip()
        return ModelError(fault, message, self.retry_after if fault == "temporary" else None)

    def _diagnose(self, at: Endpoint, *, images: bool) -> tuple[Fault, str, str]:
        status = self.status
        if status == 402 or self.says(_QUOTA):
            advice = f"Add credit to the account of {at.key_setting}, or change {at.model_setting}."
            return "unavailable", "is out of quota or credit", advice
        if status == 401 or self.says(_BAD_KEY):
            if not at.key:
                return "denied", f"needs an API key at {at.address}", f"Set {at.key_setting}."
            return "denied", "refused the API key", f"Check {at.key_setting}."
        if images and status != 429 and (status == 413 or self.says(_NO_IMAGES)):
            return "rejected", "cannot take this image", f"Change {at.model_setting}."
        if self.overflow:
            advice = f"Send less, or set {at.model_setting} to a model with a larger context."
            return "overflow", "cannot fit the request in its context", advice
        if status == 429 or self.says("rate_limit"):
            wait = f"in {self.retry_after:.0f} s" if self.retry_after else "later"
            return "temporary", "is at its rate limit", f"Try again {wait}. {PATIENCE}"
        if status == 410 or (status < 500 and self.says(_NO_MODEL)):
            advice = f"Set {at.model_setting} to a model that it offers."
            return "unavailable", f"is retired or unknown at {at.address}", advice
        if self.no_route:
            advice = f"Check {at.model_setting} and {at.base_setting}, which often ends in /v1."
            return "unavailable", f"was not found at {at.address}", advice
        if status == 403:
            return "denied", "refused access", f"Check {at.key_setting} and {at.model_setting}."
        if status >= 500 or status in (408, 409) or (status == 200 and not self.says(_PERMANENT)):
            return "temporary", "had a server error", PATIENCE
        return "rejected", "refused the request", f"If it goes on, change {at.model_setting}."


def missing_key(endpoint: Endpoint) -> ModelError:
    usual = PRESETS[endpoint.provider].key_variable
    also = f" ({usual} works too)" if endpoint.key_setting == "TAMAGO_LLM_API_KEY" else ""
    named = endpoint.model_setting.split()[0]
    model_variable = named if named.startswith("TAMA_MODEL_") else "TAMAGO_LLM_MODEL"
    return ModelError(
        "denied",
        f"No API key is set for {endpoint.name}. Set one{also} and start Tamago again:\n\n"
        f"    export {endpoint.key_setting}=your-key\n\n"
        "Or use a local model, which needs no key:\n\n"
        f"    export {model_variable}=ollama:qwen3:8b",
    )


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, seconds in (("retry-after-ms", 0.001), ("retry-after", 1)):
        if re.fullmatch(r"\d{1,12}(\.\d+)?", value := headers.get(name, "")):
            return float(value) * seconds
    with suppress(ValueError):
        return max(parsedate_to_datetime(value).timestamp() - time.time(), 0)
    return None
