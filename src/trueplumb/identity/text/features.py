"""A response as the set of hashed patterns that it contains.

A saved model holds a weight for each bucket, so a change here needs a new model format.
"""

import hashlib
import string
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from trueplumb.identity.archives.rows import tidy
from trueplumb.stats.arrays import Bools, Ints

# Letters, words, the frame that is left without the long words, and the opening, close and sizes.
VIEWS = ("letters", "words", "frame", "edges")
VIEW_BITS = 21
BUCKETS = len(VIEWS) << VIEW_BITS
Buckets = NDArray[np.uint32]
Codes = NDArray[np.uint64]

_HEAD, _TAIL = 16_000, 4_000
# Texts are read many at a time, but no more than a processor's cache holds.
_CHARACTERS_AT_ONCE, _TEXTS_AT_ONCE = 32_000, 256
_BUCKET_BITS = (BUCKETS - 1).bit_length()
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_POWERS = np.cumprod(np.full(64, _GOLDEN))
_SHORT_WORD, _EARLY = 4, 11
_SAMPLED, _OUTLINE_BITS = 6, 2048
# A token is a run of bytes of one class. Each character of Asian scripts, and each emoji, is one.
MARK, LETTER, DIGIT, SPACE, BREAK, WIDE, EDGE = range(7)
_CLASSES = np.full(256, MARK, np.uint8)
_CLASSES[[*string.ascii_letters.encode(), *range(0x80, 0xE0)]] = LETTER
_CLASSES[list(string.digits.encode())] = DIGIT
_CLASSES[[9, 32]], _CLASSES[10], _CLASSES[0xE0:], _CLASSES[[2, 3]] = SPACE, BREAK, WIDE, EDGE
_STOPS, _ENDINGS = (np.isin(np.arange(256), list(own)) for own in (b".!?:", b"sdgy"))


class Tokens(NamedTuple):
    """Some texts' tokens, without the single spaces: each one's text, hash, class, size, ends."""

    texts: Buckets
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


def tokens_of(texts: Sequence[str]) -> Tokens:
    """Split texts into tokens, with one for the start of each and one for its end."""
    return _tokens(*_joined(texts))


def batches(texts: Iterable[str]) -> Iterator[list[str]]:
    """Yield the texts in lots that are quick to read."""
    batch, size = list[str](), 0
    for text in texts:
        batch.append(text)
        size += len(text)
        if size >= _CHARACTERS_AT_ONCE or len(batch) == _TEXTS_AT_ONCE:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def patterns(texts: Iterable[str]) -> list[Buckets]:
    """Return the sorted buckets of each plain response. All numbers count as one."""
    return [own for batch in batches(texts) for own in _patterns(batch)]


