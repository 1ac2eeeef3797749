"""MiniLM sentence vectors through ONNX Runtime, downloaded once."""

import logging
import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from trueplumb.errors import ModelUnavailableError
from trueplumb.models.local.batches import by_length
from trueplumb.stats.arrays import Bools, Floats

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
MAX_TOKENS = 256
# Not the quantised file, whose answers change with the other texts in the batch.
_WEIGHTS = "onnx/model.onnx"
_WIDTH = 384
_BATCH_TOKENS = 192


class Encoded(NamedTuple):
    """A unit vector for each text, and whether the text was too long to be read whole."""

    vectors: Floats
    truncated: Bools


class Encoder:
    """Turns texts into vectors whose dot product says how alike their meanings are."""

    def __init__(self, say: Callable[[str], None]) -> None:
        # ONNX Runtime reports usage to its makers unless this is set before it is imported.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        try:
            import onnxruntime
        except ImportError as error:
            raise ModelUnavailableError(
                f"The embedded model needs ONNX Runtime ({error}). Run `pip install onnxruntime`; "
                "if that has no build for this Python, use Python 3.14 or name another --model."
            ) from None

        onnxruntime.disable_telemetry_events()
        weights, vocabulary = _files(say)
        options = onnxruntime.SessionOptions()
        # A small batch on each core is faster than all cores on one batch.
        options.intra_op_num_threads = 1
        try:
            self._tokenize = plain_tokenizer(vocabulary)
            self._session = onnxruntime.InferenceSession(
                weights, options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # neither library has a root error of its own
            raise ModelUnavailableError(
                f"The embedded model's files cannot be loaded ({error}). Delete the folder "
                f"{weights.partition('snapshots')[0]} so that they are downloaded again."
            ) from None

    def encode(self, texts: Sequence[str]) -> Encoded:
        """Encode texts, in batches of like length so that little is padded."""
        whole = [encoding.ids for encoding in self._tokenize(list(texts))]
        tokens = [
            ids if len(ids) <= MAX_TOKENS else [*ids[: MAX_TOKENS - 1], ids[-1]] for ids in whole
        ]
        batches = list(by_length([len(ids) for ids in tokens], _BATCH_TOKENS))
        vectors = np.empty((len(texts), _WIDTH))
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            found = pool.map(self._mean_vectors, ([tokens[at] for at in own] for own in batches))
            for batch, means in zip(batches, found, strict=True):
                vectors[batch] = means
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return Encoded(vectors, np.array([len(ids) > MAX_TOKENS for ids in whole], dtype=bool))

    def _mean_vectors(self, tokens: Sequence[list[int]]) -> Floats:
        ids = np.zeros((len(tokens), max(map(len, tokens))), dtype=np.int64)
        mask = np.zeros_like(ids)
        for at, row in enumerate(tokens):
            ids[at, : len(row)], mask[at, : len(row)] = row, 1
        feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        (states,) = self._session.run(["last_hidden_state"], feed)
        means: Floats = np.einsum("btd,bt->bd", states, mask / mask.sum(axis=1, keepdims=True))
        return means


def plain_tokenizer(vocabulary: str) -> Callable[[list[str]], Any]:
    """Tokenise with tokenizers 1, or with the 0.x that transformers still asks for."""
    import tokenizers

    loaded: Any = tokenizers.Tokenizer.from_file(vocabulary)
    if hasattr(loaded, "compile"):
        plain = {"padding": None, "truncation": None, "encode_special_tokens": True}
        return partial(loaded.compile().encode_batch, **plain)
    loaded.no_padding()
    loaded.no_truncation()
    loaded.encode_special_tokens = True
    return partial(loaded.encode_batch_fast)


def _files(say: Callable[[str], None]) -> list[str]:
    """Return the weights and the tokenizer, going to the network only if they are not here yet."""
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    import huggingface_hub

    names = (_WEIGHTS, "tokenizer.json")
    cached = [
        huggingface_hub.try_to_load_from_cache(REPOSITORY, n, revision=REVISION) for n in names
    ]
    if all(isinstance(path, str) for path in cached):
        return [str(path) for path in cached]
    say(f"Downloading the embedded model, once: {REPOSITORY}, 90 MB.")
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        # One quick question first, since a download retries for long before it gives up.
        url = huggingface_hub.hf_hub_url(REPOSITORY, _WEIGHTS, revision=REVISION)
        huggingface_hub.get_hf_file_metadata(url, token=False, timeout=15)
        return [
            str(huggingface_hub.hf_hub_download(REPOSITORY, name, revision=REVISION, token=False))
            for name in names
        ]
    except Exception as error:  # the hub's client passes on its HTTP library's errors too
        cause = str(error).strip().partition("\n")[0][:120] or type(error).__name__
        raise ModelUnavailableError(
            f"The embedded model could not be downloaded from the Hugging Face hub ({cause}). "
            "It needs the network once. A file of predictions needs no model."
        ) from None
