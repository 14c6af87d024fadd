"""Turns what went wrong into a fault, with a message that names the cause and the setting."""

import re
from collections.abc import Mapping
from typing import Any

from tamago.adapters.providers.endpoints import WORKSPACE_VARIABLE, Endpoint
from tamago.adapters.providers.presets import PRESETS
from tamago.adapters.providers.waits import asked_wait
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
    r"|no endpoints found for"
    r"|\bmodels?\b[^,:; ]* (\S+ ){0,5}"
    r"(does not exist|not found|deprecated|retired|shut down|decommissioned)"
)
_NO_IMAGES = r"(?<![a-z-])(image|vision|multi.?modal)"
_BAD_IMAGE = (
    r"too (large|big|many|small)|exceed|invalid.image|corrupt|(process|decode|parse)|format"
)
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
        self.retry_after = asked_wait(headers or {}, body)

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
        if self.says(r"anthropic-workspace-id|workspace\b.{0,60}not found"):
            advice = f"Set {WORKSPACE_VARIABLE} to the id of a workspace that the key may use."
            return "denied", "needs to be told which workspace to use", advice
        if status == 402 or self.says(_QUOTA):
            advice = f"Add credit to the account of {at.key_setting}, or raise its limit."
            return "unavailable", "is out of quota or credit", advice
        if status == 401 or self.says(_BAD_KEY):
            if not at.key:
                return "denied", f"needs an API key at {at.address}", f"Set {at.key_setting}."
            saved = ", which `tamago setup` saves" * (at.key_setting == "TAMAGO_LLM_API_KEY")
            return "denied", "refused the API key", f"Check {at.key_setting}{saved}."
        if images and status != 429 and (status == 413 or self.says(_NO_IMAGES)):
            if status == 413 or self.says(_BAD_IMAGE):
                return "rejected", "cannot take this image", "Send a smaller PNG or JPEG."
            advice = "Start the server with --mmproj." if self.says("mmproj") else ""
            return "rejected", "takes no images", advice or f"Change {at.model_setting}."
        if self.overflow:
            return "overflow", *self._too_large(at)
        if status == 429 or self.says("rate_limit"):
            wait = f"in {self.retry_after:.0f} s" if self.retry_after else "later"
            return "temporary", "is at its rate limit", f"Try again {wait}. {PATIENCE}"
        about_model = self.parameter in ("", "model") and self.says(_NO_MODEL)
        if (status == 410 and not at.custom) or (status < 500 and about_model):
            pull = f"Run `ollama pull {at.model}`, or set" if at.provider == "ollama" else "Set"
            advice = f"{pull} {at.model_setting} to a model that it offers."
            return "unavailable", f"is retired or unknown at {at.address}", advice
        if self.no_route or status == 410:
            advice = f"Check {at.base_setting}, which often ends in /v1." if at.custom else ""
            return "unavailable", f"was not found at {at.address}", advice
        if status == 403:
            advice = f"Check what the account of {at.key_setting} may use, and from where."
            return "denied", "refused access", advice
        if status >= 500 or status in (408, 409) or (status == 200 and not self.says(_PERMANENT)):
            return "temporary", "had a server error", PATIENCE
        if self.says(r"content_filter|content.management|policy"):
            return (
                "rejected",
                "declined this content",
                "Put it in other words, or start afresh with ,new.",
            )
        return "rejected", "refused the request", ""

    def _too_large(self, at: Endpoint) -> tuple[str, str]:
        """Gives the cause and the advice for too large a request, by whose limit it passed."""
        if self.status == 429 or self.says(r"per min"):
            return "allows this account no request so large", "Send less, or raise its rate limit."
        if self.status == 413 and not self.says("context|token"):
            return f"is behind a limit on the size of requests at {at.address}", "Send less."
        cause = "cannot fit the request in its context"
        if at.local:
            return cause, "Send less, or start the server with a larger context."
        return cause, f"Send less, or set {at.model_setting} to a model with a larger context."


def missing_key(endpoint: Endpoint) -> ModelError:
    usual = PRESETS[endpoint.provider].key_variable
    also = f" ({usual} works too)" if endpoint.key_setting == "TAMAGO_LLM_API_KEY" else ""
    named = endpoint.model_setting.split()[0]
    model_variable = named if named.startswith("TAMA_MODEL_") else "TAMAGO_LLM_MODEL"
    return ModelError(
        "denied",
        f"No API key is set for {endpoint.name}. "
        f"Run `tamago setup`, or set one{also} and start Tamago again:\n\n"
        f"    export {endpoint.key_setting}=your-key\n\n"
        "Or use a local model, which needs no key:\n\n"
        f"    export {model_variable}=ollama:qwen3:8b",
    )
