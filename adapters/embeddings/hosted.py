"""Embeddings from a provider, through the `/embeddings` path of OpenAI's API."""

import math
from collections.abc import Sequence

from tamago.adapters.providers import services
from tamago.adapters.providers.endpoints import Endpoint
from tamago.application.memory.embeddings import Vector
from tamago.domain.errors import Failed

TIMEOUT = 60


class HostedEmbedder:
    patience = 5

    def __init__(self, at: Endpoint) -> None:
        self._at = at

    async def embed(self, texts: Sequence[str]) -> list[Vector]:
        body = {"model": self._at.model, "input": list(texts), "encoding_format": "float"}
        answer = await services.post(self._at, "/embeddings", body, TIMEOUT)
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
