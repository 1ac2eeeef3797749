"""MiniLM sentence vectors through ONNX Runtime, downloaded once."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from trueplumb.errors import ModelUnavailableError
from trueplumb.models.local.batches import by_length
from trueplumb.models.local.checkpoints import our_checkpoint, plain_tokenizer
from trueplumb.models.protocol import Say
from trueplumb.spelling import named
from trueplumb.stats.arrays import Floats

REPOSITORY = "Xenova/all-MiniLM-L6-v2"
REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"
MAX_TOKENS = 256
# Not the quantised file, whose answers change with the other texts in the batch.
_WEIGHTS = "onnx/model.onnx"
_WIDTH = 384
_BATCH_TOKENS = 192


class Encoder:
    """Turns texts into vectors whose dot product says how alike their meanings are."""

    def __init__(self, say: Say) -> None:
        # ONNX Runtime reports usage to its makers unless this is set before it is imported.
        os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
        try:
            import onnxruntime
        except ImportError as error:
            raise ModelUnavailableError(
                f"The embedded model needs ONNX Runtime ({error}). Run `pip install onnxruntime`; "
                "if that has no build for this Python, use Python 3.14 or name another "
                f"{named('model')}."
            ) from None

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        # A small batch on each core is faster than all cores on one batch.
        options.intra_op_num_threads = 1
        files = _WEIGHTS, "tokenizer.json"
        with our_checkpoint("embedded", REPOSITORY, REVISION, 90, files, say) as folder:
            self._tokenize = plain_tokenizer(folder)
            self._session = onnxruntime.InferenceSession(
                folder / _WEIGHTS, options, providers=["CPUExecutionProvider"]
            )

    def encode(self, texts: Sequence[str]) -> tuple[Floats, list[bool]]:
        """Return a unit vector for each text, and whether it was too long to be read whole."""
        whole = [encoding.ids for encoding in self._tokenize(list(texts))]
        tokens = [[*ids[:-1][: MAX_TOKENS - 1], ids[-1]] for ids in whole]
        batches = list(by_length([len(ids) for ids in tokens], _BATCH_TOKENS))
        vectors = np.empty((len(texts), _WIDTH))
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            by_batch = pool.map(self._mean_vectors, ([tokens[at] for at in b] for b in batches))
            for batch, means in zip(batches, by_batch, strict=True):
                vectors[batch] = means
        vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
        return vectors, [len(ids) > MAX_TOKENS for ids in whole]

    def _mean_vectors(self, tokens: Sequence[list[int]]) -> Floats:
        ids = np.zeros((len(tokens), max(map(len, tokens))), dtype=np.int64)
        mask = np.zeros_like(ids)
        for at, row in enumerate(tokens):
            ids[at, : len(row)], mask[at, : len(row)] = row, 1
        feed = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        (states,) = self._session.run(["last_hidden_state"], feed)
        means: Floats = np.einsum("btd,bt->bd", states, mask / mask.sum(axis=1, keepdims=True))
        return means
