"""All that a learned judge reads: the user's words, and the assistant's words and calls.

It reads no id, model, field or system prompt, since any of those may give a label away. Nor does
it read tools' results, which hold customers' records and tell little.
"""

import re
import zlib
from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

from trueplumb.judge.checks.check import Check
from trueplumb.judge.transcripts.conversation import Conversation, Message

# Terms share so few codes that a code names no term.
CODES = 1 << 20
_ADDRESS = re.compile(r"(?<!\S)\S+(?:@|://)\S+")
# Scripts from Thai to Chinese have no spaces, so each of their letters is a word.
_UNSPACED = "\u0e00-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|[^\W{_UNSPACED}]+")
_SPEAKERS = ("user", "assistant")
_DIGIT = re.compile(r"\d")


def turns_read(conversation: Conversation, check: Check) -> Iterator[tuple[int, Message]]:
    """Yield the turns with their numbers. A check of the last reply reads only that exchange."""
    said, first = list(enumerate(conversation.messages, 1)), 1
    if check.window == "last":
        said = said[: conversation.replies[-1]]
        first = max((turn for turn, message in said if message.role == "user"), default=1)
    return ((turn, message) for turn, message in said[first - 1 :] if message.role in _SPEAKERS)


def terms_of(message: Message) -> list[str]:
    """Return the words and the pairs of words. All that have a digit are one, as are addresses."""
    text = _ADDRESS.sub("0", message.content.casefold())
    words = ["#" if _DIGIT.search(word) else word for word in _WORD.findall(text)]
    return [*words, *map(" ".join, pairwise(words))]


def code_of(message: Message, term: str) -> int:
    """Return the code of a term from one speaker."""
    return zlib.crc32(f"{message.role} {term}".encode(errors="replace")) % CODES


def counts_of(conversation: Conversation, check: Check) -> Counter[int]:
    """Count a conversation's terms by their codes."""
    turns = turns_read(conversation, check)
    return Counter(code_of(message, term) for _, message in turns for term in terms_of(message))
