"""The next token's distribution after many prompts, reading what they share only once."""

import copy
import inspect
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import torch
from transformers import DynamicCache

from trueplumb.models.local.batches import batch_tokens, by_length

Tokens = tuple[int, ...]

# A shorter shared start costs more to copy than to read again.
_SHORTEST_SHARED = 48


class Prompt(NamedTuple):
    """A prompt's tokens, and those whose log-probabilities after it are wanted."""

    tokens: Tokens
    wanted: Tokens


class NextToken:
    """Runs a language model. Prompts are padded on the right, where no real token can see it."""

    def __init__(self, network: Any) -> None:
        self._network = network
        takes = inspect.signature(network.forward).parameters
        self._picks = "logits_to_keep" in takes
        # transformers 5 renamed this argument.
        self._cache_name = "cache" if "cache" in takes else "past_key_values"
        self._shares = not network.config.is_encoder_decoder
        config, name = network.config.get_text_config(), "original_max_position_embeddings"
        rope = getattr(config, "rope_parameters", None) or {}
        # Past this length, LongRoPE reads every token of a batch in another way.
        self._switch = math.inf
        if rope.get("rope_type") == "longrope":
            self._switch = rope.get(name) or getattr(config, name)
        self._kept: tuple[Tokens, Any] = ((), None)

    def log_probabilities(self, groups: Iterable[Sequence[Prompt]]) -> dict[Prompt, list[float]]:
        """Read every prompt. Those of one group are likely to start alike."""
        read, alone = dict[Prompt, list[float]](), list[Prompt]()
        with torch.no_grad():
            for group in groups:
                start, cache = self._shared_start([prompt.tokens for prompt in group])
                if cache is None:
                    alone += group
                else:
                    read |= self._after(group, start, cache)
            for long in (False, True):
                read |= self._after([p for p in alone if (len(p.tokens) > self._switch) == long])
        return read

    def _shared_start(self, prompts: Sequence[Tokens]) -> tuple[int, Any]:
        if max(map(len, prompts)) > self._switch:
            return 0, None
        tokens, cache = self._kept
        first, most = min(prompts), min(map(len, prompts)) - 1
        length = next((at for at, t in enumerate(max(prompts)[:most]) if t != first[at]), most)
        # The start that was read last serves again, unless these prompts share much more.
        fits = 0 < len(tokens) <= length and first[: len(tokens)] == tokens
        if fits and (len(prompts) == 1 or length - len(tokens) < _SHORTEST_SHARED):
            return len(tokens), cache
        if len(prompts) == 1 or length < _SHORTEST_SHARED or not self._shares:
            return 0, None
        ids = torch.tensor([first[:length]], device=self._network.device)
        keep = {"logits_to_keep": 1} if self._picks else {}
        cache = self._network(input_ids=ids, use_cache=True, **keep).get(self._cache_name)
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
        self, prompts: Sequence[Prompt], start: int = 0, cache: Any = None
    ) -> Iterator[tuple[Prompt, list[float]]]:
        rests = [prompt.tokens[start:] for prompt in prompts]
        for batch in by_length([*map(len, rests)], batch_tokens(self._network.device.type), start):
            logits = self._last_logits([rests[at] for at in batch], start, cache)
            for at, row in zip(batch, logits.float().log_softmax(-1).cpu(), strict=True):
                yield prompts[at], row[list(prompts[at].wanted)].tolist()

    def _last_logits(self, rests: Sequence[Tokens], start: int, cache: Any) -> Any:
        device, width = self._network.device, max(map(len, rests))
        ids = torch.tensor([[*rest, *[0] * (width - len(rest))] for rest in rests], device=device)
        last = torch.tensor([len(rest) - 1 for rest in rests], device=device)
        mask = torch.arange(-start, width, device=device) <= last[:, None]
        feed: dict[str, Any] = {"input_ids": ids, "attention_mask": mask.long()}
        if self._network.config.is_encoder_decoder:
            begin = torch.full_like(ids[:, :1], self._network.config.decoder_start_token_id)
            return self._network(**feed, decoder_input_ids=begin).logits[:, 0]
        if cache is not None:
            feed[self._cache_name] = copy.deepcopy(cache)
            feed[self._cache_name].batch_repeat_interleave(len(rests))
        if self._picks:
            feed["logits_to_keep"], last = last.unique(return_inverse=True)
        logits = self._network(**feed, use_cache=cache is not None).logits
        return logits[torch.arange(len(rests), device=device), last]
