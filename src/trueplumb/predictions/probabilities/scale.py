"""Decide, once for a whole file, whether its numbers are probabilities, percentages or logits."""

import numpy as np
import polars as pl
from scipy import special

from trueplumb.files import names
from trueplumb.predictions.draft import Draft
from trueplumb.predictions.hints import FoundScale
from trueplumb.predictions.probabilities.matrix import Matrix
from trueplumb.predictions.probabilities.source import Source, shared_words
from trueplumb.spelling import named
from trueplumb.stats.arrays import Bools, Floats
from trueplumb.stats.calibration.rounding import find_grid, sums_to_one

PLURALS = {
    "probability": "probabilities",
    "percent": "percentages",
    "logit": "logits",
    "log probability": "log-probabilities",
}

# fastText's 1.00001 and its like are rounding, not faults.
OVERSHOOT = 1e-4


def scale_of_column(draft: Draft, source: Source) -> FoundScale:
    """Return the scale of a single column, or ask for it where its values fit none."""
    table, hints, column = draft.table, draft.hints, source.columns[0]
    signed = column.values.dtype == pl.String and column.sample.values.str.contains("%").any()
    if hints.scale is not None:
        return "probability" if signed and hints.scale == "percent" else hints.scale
    if (said := named_scale(source)) is not None:
        return said
    if in_range(column.numbers).all():
        return "probability"
    numbers = column.numbers[np.isfinite(column.numbers)]
    outside = int(np.count_nonzero(~in_range(numbers)))
    if outside == 0 or signed:
        return "probability"
    if "%" in column.name or names.PERCENT_WORDS & column.words:
        return "percent"
    if outside < max(0.2 * numbers.size, 5) and 2 * outside <= numbers.size:
        return "probability"
    # Ratings out of 5 or 10 are above 1 too, so percentages must reach further than they do.
    percentages = np.mean((numbers >= 0) & (numbers <= 100)) >= 0.9 and np.mean(numbers > 20) > 0.05
    shares = numbers[(numbers > 0.3) & (numbers <= 1)]
    if percentages and shares.size > 4 * np.count_nonzero((numbers > 1) & (numbers <= 10)):
        row = int(np.argmax(column.numbers == shares[0]))
        raise table.error(
            f"{source.title} seems to mix percentages, such as {numbers.max():g}, with shares, "
            f"such as {shares[0]:g} on {table.unit} {table.lines[row]}. Write them all in one "
            f"way, or say {named('scale', 'percent')} if they are all percentages."
        )
    if percentages and outside > 0.5 * numbers.size:
        return "percent"
    where = (
        f"{outside:,} of the {numbers.size:,} values in {source.title} lie outside 0 to 1 "
        f"(they run from {numbers.min():g} to {numbers.max():g})."
    )
    logit = f"If they are logits, say {named('scale', 'logit')}."
    if numbers.max() <= 0:
        mend = f'If they are log-probabilities, name their column "logprob". {logit}'
    elif numbers.min() < 0:
        mend = logit
    else:
        mend = (
            f"If they are percentages, say {named('scale', 'percent')}. A rating, such as 1 "
            "to 10, is no probability: write the one that each rating stands for."
        )
    raise table.error(
        f"{where} {mend} If those rows are faulty, {named('scale', 'probability')} counts "
        "them against a pass."
    )


def scale_of_matrix(draft: Draft, matrix: Matrix) -> FoundScale:
    """Return the scale of distributions, from the rows that are complete."""
    if draft.hints.scale is not None:
        return draft.hints.scale
    source, rows = matrix.source, draft.of_kept(matrix.numbers)
    if matrix.tokens and (rows < 0).any() and not (rows > OVERSHOOT).any():
        # The same few tokens in every row are options, which share out the whole.
        as_stated = matrix.top_k or sums_to_one(np.exp(rows), None).all()
        return "log probability" if as_stated else "logit"
    if named_scale(source) is not None:
        return "logit"
    if not len(rows):
        return "probability"
    rows = rows[:: max(rows.size // 2_000_000, 1)]
    negative = (rows < -OVERSHOOT).any(axis=1)
    outside = negative | (rows > 1 + OVERSHOOT).any(axis=1)
    with np.errstate(invalid="ignore", over="ignore"):
        whole = sums_to_one(rows, find_grid(rows))
        hundred = sums_to_one(rows / 100, find_grid(rows / 100)) & ~negative
        if matrix.top_k and np.mean(rows > 20) > 0.05:
            hundred |= ~negative & (np.nansum(rows, axis=1) < 100)
        whole |= matrix.top_k & ~outside & (np.nansum(rows, axis=1) < 1)
    if np.mean(whole & ~outside) >= 0.25 or np.mean(whole) >= 0.5 >= np.mean(outside):
        return "probability"
    if np.mean(hundred) >= 0.5:
        return "percent"
    if np.mean(negative) >= 0.1 and names.PROBABILITY_WORDS.isdisjoint(
        shared_words(source.columns)
    ):
        return "logit"
    logits = f"If they are logits, say {named('scale', 'logit')}. " if outside.any() else ""
    raise draft.error(
        f"the numbers in {source.title} do not add up to 1 in most rows (the first adds up to "
        f"{np.nansum(rows[0]):.4g}). {logits}If each class is scored on its own, say "
        f"{named('multi_label', True)}. If some are left out, give one column instead: the "
        "probability of the answer given, or of one class."
    )


def as_probabilities(numbers: Floats, scale: FoundScale) -> Floats:
    """Convert one number a row, or whole distributions with the NaN that pads short rows."""
    if scale == "log probability":
        return np.exp(np.minimum(numbers, 1.0))
    if scale != "logit":
        return numbers / 100 if scale == "percent" else numbers
    if numbers.ndim == 1:
        return np.asarray(special.expit(numbers))
    with np.errstate(invalid="ignore"):
        weights = np.exp(numbers - np.fmax.reduce(numbers, axis=1, keepdims=True))
        weights /= np.nansum(weights, axis=1, keepdims=True)
    return weights


def in_range(numbers: Floats) -> Bools:
    """Say which numbers are probabilities, allowing for rounding."""
    return (numbers >= -OVERSHOOT) & (numbers <= 1 + OVERSHOOT)


def named_scale(source: Source) -> FoundScale | None:
    """Return the scale that the columns' names give, if they give one."""
    said = set("_".join(shared_words(source.columns)).replace("log_", "log").split("_"))
    if said & names.LOGIT_WORDS:
        return "logit"
    return "log probability" if said & (names.LOG_PROBABILITY_WORDS | {"logprobability"}) else None
