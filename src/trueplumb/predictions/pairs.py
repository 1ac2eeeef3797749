"""Line up several models' predictions, so that each row is the same case in all of them."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from trueplumb.errors import InputError
from trueplumb.files.labels import label_key, truth
from trueplumb.files.table import Reading
from trueplumb.phrases import counted, listed, quoted
from trueplumb.predictions.context import ID, KEY
from trueplumb.predictions.multilabel.rows import labels_of
from trueplumb.predictions.rows import UNKNOWN, Predictions
from trueplumb.questions import QUESTION_TYPES
from trueplumb.spelling import named
from trueplumb.stats.arrays import Ints

_MEND = 'Give every row the same "id" in each.'


class DifferentTruthError(InputError):
    """Rows that have the same id do not have the same true label."""


def paired(
    sides: Mapping[str, Predictions], readings: Sequence[Reading] = ()
) -> tuple[dict[str, Ints], str]:
    """Return the places of each side's rows that all sides share, and a sentence on how.

    `readings` holds one for each side, if the sides come from different files.
    """
    by, keys = _keys(sides, readings)
    frames = [pl.DataFrame({"key": key}).with_row_index(str(at)) for at, key in enumerate(keys)]
    joined = frames[0]
    for frame in frames[1:]:
        joined = joined.join(frame, on="key", maintain_order="left")
    first, *others = sides
    if not joined.height:
        raise InputError(f"{first} and {others[0]} have no row in common, by {by}. {_MEND}")
    places = {name: joined[str(at)].to_numpy().astype(np.int64) for at, name in enumerate(sides)}
    for other in others:
        _require_same_truth({name: sides[name].take(places[name]) for name in (first, other)}, by)
    left = [
        f"{counted(len(side) - joined.height, 'row')} of {name}"
        for name, side in sides.items()
        if len(side) > joined.height
    ]
    unmatched = f" Left out for want of a match: {', '.join(left)}." if left else ""
    return places, f"The rows are paired by {by}.{unmatched}"


def shared_keys(every: list[Predictions]) -> tuple[str, list[pl.Series]] | None:
    """Return what tells the same rows, and its values; None if only their order does."""
    for by, held in (("id", [s.column(ID) for s in every]), ("text", [s.text for s in every])):
        keys = [series.cast(pl.String).fill_null("") for series in held if series is not None]
        if len(keys) == len(every):
            # A value that repeats is matched with its own repeat, in order.
            turn = pl.col("key") + "\n" + pl.int_range(pl.len()).over("key").cast(pl.String)
            return by, [key.to_frame("key").select(turn).to_series() for key in keys]
    for name in [] if every[0].context is None else every[0].context.columns:
        keys = [series for side in every if (series := side.column(name)) is not None]
        shared = name.startswith(KEY) and len(keys) == len(every)
        if shared and all(2 * key.is_in(keys[0].implode()).sum() >= len(key) for key in keys):
            return quoted(name.removeprefix(KEY)), keys
    return None


def _keys(
    sides: Mapping[str, Predictions], readings: Sequence[Reading]
) -> tuple[str, list[pl.Series]]:
    every = list(sides.values())
    if (shared := shared_keys(every)) is not None:
        return shared
    # One side that lost its first row and another that lost its last are equally long, and shifted.
    lost_at_top = {
        sum(row.line < first for row in reading.set_aside)
        for first, reading in zip((side.line.min() for side in every), readings, strict=False)
    }
    unbroken = all(np.ptp(side.line) == len(side) - 1 for side in every)
    if len({len(side) for side in every}) == 1 and unbroken and len(lost_at_top) <= 1:
        return "position", [pl.Series(np.arange(len(side))) for side in every]
    if len({int(side.line.max()) for side in every}) > 1:
        sizes = " and ".join(
            f"{name} has {len(side):,} (from {side.line.min()} to {side.line.max()})"
            for name, side in sides.items()
        )
        raise InputError(f"The rows cannot be paired by position: {sizes}. {_MEND}")
    return "line number", [pl.Series(side.line) for side in every]


def _require_same_marks(sides: Mapping[str, Predictions], by: str) -> None:
    (name, one), (other_name, other) = sides.items()
    ours, theirs = labels_of(one), labels_of(other)
    if one.truths is None or other.truths is None or set(ours) != set(theirs):
        raise InputError(
            f"{name} and {other_name} do not have the same labels: only one has a probability of "
            f"its own for {listed(sorted(set(ours) ^ set(theirs)), most=3)}. Run each with the "
            f"same {named('classes')} or {named('positive')}, and compare those runs."
        )
    marks = other.truths[:, list(map(theirs.index, ours))]
    if (differ := np.argwhere(one.truths + marks == 1)).size:
        row, at = differ[0]
        raise (DifferentTruthError if by == "id" else InputError)(
            f"{name} and {other_name} do not hold the same rows. Paired by {by}, they differ on "
            f"{quoted(ours[at])}, first at {one.line[row]} and {other.line[row]}. {_MEND}"
        )


def _require_same_truth(sides: Mapping[str, Predictions], by: str) -> None:
    (name, one), (other_name, other) = sides.items()
    if labels_of(one) or labels_of(other):
        _require_same_marks(sides, by)
    if (one.type != other.type).any():
        row = int((one.type != other.type).argmax())
        raise InputError(
            f"{name} is read as {QUESTION_TYPES[one.type[row]]} questions and {other_name} as "
            f"{QUESTION_TYPES[other.type[row]]}, which are not measured alike. For yes/no, run "
            f"each with {named('positive', 'CLASS')}, and compare those runs."
        )
    meanings: dict[object, int] = {}
    codes = []
    for side in (one, other):
        labels, places = side.names(side.gold)
        said = [label_key(label) if truth(label) is None else truth(label) for label in labels]
        codes.append(np.array([*(meanings.setdefault(s, len(meanings)) for s in said), -1])[places])
    differ = (codes[0] != codes[1]) & (one.gold != UNKNOWN) & (other.gold != UNKNOWN)
    if differ.any():
        row = int(differ.argmax())
        raise (DifferentTruthError if by == "id" else InputError)(
            f"{name} and {other_name} do not hold the same rows. Paired by {by}, "
            f"{counted(int(differ.sum()), 'true label')} differ, first "
            f"{quoted(one.label(row, one.gold[row]))} (at {one.line[row]}) against "
            f"{quoted(other.label(row, other.gold[row]))} (at {other.line[row]}). "
            + ("Give each row one true label." if by == "id" else _MEND)
        )
