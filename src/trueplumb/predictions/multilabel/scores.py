"""A score for each label, and whether the scores are a distribution or stand each on its own."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from trueplumb.files import limits, names
from trueplumb.files.column import NUMBERS_IN_CELLS, Column, as_number, labelled_numbers, widened
from trueplumb.files.labels import Options, all_yes_or_no, label_key, tidy
from trueplumb.files.table import Table
from trueplumb.phrases import listed, quoted
from trueplumb.predictions.hints import FoundScale, Hints
from trueplumb.predictions.multilabel.columns import families, given_columns
from trueplumb.predictions.probabilities import scale
from trueplumb.predictions.probabilities.matrix import numbered
from trueplumb.predictions.probabilities.source import Evidence, Source, shared_words
from trueplumb.predictions.roles import may_be_scores
from trueplumb.spelling import named
from trueplumb.stats.arrays import Bools, Floats, Ints
from trueplumb.stats.calibration.rounding import find_grid

_SAMPLE = 2_000
# Half precision leaves a softmax this far from a total of 1.
_TOTAL_NOISE = 0.004

# A column of lists or maps, or a column for each label.
Place = Column | dict[str, Column]


class Scores(NamedTuple):
    """Numbers as stated, NaN where unusable. Labels that are not `named` are numbered from 0.

    In `top_k` cells only some labels are listed, and the others are `absent`.
    """

    source: Source
    labels: tuple[str, ...]
    numbers: Floats
    named: bool = True
    absent: Bools | None = None

    def of(self, places: list[int]) -> "Scores":
        """Return the scores of the labels at these places."""
        absent = None if self.absent is None else self.absent[:, places]
        labels = tuple(self.labels[at] for at in places)
        return self._replace(labels=labels, numbers=self.numbers[:, places], absent=absent)


def of_columns(columns: dict[str, Column]) -> Scores:
    """Gather a column for each label."""
    numbers = np.column_stack([column.numbers for column in columns.values()])
    return Scores(Source([*columns.values()], Evidence.GIVEN), tuple(map(tidy, columns)), numbers)


def sources(
    table: Table, hints: Hints, words: Sequence[str], truth: Column | None
) -> Iterator[Place]:
    """Yield where the scores could be. `words` may be the names of labels."""
    given = given_columns(table, hints.probability)
    free = given or [c for c in table.columns if c is not truth]
    known = Options([*dict.fromkeys(words), *hints.classes])
    cells = [c for c in free if c.shape in NUMBERS_IN_CELLS and not c.words & names.NO_SCORES]
    cells = [c for c in cells if given or (c.key not in names.OPTIONS and _may_score(c, known))]
    called = [c for c in cells if c.words & names.PROBABILITY_WORDS]
    called = called or [c for c in cells if c.words & names.NUMBER_WORDS]
    if cells or (len(given) == 1):
        yield from called or cells
        return
    numeric = given or [c for c in free if c.shape == "number"]
    found, unnamed = [], [c for c in numeric if not c.named and c.fractional]
    for kin in [
        *families(numeric, given=bool(given)),
        dict(zip(numbered(len(unnamed)), unnamed, strict=True)),
    ]:
        matched = sum(known.find(label) >= 0 for label in kin)
        bare = not given and all(label == c.name for label, c in kin.items())
        family = {
            k: c for k, c in kin.items() if not bare or known.find(k) >= 0 or may_be_scores(c)
        }
        if len(family) > 1 and (given or any(c.fractional for c in family.values())):
            whole = len(family) == len(given)
            found.append(((whole, matched, not bare, len(family), -len("".join(family))), family))
    if found:
        merit, best = max(found, key=lambda each: each[0])
        if any(merit[:3]) or all(scale.in_range(c.sample.numbers).all() for c in best.values()):
            yield best


def _may_score(column: Column, known: Options) -> bool:
    cells = column.sample.nested
    maps = [found for cell in cells if (found := labelled_numbers(cell))]
    values = [v for cell in maps or cells if isinstance(cell, list | dict) for v in _values(cell)]
    if all(as_number(value).is_integer() for value in values[:2_000]):
        return bool(column.words & names.PROBABILITY_WORDS)
    if column.words & (names.NUMBER_WORDS | {"preds", "predictions"}):
        return True
    if not maps:
        return bool(scale.in_range(np.array([*map(as_number, values[:2_000])])).all())
    return any(known.find(str(key)) >= 0 for cell in maps for key in cell)


def _values(cell: list[Any] | dict[str, Any]) -> list[Any]:
    return list(cell.values()) if isinstance(cell, dict) else cell


def scores_in(table: Table, hints: Hints, source: Place, options: Column | None = None) -> Scores:
    """Read what `sources` found. A column of `options` names each row's list of scores."""
    if isinstance(source, dict):
        return of_columns(source)
    if source.shape == "number_map":
        maps = [{} if cell == [] else labelled_numbers(cell) for cell in source.nested]
        return _of_maps(table, source, maps)
    if options is not None:
        lists = zip(options.nested, source.nested, strict=True)
        return _of_maps(table, source, [zipped(keys, values) for keys, values in lists])
    if isinstance(source.values.dtype, pl.Array) and not source.values.has_nulls():
        numbers = widened(source.values.to_numpy())
    else:
        cells = [cell if isinstance(cell, list) else [] for cell in source.nested]
        width = int(np.argmax(np.bincount([len(cell) for cell in cells if cell])))
        rows = ([*map(as_number, c)] if len(c) == width else [np.nan] * width for c in cells)
        numbers = np.array(list(rows))
    width, stated = numbers.shape[1], tuple(map(tidy, hints.classes or table.classes))
    if stated and len(stated) != width:
        raise table.error(
            f"{named('classes')} names {len(stated):,}, but the rows of {quoted(source.name)} hold "
            f"{width:,} numbers. Name each, in order."
        )
    return Scores(
        Source([source], Evidence.GIVEN), stated or numbered(width), numbers, bool(stated)
    )


