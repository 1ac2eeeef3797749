"""Numbers that stand for ids and other cells, and are the same in every release."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from trueplumb.files.column import Column
from trueplumb.stats.arrays import Amounts, Bools, Ints

Digests = NDArray[np.uint64]
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_SLAB_BYTES, _MOST_DIGITS = 2**24, 18


def mixed(values: Amounts) -> Digests:
    """Scramble 64 bits, as SplitMix64 does (Steele, Lea and Flood 2014)."""
    x: Digests = values.astype(np.uint64) + _GOLDEN
    x = (x ^ (x >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ (x >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return x ^ (x >> np.uint64(31))


def digest_of_rows(*columns: Amounts) -> Digests:
    """Digest each row of some arrays of numbers, which may be matrices."""
    digest = np.zeros(len(columns[0]), np.uint64)
    for values in (own for column in columns for own in np.atleast_2d(column.T)):
        bits = values.astype(np.float64).view(np.uint64) if values.dtype.kind == "f" else values
        digest = mixed(digest ^ bits.astype(np.uint64))
    return digest


def keys_of(column: Column) -> tuple[Ints, Bools]:
    """Return a key for each id, and which are blank. Ids that count up get keys that do.

    An index of such keys grows at its end alone. The id 7 is also "7", "007" and 7.0.
    """
    values = column.values
    if not values.dtype.is_integer() or values.dtype == pl.UInt64:
        values = column.strings.cast(pl.Int64, strict=False)
    if not values.null_count():
        return values.cast(pl.Int64).to_numpy(), np.zeros(len(values), bool)
    texts = column.strings.fill_null("").str.strip_chars()
    if texts.str.contains(".0", literal=True).any():
        texts = texts.str.replace(r"^(\d+)\.0+$", "$1")
    cell, stem = pl.col("cell"), pl.col("cell").str.strip_chars_end("0123456789")
    digits = cell.str.slice(stem.str.len_chars())
    is_number = digits.str.len_bytes().is_between(1, _MOST_DIGITS)
    parts = pl.DataFrame({"cell": texts}).select(
        stem=pl.when(is_number).then(stem).otherwise(cell),
        number=pl.when(is_number).then(digits.cast(pl.Int64, strict=False)).otherwise(-1),
    )
    keys = _digests(parts["stem"]).view(np.int64) + parts["number"].to_numpy()
    return keys, texts.is_in(["", "NaN", "nan", "None", "null"]).to_numpy()


def _digests(texts: pl.Series) -> Digests:
    """The empty text has 0."""
    if len(texts) > 1 and (texts == texts[0]).all():
        return np.repeat(_digests(texts.head(1)), len(texts))
    words = max(-(-int(texts.str.len_bytes().to_numpy().max(initial=0)) // 8), 1)
    salts, slab = mixed(np.arange(words)), max(_SLAB_BYTES // (8 * words), 1)
    digests = np.zeros(len(texts), np.uint64)
    for start in range(0, len(texts), slab):
        cells = texts.slice(start, slab).cast(pl.Binary).to_numpy().astype(f"S{8 * words}")
        padded = cells.view("<u8").reshape(-1, words)
        digests[start : start + slab] = (mixed(padded ^ salts) - mixed(salts)).sum(axis=1)
    return digests