def outline(buckets: Buckets) -> str:
    """Fold a sample of a response's patterns into a few bits, from which no text can be had."""
    sample = buckets[(buckets % _SAMPLED == 0) | (buckets >> VIEW_BITS == VIEWS.index("edges"))]
    bits = np.bincount(sample // _SAMPLED % _OUTLINE_BITS, minlength=_OUTLINE_BITS) > 0
    return np.packbits(bits).tobytes().hex()


def outlined(bits: str) -> Buckets:
    """Return an outline's bits, as patterns of the frame."""
    places = np.unpackbits(np.frombuffer(bytes.fromhex(bits), np.uint8)).nonzero()[0]
    return places.astype(np.uint32) | np.uint32(VIEWS.index("frame") << VIEW_BITS)


def _patterns(texts: Sequence[str]) -> list[Buckets]:
    data, owners = _joined(texts)
    digits = data - np.uint8(ord("0")) < 10
    data[digits] = ord("0")
    kept = np.append(True, ~(digits[1:] & digits[:-1]))
    data, owners = data[kept], owners[kept]
    tokens = _tokens(data, owners)
    # Of a long word, the frame keeps whether it has a capital, and an ending such as -ed or -ly.
    ending = (tokens.last * _ENDINGS.take(tokens.last)).astype(np.uint64)
    outline = (tokens.first < ord("a")) + 2 * ending
    frame = np.where(tokens.longer_words(_SHORT_WORD), outline, tokens.codes)
    ends = owners.searchsorted(np.arange(1, len(texts) + 1, dtype=np.uint32))
    keys = np.concatenate(
        [
            *_grams(0, data.astype(np.uint64), owners, 2, 5),
            *_grams(1, tokens.codes, tokens.texts, 1, 3),
            *_grams(2, frame, tokens.texts, 2, 5),
            *_grams(3, *_edges([own[1:-1].tobytes() for own in np.split(data, ends[:-1])], tokens)),
        ]
    )
    keys.sort()
    keys = keys.compress(np.append(True, keys[1:] != keys[:-1]))
    starts = keys.searchsorted(np.arange(1, len(texts), dtype=np.uint32) << _BUCKET_BITS)
    return np.split(keys & np.uint32((1 << _BUCKET_BITS) - 1), starts)


def _joined(texts: Sequence[str]) -> tuple[NDArray[np.uint8], Buckets]:
    """Return the texts' bytes, each text between two marks, and the text that each byte is of."""
    marked = [b"\2" + text.encode() + b"\3" for text in texts]
    owners = np.arange(len(texts), dtype=np.uint32).repeat(list(map(len, marked)))
    return np.frombuffer(bytearray().join(marked), np.uint8), owners


def _tokens(data: NDArray[np.uint8], owners: Buckets) -> Tokens:
    classes = _CLASSES.take(data)
    opens = wide = classes == WIDE
    for step in (1, 2, 3) if wide.any() else ():
        classes[step:][data[:-step] >= (0xF0 if step == 3 else 0xE0)] = WIDE
    opens[0], opens[1:] = (
        True,
        wide[1:] | (classes[1:] != classes[:-1]) | (owners[1:] > owners[:-1]),
    )
    starts = opens.nonzero()[0]
    lengths = np.append(starts[1:], len(data)) - starts
    places = (np.arange(len(data)) - starts.repeat(lengths)) & (len(_POWERS) - 1)
    sums = np.append(np.uint64(0), (data * _POWERS.take(places)).cumsum())
    kept = ((classes.take(starts) != SPACE) | (lengths > 1)).nonzero()[0]
    starts, lengths = starts.take(kept), lengths.take(kept)
    codes, last = sums.take(starts + lengths) - sums.take(starts), data.take(starts + lengths - 1)
    return Tokens(owners[starts], codes, classes.take(starts), lengths, data.take(starts), last)


def _grams(
    view: int, codes: Codes, owners: Buckets, shortest: int = 1, longest: int = 1
) -> Iterator[Buckets]:
    """Yield the buckets of each length's runs within a text, with the text's number above them."""
    state, above = np.zeros(len(codes) + 1, np.uint64), owners << _BUCKET_BITS | view << VIEW_BITS
    for length in range(1, longest + 1):
        state = state[:-1] + codes[length - 1 :]
        state ^= (state >> np.uint64(29)) + np.uint64(length)
        state *= _GOLDEN
        if length >= shortest:
            keys = (state >> np.uint64(64 - VIEW_BITS)).astype(np.uint32) | above[length - 1 :]
            yield keys[owners[: len(keys)] == owners[length - 1 :]]


def _edges(texts: Sequence[bytes], tokens: Tokens) -> tuple[Codes, Buckets]:
    """Return codes of the openings, the closes and the sizes, and the text that each is of."""
    codes, numbers = tokens.codes, np.arange(len(texts), dtype=np.uint32)[:, None]
    start, end = (tokens.texts.searchsorted(numbers + step) for step in (0, 1))
    breaks = np.concatenate([[-1], (tokens.classes == BREAK).nonzero()[0], [len(codes)]])
    turn = np.minimum(breaks[breaks.searchsorted(start)], end - 1)
    closing = np.maximum(breaks[breaks.searchsorted(end) - 1], start) + 1

    def run(first: Ints, count: int) -> tuple[Codes, Bools]:
        places = first + np.arange(count)
        return codes.take(places, mode="clip"), (places >= start) & (places < end)

    (early, opens), (late, closes) = run(start + 1, _EARLY), run(closing, 3)
    sizes = 2 * np.log2(np.array(list(map(_sizes, texts))) + 1).repeat(3, axis=1)
    # Three staggered sets of bins, so that near sizes share most of theirs.
    sets = np.arange(sizes.shape[1])
    bins = (64 * sets + np.floor(sizes + sets % 3 / 3)).astype(np.uint64)
    after_stop = np.append(False, _STOPS.take(tokens.last[:-1])) & (tokens.classes == LETTER)
    parts = {
        0: (early, opens),
        1: (run(start, _EARLY)[0] * _GOLDEN + early, opens),
        2: (early[:, :3].cumsum(axis=1), opens[:, :3]),
        3: (late.cumsum(axis=1), closes),
        4: run(turn - 2, 2),
        5: run(end - 4, 3),
        7: (bins, np.ones(bins.shape, bool)),
    }
    found = [own[used] * _POWERS[at] for at, (own, used) in parts.items()]
    owners = [used.nonzero()[0].astype(np.uint32) for _, used in parts.values()]
    return (
        np.concatenate([*found, codes[after_stop] * _POWERS[6]]),
        np.concatenate([*owners, tokens.texts[after_stop]]),
    )


def _sizes(text: bytes) -> tuple[float, ...]:
    lines = list(filter(None, text.split(b"\n"))) or [b""]
    parts = len(lines), text.count(b". ") + len(lines), text.count(b",") + 1
    return len(text), len(lines), len(lines[0]), len(lines[-1]), *(len(text) / n for n in parts)
