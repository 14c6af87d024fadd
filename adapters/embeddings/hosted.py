"""Embeddings from a provider, through the `/embeddings` path of OpenAI's API."""

import math
from collections.abc import Sequence
from typing import Any

from tamago.adapters.providers import services
from tamago.adapters.providers.endpoints import Endpoint
from tamago.application.budget import Budget
from tamago.application.memory.embeddings import Vector
from tamago.domain.errors import Failed
from tamago.domain.messages import ModelChoice, Usage

TIMEOUT = 60
BYTES_PER_TOKEN = 4


class HostedEmbedder:
    patience = 5

    def __init__(self, at: Endpoint, budget: Budget) -> None:
        self._at, self._budget = at, budget

    async def embed(self, texts: Sequence[str]) -> list[Vector]:
        body = {"model": self._at.model, "input": list(texts), "encoding_format": "float"}
        model = ModelChoice(name=self._at.name)
        await self._budget.allow_embedding(model)
        answer = await services.post(self._at, "/embeddings", body, TIMEOUT)
        await self._budget.bill_embedding(model, Usage(input=_tokens(answer, texts)))
        try:
            # Some servers leave out an index of 0.
            items = sorted(answer["data"], key=lambda item: item.get("index") or 0)
            vectors: list[Vector] = [list(map(float, item["embedding"])) for item in items]
        except (AttributeError, LookupError, TypeError, ValueError):
            vectors = []
        sound = all(v and len(v) == len(vectors[0]) and math.isfinite(sum(v)) for v in vectors)
        if len(vectors) != len(texts) or not sound:
            advice = f"Check {self._at.model_setting}."
            raise Failed(f"{self._at.name} did not give an embedding for each text. {advice}")
        return vectors


def _tokens(answer: Any, texts: Sequence[str]) -> int:
    """Gives the tokens that the provider counted, or an estimate where it names none."""
    match answer:
        case {"usage": {"prompt_tokens": int(count)} | {"total_tokens": int(count)}} if count > 0:
            return count
    return math.ceil(len("".join(texts).encode(errors="replace")) / BYTES_PER_TOKEN)
