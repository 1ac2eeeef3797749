"""Layouts with a whole distribution a row: a column a class, a list, or a map."""

from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from trueplumb.files import limits
from trueplumb.files.column import Column, as_number, labelled_numbers, widened
from trueplumb.phrases import counted, listed, quoted
from trueplumb.predictions.labels import Options, label_key, tidy
from trueplumb.predictions.layouts.class_order import require_fitting_order
from trueplumb.predictions.layouts.layout import Layout, outside_note
from trueplumb.predictions.layouts.scale import OVERSHOOT, matrix_as_probability, scale_of_matrix
from trueplumb.predictions.layouts.sources import Source
from trueplumb.predictions.layouts.spellings import merged_spellings
from trueplumb.predictions.layouts.wrong_answers import require_true_labels
from trueplumb.predictions.missing_labels import says_missing
from trueplumb.predictions.rows import UNKNOWN, Predictions, constant
from trueplumb.spelling import named
from trueplumb.stats.arrays import Floats, Ints
from trueplumb.stats.calibration.rounding import find_grid, sums_to_one

_SCALES = {
    "probability": "probabilities",
    "percent": "percentages",
    "logit": "logits",
    "log probability": "log-probabilities",
}


class _Matrix(NamedTuple):
    """Numbers padded with NaN, and each row's options. Unnamed ones are numbered from 0.

    In `top_k` maps no row names every class. `shuffled` maps name theirs in different orders.
    """

    numbers: Floats
    option_sets: list[tuple[str, ...]]
    option_set: Ints
    named: bool
    top_k: bool = False
    shuffled: bool = False


def read_distributions(layout: Layout, source: Source) -> Predictions:
    """Read every class's probability, and the answer: the model's own, else the most probable."""
    matrix = _named(layout, source, _gather(layout, source))
    stated, total = _probabilities(layout, source, matrix)
    if source.columns[0].shape == "number_map":
        stated, option_sets, option_set = merged_spellings(
            layout, stated, matrix.option_sets, matrix.option_set, tokens=source.tokens
        )
        matrix = matrix._replace(option_sets=option_sets, option_set=option_set)
    options = [Options(names) for names in matrix.option_sets]
    roles, row = layout.roles, np.arange(len(stated))
    predicted = _most_probable(stated, source.columns[0], matrix, options)
    if roles.gold is not None:
        if options[0].yes() < 0 and layout.hints.gold is None and not source.tokens:
            require_true_labels(layout)
        gold = _positions(layout, roles.gold, matrix, options, "true label")
        if len(options) == 1:
            classes = options[0].names
            require_fitting_order(layout, roles.gold, classes, predicted, named=matrix.named)
    if roles.predicted is not None:
        predicted = _answers(layout, roles.predicted, matrix, options)
    if roles.gold is not None:
        correct = gold == predicted
        layout.cross_check(correct)
    elif roles.correct is not None:
        correct = layout.stated_rightness(roles.correct)
        two = np.array([len(names) == 2 for names in matrix.option_sets])[matrix.option_set]
        gold = np.where(correct, predicted, np.where(two, 1 - predicted, UNKNOWN))
    found = replace(
        layout.result(
            "score" if layout.declared == "score" else "choice",
            matrix.option_sets,
            gold=gold,
            predicted=predicted,
            correct=correct,
            probability=stated[row, predicted],
        ),
        option_set=matrix.option_set,
        total=total,
    )
    yes = _yes_positions(layout, options, matrix.option_set)
    if yes is not None:
        return _as_yes_no(layout, found, stated, yes)
    if roles.gold is not None and (outside := (gold == UNKNOWN) & layout.sieve.kept).any():
        labels = [roles.gold.labels.names[code] for code in roles.gold.labels.codes[outside]]
        layout.notes.append(outside_note(labels, "If it is misspelt, correct it."))
    short = (
        matrix.top_k
        and not sums_to_one(stated[layout.sieve.kept] / total[layout.sieve.kept, None], None).all()
    )
    return replace(found, distribution=None if short else stated)


