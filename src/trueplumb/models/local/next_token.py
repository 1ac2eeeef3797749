"""The next token's distribution after many prompts, reading what they share only once."""

import copy
import inspect
import math
import operator
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

import torch
from transformers import DynamicCache

from trueplumb.models.local.batches import by_length

Tokens = list[int]

# A shorter shared start costs more to copy than to read again.
_SHORTEST_SHARED = 48
_BATCH_TOKENS = {"cpu": 1_024}
_BATCH_TOKENS_ON_A_GPU = 8_192


def context_length(config: Any, tokenizer: Any) -> int | None:
    """Return the most tokens that a checkpoint reads, if it says."""
    own = getattr(config.get_text_config(), "max_position_embeddings", None)
    stated = [n for n in (own, tokenizer.model_max_length) if n and 0 < n < 10**9]
    return min(stated, default=None)


def batch_tokens(device: str) -> int:
    """Return the tokens of one forward pass."""
    return _BATCH_TOKENS.get(device, _BATCH_TOKENS_ON_A_GPU)


def _rope_switch(config: Any) -> float:
    """Return the length past which LongRoPE reads every token of a batch in another way."""
    rope = getattr(config, "rope_parameters", None) or {}
    if rope.get("rope_type") != "longrope":
        return math.inf
    name = "original_max_position_embeddings"
    return float(rope.get(name) or getattr(config, name))


class NextToken:
    """Runs a language model. Prompts are padded on the right, where no real token can see it."""

    def __init__(self, network: Any) -> None:
        self._network = network
        takes = inspect.signature(network.forward).parameters
        self._picks = "logits_to_keep" in takes
        # transformers 5 renamed this argument.
        self._cache_name = "cache" if "cache" in takes else "past_key_values"
        self._shares = not network.config.is_encoder_decoder
        self._switch = _rope_switch(network.config.get_text_config())
        self._kept: tuple[Tokens, Any] = ([], None)

    def log_probabilities(
        self, groups: Sequence[Sequence[tuple[Tokens, Tokens]]]
    ) -> list[list[list[float]]]:
        """For each prompt and its wanted tokens, return their log-probabilities.

        The prompts of one group are those that are likely to start alike.
        """
        found: list[list[list[float]]] = [[[] for _ in group] for group in groups]
        alone = []
        for number, group in enumerate(groups):
            places = [(number, at) for at in range(len(group))]
            start, cache = self._shared_start([prompt for prompt, _ in group])
            if cache is None:
                alone += places
            else:
                found[number] = self._after(group, start, cache)
        for long in (False, True):
            alike = [(n, at) for n, at in alone if (len(groups[n][at][0]) > self._switch) == long]
            apart = self._after([groups[number][at] for number, at in alike], 0, None)
            for (number, at), values in zip(alike, apart, strict=True):
                found[number][at] = values
        return found

    def _run(self, **feed: Any) -> Any:
        with torch.no_grad():
            return self._network(**feed)

    def _shared_start(self, prompts: Sequence[Tokens]) -> tuple[int, Any]:
        if max(map(len, prompts)) > self._switch:
            return 0, None
        tokens, cache = self._kept
        first, last = min(prompts), max(prompts)
        length = sum(1 for _ in takewhile(bool, map(operator.eq, first, last)))
        length = min(length, min(map(len, prompts)) - 1)
        # The start that was read last serves again, unless these prompts share much more.
        fits = 0 < len(tokens) <= length and first[: len(tokens)] == tokens
        if fits and (len(prompts) == 1 or length - len(tokens) < _SHORTEST_SHARED):
            return len(tokens), cache
        if len(prompts) == 1 or length < _SHORTEST_SHARED or not self._shares:
            return 0, None
        ids = torch.tensor([first[:length]], device=self._network.device)
        keep = {"logits_to_keep": 1} if self._picks else {}
        cache = self._run(input_ids=ids, use_cache=True, **keep).get(self._cache_name)
        # The state of a recurrent or hybrid layer cannot be copied across a batch in this way.
        plain = type(cache) is DynamicCache and all(
            type(layer).__name__ in ("DynamicLayer", "DynamicSlidingWindowLayer")
            for layer in cache.layers
        )
        if not plain:
            self._shares = False
            return 0, None
        self._kept = (first[:length], cache)
        return length, cache

    def _after(
        self, asked: Sequence[tuple[Tokens, Tokens]], start: int, cache: Any
    ) -> list[list[float]]:
        rests = [prompt[start:] for prompt, _ in asked]
        found: list[list[float]] = [[] for _ in asked]
        most = batch_tokens(self._network.device.type)
        for batch in by_length(list(map(len, rests)), most, start):
            logits = self._last_logits([rests[at] for at in batch], start, cache)
            for at, row in zip(batch, logits.float().log_softmax(-1).cpu(), strict=True):
                found[at] = row[asked[at][1]].tolist()
        return found

    def _last_logits(self, rests: Sequence[Tokens], start: int, cache: Any) -> Any:
        device, width = self._network.device, max(map(len, rests))
        ids = torch.tensor([[*rest, *[0] * (width - len(rest))] for rest in rests], device=device)
        last = torch.tensor([len(rest) - 1 for rest in rests], device=device)
        mask = torch.arange(-start, width, device=device) <= last[:, None]
        feed: dict[str, Any] = {"input_ids": ids, "attention_mask": mask.long()}
        if self._network.config.is_encoder_decoder:
            begin = torch.full_like(ids[:, :1], self._network.config.decoder_start_token_id)
            return self._run(**feed, decoder_input_ids=begin).logits[:, 0]
        if cache is not None:
            feed[self._cache_name] = copy.deepcopy(cache)
            feed[self._cache_name].batch_repeat_interleave(len(rests))
        if self._picks:
            feed["logits_to_keep"], last = last.unique(return_inverse=True)
        logits = self._run(**feed, use_cache=cache is not None).logits
        return logits[torch.arange(len(rests), device=device), last]
