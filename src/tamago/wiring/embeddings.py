"""Wires search by meaning, if TAMAGO_EMBEDDING_MODEL names a model."""

from dataclasses import replace
from functools import partial
from pathlib import Path

from tamago.adapters.embeddings.hosted import HostedEmbedder
from tamago.adapters.embeddings.local import LocalEmbedder
from tamago.adapters.embeddings.vector_file import VectorFile
from tamago.app import App
from tamago.application.memory.embeddings import Embedder, Embeddings
from tamago.domain.errors import UsageError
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
    app.side_erasers.append(lambda forgotten, quoting: vectors.forget(forgotten, records))
    if name:
        app.embeddings = Embeddings(app.store, app.locks, records, _embedder(app, name), vectors)
        app.services.append(app.embeddings.keep_building)
        app.closers.append(app.embeddings.close)
        app.checks.append(partial(app.embeddings.check, name))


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