def zipped(keys: object, values: object) -> dict[str, Any] | None:
    """Return a list of names and a list of scores as a map, if they fit each other."""
    if isinstance(keys, list) and isinstance(values, list) and len(keys) == len(values):
        found = dict(zip(map(str, keys), values, strict=True))
        return found if len(found) == len(keys) else None
    return None


def _of_maps(table: Table, column: Column, maps: list[dict[str, Any] | None]) -> Scores:
    if isinstance(column.values.dtype, pl.Struct):
        maps = [m and {key: value for key, value in m.items() if value is not None} for m in maps]
    times = Counter(key for cell in maps for key in cell or ())
    # Spellings are one label, unless a row tells them apart.
    alike = {label_key(key): tidy(key) for key, _ in reversed(times.most_common())}
    apart = len(alike) < len(times) and any(len({*map(label_key, m)}) < len(m) for m in maps if m)
    spellings = {key: tidy(key) if apart else alike[label_key(key)] for key in times}
    place = {label: at for at, label in enumerate(dict.fromkeys(spellings.values()))}
    limits.check_shape(table.name, len(maps), len(place))
    numbers = np.full((len(maps), len(place)), np.nan)
    absent = np.zeros(numbers.shape, bool)
    for row, cell in enumerate(maps):
        if cell is not None:
            at = [place[spellings[key]] for key in cell]
            numbers[row, at], absent[row] = [*map(as_number, cell.values())], True
            absent[row, at] = False
    top_k = np.mean(absent.any(axis=1)) > 0.1
    source = Source([column], Evidence.GIVEN)
    return Scores(source, tuple(place), numbers, absent=absent if top_k else None)


