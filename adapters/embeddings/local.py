"""Embeddings from an ONNX model on this machine. It needs the `embeddings` extra."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from tamago.application.memory.embeddings import Vector
from tamago.domain.errors import Failed

MOST_TOKENS = 256
PUBLISHER = "Xenova"
"""Whose ONNX copy of a model is meant by a name that has no owner."""

_WEIGHTS = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model.onnx")
_TOKENIZER = ("tokenizer.json",)


class LocalEmbedder:
    """Embeds with the model in the folder `name`, or fetches it from the Hugging Face hub."""

    patience = 60  # The first query loads the model.

    def __init__(self, name: str) -> None:
        self._name = name
        self._loading = asyncio.Lock()
        self._load = cache(_load)

    async def embed(self, texts: Sequence[str]) -> list[Vector]:
        try:
            async with self._loading:
                model = await asyncio.to_thread(self._load, self._name)
            # One at a time, so that a query or a shutdown never waits for a whole batch.
            return [await asyncio.to_thread(model, text) for text in texts]
        except ImportError:
            raise Failed(f"local:{self._name} needs `pip install 'tamago[embeddings]'`.") from None
        except Failed:
            raise
        except Exception as error:  # The runtime's errors share no other base.
            cause = " ".join(str(error).split())[:300]
            raise Failed(f"The embedding model local:{self._name} failed: {cause}") from None


def _load(name: str) -> Callable[[str], Vector]:
    import numpy
    import onnxruntime
    from tokenizers import Tokenizer, Truncation

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(_file(name, _WEIGHTS), options, ["CPUExecutionProvider"])
    tokenizer = Tokenizer.from_file(_file(name, _TOKENIZER)).compile()
    truncation, wanted = Truncation(MOST_TOKENS), [each.name for each in session.get_inputs()]

    def embed(text: str) -> Vector:
        ids = numpy.array([tokenizer.encode(text, padding=None, truncation=truncation).ids], "i8")
        given = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        [states] = session.run(None, {each: given[each] for each in wanted})[0]
        # A model gives one vector for the text, or one for each token.
        vector: Vector = numpy.atleast_2d(states).mean(axis=0).tolist()
        return vector

    return embed


def _file(name: str, choices: Sequence[str]) -> str:
    """Gives the path of the first choice that the model has. A fetched one needs no network."""
    from huggingface_hub import errors, hf_hub_download

    if (folder := Path(name).expanduser()).is_absolute():
        for path in filter(Path.is_file, map(folder.joinpath, choices)):
            return str(path)
    else:
        repository = name if "/" in name else f"{PUBLISHER}/{name}"
        for choice in choices:
            with suppress(errors.LocalEntryNotFoundError):
                return str(hf_hub_download(repository, choice, local_files_only=True))
        for choice in choices:
            with suppress(errors.RemoteEntryNotFoundError):
                return str(hf_hub_download(repository, choice))
    example = f"local:{PUBLISHER}/all-MiniLM-L6-v2"
    raise Failed(f"{name} has no {' or '.join(choices)}. Name an ONNX model, such as {example}.")
