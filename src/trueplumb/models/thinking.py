"""Where a model's reasoning ends and its answer begins."""

import re

_TAGS = ("think", "thinking", "thought", "reasoning", "seed:think")
# Besides those tags: Mistral's, Kimi's, Cohere's, Gemma's, and the channels of OpenAI's harmony.
_OPENINGS = (
    *(f"<{tag}>" for tag in _TAGS),
    *("[THINK]", "◁think▷", "<|START_THINKING|>", "<|channel>", "<|channel|>", "<|start|>"),
)
_CLOSING = re.compile(
    rf"</(?:{'|'.join(_TAGS)})>|\[/THINK\]|◁/think▷|<\|END_THINKING\|>|<channel\|>"
    r"|<\|channel\|>final.{0,40}?<\|message\|>|assistantfinal"
)
# Harmony, from a server that drops its special tokens.
_BARE_HARMONY = re.compile(r"analysis(?:[A-Z]|$)")
_END_OF_TURN = re.compile(r"(?:<\|(?:return|end)\|>\s*)+$")


def answer_start(text: str) -> int | None:
    """Return where the answer begins: 0 if no reasoning comes first, None if that never ends."""
    start = text.lstrip()
    opens = start.startswith(_OPENINGS) or _BARE_HARMONY.match(start)
    # Some templates open the tag in the prompt.
    if not opens and "</think>" not in text:
        return 0
    return max((closing.end() for closing in _CLOSING.finditer(text)), default=None)


def without_thinking(text: str) -> str:
    """Return a reply without any reasoning that comes before it."""
    start = answer_start(text)
    return "" if start is None else _END_OF_TURN.sub("", text[start:]).strip()


def may_open_thinking(text: str) -> bool:
    """Say whether a reply that was cut short could be the first token or two of reasoning."""
    # The words are how models begin whose template has opened the tag for them.
    usual = text.strip() in ("", "Okay", "Alright", "Hmm", "Thinking")
    return usual or any(opening.startswith(text.strip()) for opening in _OPENINGS)


def closed(prompt: str) -> str:
    """End a chat template's prompt so that the answer comes next, though the model would think."""
    if prompt.rstrip().endswith("<think>"):
        return f"{prompt}\n</think>\n\n"
    harmony = prompt.endswith("<|start|>assistant")
    return f"{prompt}<|channel|>final<|message|>" if harmony else prompt