def unit_of(hints: Hints, scores: Scores) -> FoundScale | None:
    """Return the scale of the scores, or None if they fit none."""
    if said := hints.scale or scale.named_scale(scores.source):
        return said
    numbers = scores.numbers[:: max(len(scores.numbers) // _SAMPLE, 1)]
    numbers = numbers[np.isfinite(numbers)]
    outside = numbers[~scale.in_range(numbers)]
    if outside.size <= 0.05 * numbers.size:
        return "probability"
    if np.mean(outside < 0) > 0.1:
        plain = names.PROBABILITY_WORDS.isdisjoint(shared_words(scores.source.columns))
        return "logit" if plain else None
    return "percent" if np.mean(outside <= 100) > 0.9 and np.mean(outside > 20) > 0.05 else None


def probabilities_of(table: Table, hints: Hints, scores: Scores) -> tuple[Floats, FoundScale]:
    """Convert each score on its own. One that is no probability becomes NaN."""
    if (unit := unit_of(hints, scores)) is None:
        raise table.error(
            f"the numbers in {scores.source.title} run from {np.nanmin(scores.numbers):g} to "
            f"{np.nanmax(scores.numbers):g}. Say what they are, as in {named('scale', 'logit')}."
        )
    stated = scale.as_probabilities(scores.numbers.ravel(), unit).reshape(scores.numbers.shape)
    stated = np.where(scale.in_range(stated), stated.clip(0, 1), np.nan)
    return stated if scores.absent is None else np.where(scores.absent, 0.0, stated), unit


def are_independent(hints: Hints, scores: Scores, marks: Ints) -> bool:
    """Tell a yes/no question for each label from one choice among them, by the scores and marks."""
    true = (marks == 1).sum(axis=1)
    labelled, several = (marks >= 0).any(axis=1), true > 1
    if hints.multi_label or several.sum() > max(0.1 * labelled.sum(), 1):
        return True
    unit = unit_of(hints, scores)
    if unit not in ("probability", "percent"):
        return bool(several.any())
    rows = np.union1d(np.arange(0, len(true), len(true) // _SAMPLE + 1), several.nonzero()[0][:99])
    stated = scale.as_probabilities(scores.numbers[rows], unit)
    filled = ~np.isnan(stated).all(axis=1)
    slack = max((find_grid(stated) or 0) * np.isfinite(stated).sum(axis=1).max() / 2, _TOTAL_NOISE)
    gap, several = np.nansum(stated[filled], axis=1) - 1, several[rows][filled]
    off = np.abs(gap) > slack if scores.absent is None else gap > slack
    if several.any() and (off[several].mean() >= 0.5 or scores.absent is not None):
        return True
    # The sound rows of a distribution add up exactly, however many others are faulty.
    exact = np.abs(gap) <= (slack if find_grid(stated) else 1e-4)
    least = 0.25 if scores.absent is None else 0.02
    return bool(off.sum() > max(least * off.size, 1) and exact.sum() < 0.25 * off.size)


def scores_for(table: Table, hints: Hints, labels: Sequence[str]) -> Floats:
    """Return these labels' probabilities from a table with no true labels; NaN where unusable."""
    options = next((c for c in table.columns if c.key in names.OPTIONS), None)
    if (source := next(sources(table, hints, labels, None), None)) is None:
        raise table.error(
            f"no probabilities of {listed(labels)} were found. {table.listing()} Name them with "
            f"{named('probability', ['COLUMN', 'COLUMN', '...'])}."
        )
    names_them = options is not None and are_names_of(options, source)
    scores = scores_in(table, hints, source, options if names_them else None)
    stated = probabilities_of(table, hints, scores)[0]
    if not scores.named and len(labels) == len(scores.labels):
        return stated
    places = list(map(Options(scores.labels).find, labels))
    if -1 in places and scores.absent is None:
        raise table.error(
            f"{scores.source.title} gives no probability of {quoted(labels[places.index(-1)])}. "
            "Give one for each label."
        )
    unlisted = np.where(np.isnan(stated).all(axis=1), np.nan, 0.0)
    return np.column_stack([stated, unlisted])[:, places]


def are_names_of(column: Column, source: Place) -> bool:
    """Say whether a column's lists name a row's scores, one by one, and not its true labels."""
    if not isinstance(source, Column) or column.shape not in ("text_list", "number_list"):
        return False
    rows = np.arange(0, len(column), len(column) // 300 + 1)
    cells = zip(column.take(rows).nested, source.take(rows).nested, strict=True)
    pairs = [(a, b) for a, b in cells if isinstance(a, list) and isinstance(b, list | dict)]
    fitting = [a for a, b in pairs if len(a) == len(b) == len(set(map(str, a)))]
    # Lists such as [0, 1] and [1, 0] are the marks of two labels.
    marks = all(all_yes_or_no(map(str, a)) for a in fitting) and fitting[1:] != fitting[:-1]
    if len(pairs) > 5 and all(a == pairs[0][0] for a, _ in pairs):
        return not all_yes_or_no(map(str, pairs[0][0]))
    return len(fitting) > 0.9 * len(pairs) and not marks
