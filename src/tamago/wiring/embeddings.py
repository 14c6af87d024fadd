"""Wires search by meaning, if TAMAGO_EMBEDDING_MODEL names a model."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial
from pathlib import Path

from tamago.adapters.embeddings.hosted import HostedEmbedder
from tamago.adapters.embeddings.local import LocalEmbedder
from tamago.adapters.embeddings.vector_file import VectorFile
from tamago.app import App
from tamago.application.memory.embeddings import Embedder, Embeddings
from tamago.application.upkeep.checks import Finding
from tamago.domain.errors import Failed, UsageError
from tamago.domain.messages import ModelChoice
from tamago.projections.memory.passages import StoredRecords
from tamago.wiring.models import endpoints
from tamago.wiring.usage import budget

SETTING = "TAMAGO_EMBEDDING_MODEL"


def install(app: App) -> None:
    name = app.settings.embedding_model.strip()
    vectors, records = (
        VectorFile(vector_path(app), name),
        StoredRecords(app.database),
    )
    # Even without the setting, since vectors may be left from when it was there.
    app.side_erasers.append(partial(_forget, vectors, records))
    if name:
        model = _embedder(app, name)
        app.embeddings = Embeddings(app.store, app.locks, records, model, vectors)
        app.services.append(app.embeddings.keep_building)
        app.closers.append(app.embeddings.close)
        app.checks.append(partial(_check, name, model))


def vector_path(app: App) -> Path:
    return app.settings.beside_database("embeddings.db")


def _embedder(app: App, name: str) -> Embedder:
    kind, _, model = (part.strip() for part in name.partition(":"))
    if kind.lower() == "local" and model:
        return LocalEmbedder(model)
    try:
        at = endpoints(app.settings).resolve(ModelChoice(name=name))
    except UsageError as error:
        raise UsageError(f"{SETTING}: {error} A model on this machine is local:NAME.") from None
    return HostedEmbedder(replace(at, model_setting=SETTING), budget(app))


def _forget(
    vectors: VectorFile, records: StoredRecords, whole: Collection[str], quoting: Collection[str]
) -> None:
    """Keeps the vectors of the records that are left. `forget` calls it before and after."""
    if vectors.path.exists():
        left = {(position, id_) for position, id_ in records.ids() if id_ not in whole}
        try:
            vectors.keep_only(left)
        except Failed:
            vectors.path.unlink(missing_ok=True)


async def _check(name: str, model: Embedder) -> list[Finding]:
    try:
        [vector] = await model.embed(["Tamago"])
    except Failed as error:
        return [Finding("Embeddings", "warning", f"Search goes by words only. {error}")]
    return [Finding("Embeddings", "ok", f"{name} gives {len(vector)} numbers a text.")]
