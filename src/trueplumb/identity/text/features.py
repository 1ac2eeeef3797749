"""A response as the set of hashed patterns that it contains.

A saved model holds a weight for each bucket, so a change here needs a new model format.
"""

import hashlib
import math
import re
import string
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trueplumb.identity.archives.rows import tidy
from trueplumb.stats.arrays import Bools

# Letters, words, the frame that is left without the long words, and the opening, close and sizes.
VIEWS = ("letters", "words", "frame", "edges")
VIEW_BITS = 21
BUCKETS = len(VIEWS) << VIEW_BITS
Buckets = NDArray[np.uint32]
Codes = NDArray[np.uint64]

_HEAD, _TAIL = 16_000, 4_000
_NUMBER = re.compile(rb"[0-9]+")
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_POWERS = np.cumprod(np.full(64, _GOLDEN))
_SHORT_WORD, _EARLY = 4, 11
# A token is a run of bytes of one class. Each character of Asian scripts, and each emoji, is one.
MARK, LETTER, DIGIT, SPACE, BREAK, WIDE, EDGE = range(7)
_CLASSES = np.full(256, MARK, np.uint8)
_CLASSES[[*string.ascii_letters.encode(), *range(0x80, 0xE0)]] = LETTER
_CLASSES[list(string.digits.encode())] = DIGIT
_CLASSES[[9, 32]], _CLASSES[10], _CLASSES[0xE0:], _CLASSES[[2, 3]] = SPACE, BREAK, WIDE, EDGE
_STOPS, _ENDINGS = (np.isin(np.arange(256), list(own)) for own in (b".!?:", b"sdgy"))


class Tokens(NamedTuple):
    """A text's tokens, without the single spaces: each one's hash, class, length and two ends."""

    codes: Codes
    classes: NDArray[np.uint8]
    lengths: NDArray[np.intp]
    first: NDArray[np.uint8]
    last: NDArray[np.uint8]

    def longer_words(self, than: int) -> Bools:
        """Mark the words of more than so many bytes."""
        return np.asarray((self.classes == LETTER) & (self.lengths > than))


def plain(text: str) -> str:
    """Return what is read of a response: no trace of saving, and only the ends of a long one."""
    text = tidy(text)
    return text if len(text) <= _HEAD + _TAIL else text[:_HEAD] + text[-_TAIL:]


def digest(text: str) -> int:
    """Return 63 bits of a text's hash."""
    return int.from_bytes(hashlib.sha256(text.encode(errors="replace")).digest()[:8]) >> 1


def tokens_of(text: bytes) -> Tokens:
    """Split UTF-8 into tokens, with one for its start and one for its end."""
    data = np.frombuffer(b"\2" + text + b"\3", np.uint8)
    classes = _CLASSES.take(data)
    opens = wide = classes == WIDE
    for step in (1, 2, 3) if wide.any() else ():
        classes[step:][data[:-step] >= (0xF0 if step == 3 else 0xE0)] = WIDE
    opens[0], opens[1:] = True, wide[1:] | (classes[1:] != classes[:-1])
    starts = opens.nonzero()[0]
    lengths = np.append(starts[1:], len(data)) - starts
    places = (np.arange(len(data)) - starts.repeat(lengths)) % len(_POWERS)
    codes = np.add.reduceat(data * _POWERS.take(places), starts)
    kept = ((classes[starts] != SPACE) | (lengths > 1)).nonzero()[0]
    starts, lengths = starts[kept], lengths[kept]
    return Tokens(codes[kept], classes[starts], lengths, data[starts], data[starts + lengths - 1])


def patterns(text: str) -> Buckets:
    """Return the sorted buckets of a plain response. All numbers count as one."""
    raw = _NUMBER.sub(b"0", text.encode())
    tokens = tokens_of(raw)
    # Of a long word, the frame keeps whether it has a capital, and an ending such as -ed or -ly.
    ending = (tokens.last * _ENDINGS[tokens.last]).astype(np.uint64)
    outline = (tokens.first < ord("a")) + 2 * ending
    views = (
        _grams(np.frombuffer(b"\2" + raw + b"\3", np.uint8).astype(np.uint64), 2, 5),
        _grams(tokens.codes, 1, 3),
        _grams(np.where(tokens.longer_words(_SHORT_WORD), outline, tokens.codes), 2, 5),
        _grams(_edges(raw, tokens), 1, 1),
    )
    buckets = np.concatenate([view | np.uint32(at << VIEW_BITS) for at, view in enumerate(views)])
    buckets.sort()
    return np.compress(np.append(True, buckets[1:] != buckets[:-1]), buckets)


def _grams(codes: Codes, shortest: int, longest: int) -> Buckets:
    state, grams = np.zeros(len(codes) + 1, np.uint64), []
    for length in range(1, longest + 1):
        state = state[:-1] + codes[length - 1 :]
        state ^= (state >> np.uint64(29)) + np.uint64(length)
        state *= _GOLDEN
        if length >= shortest:
            grams.append(state)
    return (np.concatenate(grams) >> np.uint64(64 - VIEW_BITS)).astype(np.uint32)


def _edges(text: bytes, tokens: Tokens) -> Codes:
    codes, breaks = tokens.codes, (tokens.classes == BREAK).nonzero()[0]
    turn, closing = (breaks[0], breaks[-1] + 1) if len(breaks) else (len(codes) - 1, 1)
    early, lines = codes[: _EARLY + 1], [line for line in text.split(b"\n") if line] or [b""]
    sizes = (
        len(text),
        len(lines),
        len(lines[0]),
        len(lines[-1]),
        len(text) / len(lines),
        len(text) / (text.count(b". ") + len(lines)),
        len(text) / (text.count(b",") + 1),
    )
    # Three staggered sets of bins, so that near sizes share most of theirs.
    bins = [
        (3 * at + shift) * 64 + int(2 * math.log2(size + 1) + shift / 3)
        for at, size in enumerate(sizes)
        for shift in range(3)
    ]
    parts = (
        early[1:],
        early[:-1] * _GOLDEN + early[1:],
        codes[1:4].cumsum(),
        codes[closing : closing + 3].cumsum(),
        codes[max(turn - 2, 0) : turn],
        codes[-4:-1],
        codes[1:][_STOPS[tokens.last[:-1]] & (tokens.classes[1:] == LETTER)],
        np.array(bins, np.uint64),
    )
    return np.concatenate([part * _POWERS[at] for at, part in enumerate(parts)])
