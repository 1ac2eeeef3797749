"""DeBERTa-v3 (He et al., 2021) as a classifier of one sequence, in NumPy.

With it the default judge needs no PyTorch, which is many times the size of this whole package.
"""

import json
import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file
from scipy import special

from trueplumb.stats.arrays import Ints

_Array = NDArray[np.float32]
_WORDS = "embeddings.word_embeddings.weight"


class Deberta:
    """It reads each sequence alone, so no batch moves an answer."""

    def __init__(self, folder: Path) -> None:
        config = json.loads((folder / "config.json").read_bytes())
        stored = load_file(folder / "model.safetensors")
        self._words = stored.pop(f"deberta.{_WORDS}")
        self._weights = {n.removeprefix("deberta."): stored.pop(n).astype("f") for n in [*stored]}
        self._heads, self._epsilon = config["num_attention_heads"], config["layer_norm_eps"]
        self._span, self._furthest = config["position_buckets"], config["max_position_embeddings"]
        self._layers = [f"encoder.layer.{at}." for at in range(config["num_hidden_layers"])]
        distances = self._norm(self._weights["encoder.rel_embeddings.weight"], "encoder.")
        self._distances = {
            (layer, part): self._projected(distances, layer, part)
            for layer in self._layers
            for part in ("query", "key")
        }

    def logits(self, tokens: list[int]) -> _Array:
        """Return the logit of each label."""
        states = self._norm(self._words[tokens].astype("f"), "embeddings.")
        buckets = self._buckets(len(tokens))
        for layer in self._layers:
            # The label is read from the first token, so the last layer need work out no other.
            kept = 1 if layer == self._layers[-1] else len(tokens)
            mixed = self._attended(states, buckets[:kept], layer)
            after = f"{layer}attention.output."
            states = self._norm(states[:kept] + self._dense(mixed, f"{after}dense"), after)
            wide = _gelu(self._dense(states, f"{layer}intermediate.dense"))
            after = f"{layer}output."
            states = self._norm(states + self._dense(wide, f"{after}dense"), after)
        return self._dense(_gelu(self._dense(states[0], "pooler.dense")), "classifier")

    def _attended(self, states: _Array, buckets: Ints, layer: str) -> _Array:
        """Attend by content to content, content to distance, and distance to content."""
        query = self._projected(states[: len(buckets)], layer, "query")
        key, value = (self._projected(states, layer, part) for part in ("key", "value"))
        used, own = slice(buckets.min(), buckets.max() + 1), buckets - buckets.min()
        rows, columns = np.indices(own.shape, sparse=True)
        scores = query @ key.mT
        scores += (query @ self._distances[layer, "key"][:, used].mT)[:, rows, own]
        scores += (key @ self._distances[layer, "query"][:, used].mT)[:, columns, own]
        shares = special.softmax(scores / math.sqrt(3 * query.shape[-1]), axis=-1)
        mixed: _Array = (shares @ value).swapaxes(0, 1).reshape(len(buckets), -1)
        return mixed

    def _buckets(self, length: int) -> Ints:
        """Number the distance between each two tokens: exactly if near, by its logarithm if far."""
        apart, near = np.subtract.outer(np.arange(length), np.arange(length)), self._span // 2
        share = np.log(np.maximum(abs(apart), near) / near) / math.log((self._furthest - 1) / near)
        far = np.sign(apart) * (np.ceil(share * (near - 1)) + near)
        bucket = np.where(abs(apart) <= near, apart, far)
        return np.asarray(np.clip(bucket + self._span, 0, 2 * self._span - 1), np.int64)

    def _projected(self, states: _Array, layer: str, part: str) -> _Array:
        whole = self._dense(states, f"{layer}attention.self.{part}_proj")
        return np.ascontiguousarray(whole.reshape(len(states), self._heads, -1).swapaxes(0, 1))

    def _dense(self, states: _Array, name: str) -> _Array:
        return np.asarray(
            states @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]
        )

    def _norm(self, states: _Array, owner: str) -> _Array:
        centred = states - states.mean(axis=-1, keepdims=True)
        centred /= np.sqrt((centred * centred).mean(axis=-1, keepdims=True) + self._epsilon)
        scale, shift = (self._weights[f"{owner}LayerNorm.{part}"] for part in ("weight", "bias"))
        return np.asarray(centred * scale + shift)


def _gelu(x: _Array) -> _Array:
    return np.asarray(x * special.ndtr(x))
