"""What a chat server takes: a first guess from the model's name, and what its refusals teach.

A name can hide any model, as an Azure deployment's does, so nothing rests on the guess alone.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

# The fields that switch thinking off: OpenAI's, which Ollama and OpenRouter take too, and the one
# that vLLM, SGLang and llama.cpp hand to the chat template.
_EFFORT, _TEMPLATE = "reasoning_effort", "chat_template_kwargs"
_OFF = {_EFFORT: "none", _TEMPLATE: {"enable_thinking": False, "thinking": False}}
_NEW_LIMIT, _OLD_LIMIT = "max_completion_tokens", "max_tokens"
# OpenAI's reasoning models refuse a limit under 4, and some gateways one under 16.
FEW_TOKENS = 16
SHORT_LIST = 5

_OPENAIS = re.compile(r"(ft:)?(gpt-\d|o\d|chatgpt|chat-latest)")
_REASONS = re.compile(r"(ft:)?(gpt-([5-9]|[1-9]\d\b(?!-turbo))|o\d|chat-latest)")
# Those that take no reasoning_effort of none, by LiteLLM's table, and so give no log-probabilities.
_ALWAYS_REASONS = re.compile(
    r"(ft:)?(o\d|gpt-(5(-|$)|6\.[1-9]-sol))|.*(astra|rosalind|-pro\b|codex|chat-latest)"
)
_ALWAYS_THINKS = re.compile(r"gpt-oss|qwq|magistral|thinking|reasoner|\br1\b")

_NO_ROOM = re.compile(r"could not finish|max_\w*tokens.*(minimum|at least|>=)")
_NOT_TAKEN = re.compile(r"unsupported|not supported|unrecogni[sz]ed|unknown|not permitted")
_MOST_LISTED = re.compile(
    r"logprobs.*?(?:less than or equal to|at most|allowed:|<=|between 0 and|\[0,) ?([1-9]\d*)"
)
_NAMES = {_TEMPLATE: "chat_template|enable_thinking", _EFFORT: "reasoning|thinking|effort"}
_SCHEMA = re.compile(r"response_format|schema|structured|grammar|json mode")


@dataclass(frozen=True)
class Dialect:
    """How requests are put. `off` holds the switches that are sent, and `tried` all that ever were.

    A model that `thinks` is given room for that, and its answer is read from what follows.
    """

    limit: str = _OLD_LIMIT
    fewest_tokens: int = 1
    top: int = 20
    temperature: bool = True
    schema: bool = True
    off: tuple[str, ...] = ()
    tried: frozenset[str] = frozenset()
    thinks: bool = False

    @classmethod
    def of(cls, model: str, *, at_openai: bool, effort: object = None) -> Self:
        """Guess from a model's name, and from any reasoning effort that the user asks for."""
        name = model.lower().rpartition("/")[2]
        limit = _NEW_LIMIT if at_openai or _OPENAIS.match(name) else _OLD_LIMIT
        thinks = effort not in (None, "none")
        if not _REASONS.match(name):
            return cls(limit, thinks=thinks or bool(_ALWAYS_THINKS.search(name)))
        own = cls(limit, FEW_TOKENS, SHORT_LIST, tried=frozenset(_OFF))
        if thinks or (effort is None and _ALWAYS_REASONS.match(name)):
            return replace(own, temperature=False, thinks=True)
        return replace(own, off=(_EFFORT,))

    @property
    def is_openais(self) -> bool:
        """Whether the server takes OpenAI's name for the limit, which Ollama ignores."""
        return self.limit == _NEW_LIMIT

    @property
    def switches(self) -> dict[str, Any]:
        """The fields that switch thinking off."""
        return {name: _OFF[name] for name in self.off}

    def switched_off(self, *names: str) -> Self:
        """Return the dialect with those of these switches, or of all, that were never tried."""
        new = [name for name in names or _OFF if name not in self.tried]
        return replace(self, off=(*self.off, *new), tried=self.tried | {*new})

    def after_refusal(self, cause: str, *, works: bool, is_revised: bool) -> Iterator[Self]:
        """Yield the changes that a refusal's words suggest, the likeliest first.

        A dialect that `works` is refused for a row's own sake, or for want of room. Of one that
        `is_revised`, a refusal that names nothing is laid to the last switch.
        """
        said = cause.lower()
        if works:
            yield replace(self, thinks=self.thinks or bool(_NO_ROOM.search(said)))
            return
        if _NO_ROOM.search(said):
            yield replace(self, fewest_tokens=FEW_TOKENS)
            yield self.switched_off(_EFFORT)
            yield replace(self, thinks=True)
        elif self.limit in said and _NOT_TAKEN.search(said) and self.limit not in self.tried:
            other = _OLD_LIMIT if self.is_openais else _NEW_LIMIT
            yield replace(self, limit=other, tried=self.tried | {other})
        if most := _MOST_LISTED.search(said):
            yield replace(self, top=min(int(most[1]), self.top))
            return
        if "temperature" in said or "logprob" in said:
            # OpenAI's reasoning models take neither while they reason.
            yield self.switched_off(_EFFORT)
            yield replace(self, temperature=self.temperature and "temperature" not in said)
            return
        if _SCHEMA.search(said):
            yield replace(self, schema=False)
        named = [name for name in self.off if re.search(_NAMES[name], said)]
        for name in reversed(named or (self.off if is_revised else ())):
            yield replace(self, off=tuple(own for own in self.off if own != name))

    def change_from(self, before: Self) -> str:
        """Say what was learned, as a clause."""
        changes = {
            "it thinks before it answers, so it is given room to, and its answer is read from "
            "what follows": self.thinks > before.thinks,
            "it would think before it answers, so it is asked not to": {*self.off} > {*before.off},
            f"it lists at most {self.top} tokens": self.top < before.top,
            "it takes no temperature, so its answers may vary": self.temperature
            < before.temperature,
            "its replies cannot be held to a schema": self.schema < before.schema,
            f"it takes its limit as {self.limit}": self.limit != before.limit,
            f"it needs room for {FEW_TOKENS} tokens": self.fewest_tokens > before.fewest_tokens,
        }
        refused = f"it does not take {' or '.join(sorted({*before.off} - {*self.off}))}"
        return next((words for words, is_so in changes.items() if is_so), refused)
