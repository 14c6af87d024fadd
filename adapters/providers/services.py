"""Single exchanges with a provider that are not streamed, such as for its list of models."""

from typing import Any
from urllib.parse import quote

from tamago.adapters.providers.endpoints import Endpoint
from tamago.adapters.providers.faults import Refusal
from tamago.adapters.providers.hosted import connect
from tamago.adapters.providers.wire import Json
from tamago.domain.agent.model import ModelError

LOOKUP_TIMEOUT = 10


async def list_models(at: Endpoint) -> list[str]:
    """Gives the provider's own names for its models. Raises ModelError."""
    query = "?limit=1000" if at.provider == "anthropic" else ""
    try:
        listing = await _exchange(at, LOOKUP_TIMEOUT, "get", _models(at) + query)
    except Refusal as refusal:
        if not refusal.no_route:
            raise refusal.explained(at) from None
        message = f"{at.address} has no list of models, so {at.name} cannot be checked."
        advice = f"If it does not answer either, check {at.base_setting}, which often ends in /v1."
        raise ModelError("unavailable", f"{message} {advice}") from None
    ids = (model.get("id") for model in listing.get("data") or () if isinstance(model, dict))
    return sorted(str(id).removeprefix("models/") for id in ids if id)


async def describe_model(at: Endpoint) -> Json:
    """Gives what the provider says of the model. Raises ModelError."""
    return await _fetch(at, LOOKUP_TIMEOUT, "get", f"{_models(at)}/{quote(at.model, safe='')}")


async def post(at: Endpoint, path: str, body: Json, timeout: float, **more: Any) -> Json:
    """Sends one request that is not streamed, and gives its answer. Raises ModelError."""
    return await _fetch(at, timeout, "post", path, body=body, **more)


def _models(at: Endpoint) -> str:
    return "/v1/models" if at.provider == "anthropic" else "/models"


async def _fetch(at: Endpoint, timeout: float, method: str, path: str, **arguments: Any) -> Json:
    try:
        return await _exchange(at, timeout, method, path, **arguments)
    except Refusal as refusal:
        raise refusal.explained(at) from None


async def _exchange(at: Endpoint, timeout: float, method: str, path: str, **arguments: Any) -> Json:
    connection = await connect(at, timeout)
    try:
        return await connection.fetch(at, method, path, **arguments)
    finally:
        await connection.close()