def _most_probable(
    stated: Floats, column: Column, matrix: _Matrix, options: Sequence[Options]
) -> Ints:
    """A tie goes to the class that the row itself lists first, which ranked it before rounding."""
    top: Ints = np.nan_to_num(stated, nan=-1.0).argmax(axis=1)
    if matrix.shuffled:
        tied = stated == stated[np.arange(len(top)), top][:, None]
        for row in np.flatnonzero(tied.sum(axis=1) > 1).tolist():
            find = options[matrix.option_set[row]].find
            places = map(find, labelled_numbers(column.nested[row]) or ())
            top[row] = next((at for at in places if at >= 0 and tied[row, at]), top[row])
    return top


def _gather(layout: Layout, source: Source) -> _Matrix:
    n, column = len(layout.table), source.columns[0]
    if source.layout == "wide":
        numbers = np.column_stack([c.numbers for c in source.columns])
    elif layout.roles.options is None and _is_rectangular(column.values):
        flat = (
            column.values
            if isinstance(column.values.dtype, pl.Array)
            else column.values.list.to_array(len(column.values[0]))
        )
        numbers = widened(flat.to_numpy())
    else:
        return _gather_cells(layout, column)
    names = source.classes or _numbered(numbers.shape[1])
    return _Matrix(numbers, [names], constant(0, n), named=bool(source.classes))


def _is_rectangular(values: pl.Series) -> bool:
    dtype = values.dtype
    if not isinstance(dtype, pl.Array | pl.List) or values.null_count():
        return False
    plain = dtype.inner.is_float() or dtype.inner.is_integer()
    return plain and (isinstance(dtype, pl.Array) or values.list.len().n_unique() == 1)


def _gather_cells(layout: Layout, column: Column) -> _Matrix:
    listed_options = layout.roles.options.nested if layout.roles.options else None
    # A Parquet struct has a field for every option of any row; a row's own are those filled.
    sparse = isinstance(column.values.dtype, pl.Struct)
    # Labels that are positions count within each row's own order of options.
    by_position = layout.roles.gold is not None and layout.roles.gold.shape == "number"
    sets: dict[Hashable, tuple[int, tuple[str, ...]]] = {}
    tidied: dict[object, str] = {}
    rows: list[list[float]] = []
    option_set, named, shuffled = np.zeros(len(column), np.int64), False, False
    for row, cell in enumerate(column.nested):
        rows.append([])
        mapping = labelled_numbers(cell)
        if mapping is not None:
            pairs = [
                (key, value) for key, value in mapping.items() if not (sparse and value is None)
            ]
            keys, values = [key for key, _ in pairs], [value for _, value in pairs]
        else:
            values = cell if isinstance(cell, list) else []
            keys = listed_options[row] if listed_options else list(_numbered(len(values)))
        named |= mapping is not None or listed_options is not None
        if (fault := _fault(column, row, keys, values, least=1 if mapping else 2)) is not None:
            layout.sieve.drop_row(row, fault, "Correct it.")
            continue
        names = [tidied.get(text := str(key)) or tidied.setdefault(text, tidy(key)) for key in keys]
        if mapping and len(set(names)) < len(names):
            names = list(map(str, keys))
        by_name = dict(zip(names, map(as_number, values), strict=True))
        if len(by_name) < len(names):
            layout.sieve.drop_row(row, "it names an option twice", "Correct it.")
            continue
        same = tuple(names) if by_position and not mapping else frozenset(names)
        option_set[row], order = sets.setdefault(same, (len(sets), tuple(names)))
        shuffled |= bool(mapping) and order != tuple(names)
        rows[row] = [by_name[name] for name in order]
    width = max(2, *map(len, rows), 0)
    limits.check_shape(layout.table.name, len(rows), width)
    numbers = np.full((len(rows), width), np.nan)
    for row, filled in enumerate(rows):
        numbers[row, : len(filled)] = filled
    orders = [order for _, order in sets.values()] or [_numbered(2)]
    classes = len({name for order in orders for name in order})
    if classes == 1:
        cause = f"{quoted(column.name)} does not hold two or more probabilities"
        layout.sieve.drop(layout.sieve.kept, cause, "Correct it.")
    top_k = column.shape == "number_map" and classes > max(map(len, orders))
    return _Matrix(numbers, orders, option_set, named, top_k, shuffled)


