"""A turn's sentences."""

import re

MOST_SENTENCES = 40
# It begins with a set of characters, which `re` looks for far faster than for anything else.
_SENTENCE_END = re.compile(
    r"[.!?…\"'”’)。！？\n](?:(?<=[。！？\n])|"  # noqa: RUF001
    r"(?<!\b[A-Z]\.)(?<!\b[DM]r\.)(?<!\bMs\.)(?<!\bMrs\.)(?<!\be\.g\.)(?<!\bi\.e\.)(?<!^\d\.)"
    r"(?:(?<=[.!?…])|(?<=[.!?][\"'”’)]))[^\S\n]+(?![a-z]))",  # noqa: RUF001
    re.MULTILINE,
)


def sentences(text: str) -> list[str]:
    """Split a turn into pieces that it holds word for word. The last allowed takes the rest."""
    ends = [*(match.end() for match in _SENTENCE_END.finditer(text)), len(text)]
    spans = [(a, b) for a, b in zip([0, *ends], ends, strict=False) if text[a:b].strip()]
    if len(spans) > MOST_SENTENCES:
        spans[MOST_SENTENCES - 1 :] = [(spans[MOST_SENTENCES - 1][0], len(text))]
    return [text[start:end].strip() for start, end in spans] or [text]
