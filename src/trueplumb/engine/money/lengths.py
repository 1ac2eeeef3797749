"""How long a reply is likely to be. Reasoning is billed as output, whether or not it is shown."""

import re
from typing import Any

from trueplumb.models.answers import dig
from trueplumb.models.remote.usage import token_count

_ANSWER_TOKENS = 16
_THINKING_TOKENS = {"minimal": 100, "low": 250, "high": 1_500, "xhigh": 3_000, "max": 3_000}
_USUAL_THINKING_TOKENS = 500
# Where OpenAI, OpenRouter, Anthropic, Ollama, vLLM, llama.cpp and Qwen are told how much to think.
_SWITCHES = (
    ("reasoning_effort",),
    ("reasoning", "effort"),
    ("reasoning", "enabled"),
    ("thinking", "type"),
    ("output_config", "effort"),
    ("think",),
    ("chat_template_kwargs", "enable_thinking"),
    ("enable_thinking",),
)
_OFF = (False, "none", "disabled")
# Any other chat model is taken to think, since an estimate that is too low does more harm.
_ONLY_WHEN_TOLD = re.compile(
    r"gpt-[34]|claude-(3|[a-z]+-4)|non-reasoning|instruct(?!.*think)|^(?!.*(nemotron|r1)).*llama",
    re.IGNORECASE,
)


def likely_tokens(body: Any, most: int, *, writes: bool, beyond: int = 0) -> int:
    """Return the likely output of a request whose limit is `most`, for an answer or for a text.

    Its thinking may go `beyond` that limit by so many tokens.
    """
    samples = token_count(dig(body, "n")) or 1
    each = most // samples
    answer = each // 4 if writes else _ANSWER_TOKENS
    return samples * min(answer + _thinking(body), each + beyond)


def _thinking(body: Any) -> int:
    said = [value for path in _SWITCHES if (value := dig(body, *path)) is not None]
    if dig(body, "messages") is None or any(value in _OFF for value in said):
        return 0
    if said:
        return max(_THINKING_TOKENS.get(str(value), _USUAL_THINKING_TOKENS) for value in said)
    return 0 if _ONLY_WHEN_TOLD.search(str(dig(body, "model"))) else _USUAL_THINKING_TOKENS