def _fault(
    column: Column, row: int, keys: object, values: Sequence[object], least: int
) -> str | None:
    if len(values) < least:
        if cell := column.cell(row).strip("[]{}"):
            return f"{quoted(cell)} in {quoted(column.name)} is not two or more probabilities"
        return f"there are no probabilities in {quoted(column.name)}"
    if not isinstance(keys, list) or len(keys) != len(values):
        options = len(keys) if isinstance(keys, list) else 0
        return f"it has {len(values):,} probabilities for {counted(options, 'option')}"
    return None


def _numbered(count: int, first: int = 0) -> tuple[str, ...]:
    return tuple(str(at) for at in range(first, first + count))


def _named(layout: Layout, source: Source, matrix: _Matrix) -> _Matrix:
    """Name the classes as the user says, or number them as the true labels do."""
    given = tuple(map(tidy, layout.hints.classes or layout.table.classes))
    if given:
        same = {label_key(name) for name in given}
        listed_all = all(same >= set(map(label_key, s)) for s in matrix.option_sets)
        # A data frame numbers its columns 0, 1, 2 even if the classes were sorted as text.
        as_text = source.classes == _numbered(len(given)) and list(given) == sorted(source.classes)
        if matrix.named and listed_all and not as_text:
            if layout.declared == "score" or matrix.shuffled:
                return _in_order(matrix, Options(given))._replace(shuffled=False)
            return matrix
        if layout.declared != "score" and (matrix.top_k or source.tokens):
            return matrix
        if matrix.shuffled:
            raise layout.table.error(
                f"{source.title} names its classes ({listed(matrix.option_sets[0])}). Give those "
                f"names to {named('classes')}, or write the labels as they are."
            )
        if len(matrix.option_sets) > 1 or len(given) != len(matrix.option_sets[0]):
            raise layout.table.error(
                f"{named('classes')} names {len(given):,}, but the rows of "
                f"{source.title} hold {matrix.numbers.shape[1]:,} numbers. Name each, in order."
            )
        return matrix._replace(option_sets=[given], named=True)
    gold, width = layout.roles.gold, matrix.numbers.shape[1]
    if (
        not matrix.named
        and gold
        and str(width) in gold.labels.names
        and "0" not in gold.labels.names
    ):
        layout.notes.append(f"The labels run up to {width} with no 0, so classes count from 1.")
        return matrix._replace(option_sets=[_numbered(len(s), 1) for s in matrix.option_sets])
    return matrix


def _in_order(matrix: _Matrix, levels: Options) -> _Matrix:
    """Put each row's levels in the order that the user gave."""
    width = matrix.numbers.shape[1]
    orders = [np.argsort(list(map(levels.find, s))).tolist() for s in matrix.option_sets]
    padded = np.array([[*order, *range(len(order), width)] for order in orders])
    return matrix._replace(
        numbers=np.take_along_axis(matrix.numbers, padded[matrix.option_set], axis=1),
        option_sets=[
            tuple(s[at] for at in o) for s, o in zip(matrix.option_sets, orders, strict=True)
        ],
    )


