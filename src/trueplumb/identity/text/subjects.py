"""What a response is about, as far as that can be told apart from who wrote it."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import chain, pairwise

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from trueplumb.identity.text.features import (
    DIGIT,
    VIEW_BITS,
    WIDE,
    Buckets,
    Tokens,
    batches,
    digest,
    tokens_of,
)
from trueplumb.stats.arrays import NO_ROWS, Bools, Floats, Ints

ANCHORS = 8
# The first bytes, in UTF-8, of dashes and arrows, and of full-width forms and emoji.
_SYMBOLS, _FORMS = 0xE2, 0xEF
_TOPIC_WORDS = 10


def word_counts(texts: Iterable[str]) -> tuple[Ints, Ints, Ints]:
    """Return each text's number, the hash of a word in it, and how often that comes."""
    keys, done = [NO_ROWS], 0
    for batch in batches(text.lower() for text in texts):
        tokens = tokens_of(batch)
        words = _are_words(tokens)
        hashes = (tokens.codes[words] >> 32).astype(np.int64)
        keys.append((tokens.texts[words].astype(np.int64) + done) << 32 | hashes)
        done += len(batch)
    pairs, counts = np.unique(np.concatenate(keys), return_counts=True)
    return pairs >> 32, pairs & 0xFFFF_FFFF, counts


def words_of(texts: Sequence[str]) -> list[Counter[int]]:
    """Count each text's words by their hashes."""
    numbers, words, counts = word_counts(texts)
    ends = pairwise(numbers.searchsorted(range(len(texts) + 1)))
    pairs = list(zip(words.tolist(), counts.tolist(), strict=True))
    return [Counter(dict(pairs[start:end])) for start, end in ends]


def _are_words(tokens: Tokens) -> Bools:
    letters = (tokens.classes == WIDE) & (tokens.first != _SYMBOLS) & (tokens.first < _FORMS)
    return np.asarray(tokens.longer_words(2) | letters)


def topics(texts: Sequence[str], twins: Sequence[int] | None = None) -> list[Buckets]:
    """Return the few words that mark each text out. Models on one item mostly agree on them.

    Texts with one value in `twins` use a word once between them.
    """
    counts = words_of(texts)
    uses = zip(twins or range(len(texts)), counts, strict=True)
    users = Counter(word for _, word in {(twin, word) for twin, own in uses for word in own})
    marked = []
    for own in counts:
        shared = (w for w in own if users[w] > 1)
        ranked = sorted(((0.5 - own[w]) * math.log(len(texts) / users[w]), w) for w in shared)
        buckets = {word >> (32 - VIEW_BITS) for _, word in ranked[:_TOPIC_WORDS]}
        marked.append(np.array(sorted(buckets), np.uint32))
    return marked


def partner_ranks(pairs: Sequence[tuple[str, str]]) -> Floats:
    """Return the share of the other pairs' second texts that each first one is further from."""
    # A short answer has no words, so each whole text counts as one.
    counts = words_of(texts := list(chain(*pairs)))
    for own, text in zip(counts, texts, strict=True):
        own[digest(text) >> 31] += 1
    users = Counter(chain(*counts))
    columns = {word: at for at, word in enumerate(users)}
    cells = [
        (math.log(len(counts) / users[word]) * count**0.5, row, columns[word])
        for row, own in enumerate(counts)
        for word, count in own.items()
    ]
    weights, *places = zip(*cells, strict=True)
    table = sparse.csr_array((weights, tuple(places)))
    lengths = np.sqrt(table.multiply(table).sum(axis=1))[1::2] + 1e-9
    near = ((table[0::2] @ table[1::2].T).toarray() / lengths).round(9)
    lead: Floats = np.sign(near.diagonal()[:, None] - near).sum(axis=1)
    return 0.5 + lead / (2 * len(near) - 2)


def marks_of(text: str) -> Counter[int]:
    """Count the words, and the pairs of neighbouring numbers, that may be taken from an item."""
    tokens = tokens_of([text.lower()])
    marks = Counter((tokens.codes[_are_words(tokens)] >> 32).tolist())
    numbers = tokens.codes[tokens.classes == DIGIT]
    numbers[1:] += 3 * numbers[:-1]
    marks.update(2 * (numbers >> 32).tolist())
    return marks


def anchors(items: Sequence[Sequence[str]]) -> NDArray[np.uint32]:
    """Return the rarest marks that most responses to each item share, padded with zeros.

    A new response without them is probably to another item, whatever its id says.
    """
    shared, recent = [], lru_cache(2_000)(marks_of)
    for texts in items:
        marks = [recent(text) for text in texts]
        votes = marks[0] if len(marks) == 1 else Counter(chain(*marks))
        shared.append([m for m, count in votes.items() if count >= max(2, 0.75 * len(marks))])
    users = Counter(chain(*shared))
    table = np.zeros((len(items), ANCHORS), np.uint32)
    for at, own in enumerate(shared):
        ranked = sorted((users[mark], mark) for mark in own)[:ANCHORS]
        rarest = [mark for n, mark in ranked if n <= min(2 * ranked[0][0], len(items) / 5)]
        table[at, : len(rarest)] = rarest
    return table


def is_anchored(text: str, own: NDArray[np.uint32]) -> bool | None:
    """Say whether a response holds a third of an item's anchors; None if the item has none."""
    if not (wanted := set(own.tolist()) - {0}):
        return None
    return 3 * len(wanted & marks_of(text).keys()) >= len(wanted)
