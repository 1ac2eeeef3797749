"""The sheet of conversations to label, with the turns that matter."""

from collections import Counter, defaultdict
from collections.abc import Collection, Sequence

from trueplumb.judge.checks.check import Check
from trueplumb.judge.transcripts.conversation import Conversation, Message
from trueplumb.predictions.sheets import sheet_of

# Excel cuts a cell at 32,767 characters.
FULLEST_CELL = 30_000
_START = 200


def blank_sheet(conversations: Sequence[Conversation], checks: Sequence[Check]) -> bytes:
    """Write conversations to label. The judge's verdicts are left out, so that they sway nobody."""
    rows = [["id", "model", "text", *(check.id for check in checks)]]
    for conversation, text in zip(conversations, texts_to_label(conversations), strict=True):
        rows.append([conversation.id, conversation.model, text, *[""] * len(checks)])
    return sheet_of(rows)


def texts_to_label(conversations: Sequence[Conversation]) -> list[str]:
    """Write each conversation, less the lines that most of its model's system prompts have.

    Every word of the user and the assistant is there. So is what a reply may misreport: a prompt's
    own lines and the tools' results, unless they would push the last turns out of a cell.
    """
    sizes, lines = Counter(c.model for c in conversations), defaultdict[str, Counter[str]](Counter)
    for own in conversations:
        prompts = (message.content for message in own.messages if message.role == "system")
        lines[own.model].update({line for prompt in prompts for line in prompt.splitlines()})
    stock = {
        model: {line for line, n in lines[model].items() if n > max(size / 2, 1)}
        for model, size in sizes.items()
    }
    return [_text(own, stock[own.model]) for own in conversations]


def _text(conversation: Conversation, stock: Collection[str]) -> str:
    for most in (FULLEST_CELL, 3_000, 1_000, _START):
        turns = (f"{m.role.capitalize()}: {_turn(m, stock, most)}" for m in conversation.messages)
        if len(text := "\n\n".join(turns)) <= FULLEST_CELL:
            break
    return text


def _turn(message: Message, stock: Collection[str], most: int) -> str:
    text = message.content
    if message.role == "system":
        own = "\n".join(line for line in text.splitlines() if line not in stock)
        if (shared := len(text) - len(own)) > 2 * _START and stock:
            text = f"[{shared:,} characters that most conversations share]\n{own}".strip()
    if message.role in ("system", "tool") and len(text) > most + _START:
        return f"{text[:most]} [and {len(text) - most:,} more characters]"
    return text