def _probabilities(layout: Layout, source: Source, matrix: _Matrix) -> tuple[Floats, Floats]:
    """Return the probabilities, and the total that each row's are to be divided by."""
    numbers, sieve = matrix.numbers, layout.sieve
    sizes = np.array([len(names) for names in matrix.option_sets])[matrix.option_set]

    def first(row: int, faulty: np.ndarray) -> tuple[int, str]:
        at = int(faulty.argmax())
        return at, quoted(matrix.option_sets[matrix.option_set[row]][at])

    def unreadable(row: int) -> str:
        _, option = first(row, np.isnan(numbers[row]))
        if source.layout == "wide":
            column = next(c for c in source.columns if np.isnan(c.numbers[row]))
            if cell := column.cell(row):
                return f"{quoted(cell)} in {quoted(column.name)} is not a number"
        return f"the probability of {option} is missing or not a number"

    sieve.drop(
        np.asarray((~np.isnan(numbers)).sum(axis=1) < sizes),
        unreadable,
        "Fill it in.",
    )
    complete = numbers if sieve.kept.all() else numbers[sieve.kept]
    scale = scale_of_matrix(layout.table, source, layout.hints, complete, top_k=matrix.top_k)
    what = _SCALES[scale]
    shape = (
        "a column"
        if source.layout == "wide"
        else "a map"
        if source.columns[0].shape == "number_map"
        else "a list"
    )
    layout.parts.append(
        f"a column of {what} per class ({source.title})"
        if source.layout == "wide"
        else f"{shape} of {what} per row in {source.title}"
    )
    if scale == "logit":
        largest = np.fmax.reduce(numbers, axis=1)
        sieve.drop(~np.isfinite(largest), "its largest logit is infinite", "Correct it.")
        sieve.drop(sizes < 2, "one logit alone gives no probability", "Add the others.")
    stated = matrix_as_probability(numbers, scale)
    outside = (stated < -OVERSHOOT) | (stated > 1 + OVERSHOOT)

    def out_of_range(row: int) -> str:
        at, option = first(row, outside[row])
        return f"the probability {stated[row, at]:g} of {option} is outside 0 to 1"

    sieve.drop(np.asarray(outside.any(axis=1)), out_of_range, "Correct it.")
    stated = layout.clipped(stated)
    off = ~sums_to_one(stated, find_grid(stated if sieve.kept.all() else stated[sieve.kept]))
    total = np.nansum(stated, axis=1)
    short = matrix.top_k & off & sieve.kept & (total > 0) & (total < 1)
    sieve.drop(
        off & ~short,
        lambda row: f"its probabilities add up to {total[row]:.4g}, not 1",
        "Correct them.",
    )
    if short.any():
        layout.notes.append(
            f"In {counted(int(short.sum()), 'row')} the listed classes add up to less than 1. "
            "They are taken as the likeliest of more, and their probabilities stand as stated."
        )
    return stated, np.where(short | (scale == "log probability"), 1.0, total)


def _positions(
    layout: Layout, column: Column, matrix: _Matrix, options: Sequence[Options], role: str
) -> Ints:
    """Find each row's label among its own options, by name or, failing that, as an index."""
    labels = column.labels
    if layout.hints.unlabelled and column is layout.roles.gold:
        layout.use(column, role, labels.codes < 0)
        return np.zeros(len(column), np.int64)
    if len(options) == 1:
        found = labels.mapped(options[0].find)
    else:
        pairs = zip(matrix.option_set.tolist(), labels.codes.tolist(), strict=True)
        found = np.array([options[s].find(labels.names[c]) if c >= 0 else -1 for s, c in pairs])
    layout.use(column, role, (labels.codes < 0) | ((found < 0) & says_missing(column)))
    kept = layout.sieve.kept
    numeric = any(name.isdecimal() for option in options for name in option.names)
    sizes = np.array([len(option.names) for option in options])[matrix.option_set]
    if kept.any() and (found[kept] < 0).all():
        index = labels.mapped(lambda name: int(name) if name.isdecimal() and len(name) < 9 else -1)
        if numeric or matrix.top_k or matrix.shuffled or np.mean(index[kept] >= 0) < 0.5:
            raise layout.table.error(_no_match(layout, column, matrix, role))
        first = int(not (index == 0).any() and (index == sizes).any())
        found = np.where(index - first < sizes, index - first, -1)
        layout.parts[-1] += f" (as a position, from {first})"
    elif numeric and matrix.named and len(options) == 1:
        _require_same_start(layout, column, options[0])
    elif (
        layout.roles.options
        and column.shape == "number"
        and 2 * (found[kept] < 0).sum() > kept.sum()
    ):
        raise layout.table.error(
            f"{quoted(column.name)} could hold positions among each row's options, but some rows "
            "have it as an option. Write each label as the option that it stands for."
        )
    return np.maximum(found, UNKNOWN)


def _answers(layout: Layout, column: Column, matrix: _Matrix, options: Sequence[Options]) -> Ints:
    """Find the model's own answers, setting aside those that it gave no probability."""
    role = "predicted label"
    found = _positions(layout, column, matrix, options, role)
    layout.sieve.drop(
        found < 0,
        lambda row: options[matrix.option_set[row]].stranger(column.cell(row), role),
        "Correct it, or give that class a probability.",
    )
    return np.maximum(found, 0)


def _no_match(layout: Layout, column: Column, matrix: _Matrix, role: str) -> str:
    theirs = listed(matrix.option_sets[0]) if matrix.named else "which have no names"
    mend = f"Name those in their order with {named('classes', [*'ABC'])}."
    if matrix.top_k or len(matrix.option_sets) > 1:
        mend = "Write both in the same terms."
    elif matrix.shuffled:
        mend = (
            "Write both in the same terms or, if the labels are positions, list those classes in "
            f"the order that they count with {named('classes', [*'ABC'])}."
        )
    return (
        f"no {role} ({listed(column.labels.names)}) matches the probabilities' classes ({theirs}). "
        + mend
    )


def _require_same_start(layout: Layout, column: Column, options: Options) -> None:
    """Stop where the columns count from 1 and the labels from 0, or the other way round."""
    size, seen = len(options.names), set(column.labels.names)
    for first in (0, 1):
        shifted = _numbered(size, 1 - first)
        if options.names == _numbered(size, first) and seen == set(shifted):
            raise layout.table.error(
                f"the classes count from {first} but {quoted(column.name)} counts from "
                f"{1 - first}. Name the classes with {named('classes', [*'ABC'])}."
            )


def _yes_positions(layout: Layout, options: Sequence[Options], option_set: Ints) -> Ints | None:
    """Return where yes stands in each option set, if the rows are to be measured on it."""
    positive = layout.hints.positive
    if layout.declared == "noul" or (positive is not None and layout.declared is None):
        yes: Ints = np.array([-1 if positive is None else o.find(positive) for o in options])
        if layout.declared == "noul":
            yes = np.where(yes < 0, [o.yes() for o in options], yes)
        if (yes[option_set[layout.sieve.kept]] >= 0).all():
            return yes.clip(0)
        if positive is not None:
            stranger = options[int(yes.argmin())].stranger(positive, "positive class")
            raise layout.table.error(f"{stranger}. Correct {named('positive')}.")
        layout.notes.append(
            "The yes/no rows offer options other than yes and no, so they are measured as "
            f"two-option choices. Name the one that means yes with {named('positive')}."
        )
    return None


def _as_yes_no(layout: Layout, found: Predictions, stated: Floats, yes_of_set: Ints) -> Predictions:
    yes = yes_of_set[found.option_set]
    unknown = (found.gold == UNKNOWN) & layout.sieve.kept
    if (gold := layout.roles.gold) is None:
        layout.sieve.drop(unknown, "its answer is wrong, and no class is named as true", "Add it.")
    elif layout.hints.positive is None:
        layout.sieve.drop(
            unknown,
            lambda row: f"the true label {quoted(gold.cell(row))} is neither yes nor no",
            "Correct it.",
        )
    pairs = [
        (names[1 - at] if len(names) == 2 else f"not {names[at]}", names[at])
        for names, at in zip(found.option_sets, yes_of_set.tolist(), strict=True)
    ]
    layout.parts.append(f"measured on the probability of {quoted(pairs[0][1])}")
    outcome, said_yes = found.gold == yes, found.predicted == yes
    return replace(
        found,
        option_sets=tuple(pairs),
        type=layout.type_codes("noul"),
        gold=outcome.astype(np.int64),
        predicted=said_yes.astype(np.int64),
        correct=outcome == said_yes,
        probability=stated[np.arange(len(stated)), yes],
    )
