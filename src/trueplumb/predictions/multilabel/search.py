"""Find the scores of a table's labels, and the marks that say where each is true."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from trueplumb.errors import InputError
from trueplumb.files import names
from trueplumb.files.column import Column, labelled_numbers
from trueplumb.files.labels import Options, label_key, tidy
from trueplumb.files.table import Table
from trueplumb.phrases import listed, quoted
from trueplumb.predictions.hints import Hints
from trueplumb.predictions.multilabel import columns, marks, scores
from trueplumb.predictions.multilabel.marks import Marks
from trueplumb.predictions.multilabel.scores import Scores
from trueplumb.predictions.probabilities.matrix import numbered
from trueplumb.predictions.probabilities.placeholders import how_to_name
from trueplumb.predictions.roles import leaf
from trueplumb.predictions.rows import UNKNOWN
from trueplumb.spelling import named

_PLURAL = "gold_labels true_tags true_classes actual_labels expected_labels correct_labels"
TRUTH_NAMES = (names.GOLD[0] | set(_PLURAL.split()), *names.GOLD[1:])
# So many rows that one threshold sorts flawlessly, for every label, were sorted by that threshold.
_TELLING_ROWS = 30


class Marked(NamedTuple):
    """Scores beside their marks, which are in the columns `truths`."""

    scores: Scores
    marks: Marks
    truths: list[Column]
    notes: tuple[str, ...] = ()

    def as_one_choice(self, table: Table, hints: Hints) -> tuple[Table, Hints]:
        """Put each row's one label in the place of its list. Several, or none, match no class."""
        labels, values, truth = np.array(self.marks.labels), self.marks.values, self.truths[0]
        if len(self.truths) == 1 and not marks.is_nested(truth):
            return table, hints
        true = values == 1
        cells = np.append(labels, ["(none of them)", ""]).astype(object)[
            np.where(true.any(axis=1), true.argmax(axis=1), -2 + (values == UNKNOWN).all(axis=1))
        ]
        for row in np.flatnonzero(true.sum(axis=1) > 1):
            cells[row] = " and ".join(labels[true[row]])
        gold = Column(truth.name, pl.Series(cells, dtype=pl.String))
        every = [*(column for column in table.columns if column not in self.truths), gold]
        classes = () if self.scores.source.columns[0].shape != "number_list" else self.scores.labels
        hints = replace(
            hints, gold=gold.name, marks=(), classes=hints.classes or classes * self.scores.named
        )
        return replace(table, columns=every), hints


def find_marked(table: Table, hints: Hints) -> Marked | None:
    """Return the scores and marks of a table that could be multi-label."""
    if table.tool and not hints.multi_label:
        return None
    if len(pairs := columns.pairs_in(table, hints)) > 1:
        return _of_pairs(table, hints, pairs)
    if len(truths := columns.marks_given(table, hints)) > 1:
        return _of_columns(table, hints, truths)
    if hints.correct:
        return None
    in_maps = any(column.shape == "number_map" for column in table.columns)
    for truth in truth_columns(table, hints):
        several = marks.is_nested(truth) or marks.is_delimited(truth)
        if truth.key in names.GOLD[3] and not hints.gold and (found := _unnamed(table, hints)):
            return found
        if not (several or in_maps or hints.multi_label):
            return None
        places = list(scores.sources(table, hints, marks.vocabulary(truth), truth))
        if len(places) > 1 and (marks.is_nested(truth) or hints.multi_label):
            one, other, *_ = (place.name for place in places if isinstance(place, Column))
            raise table.error(
                f"the probabilities could be in {quoted(one)} or in {quoted(other)}. Choose with "
                f"{named('probability', one)} or {named('probability', other)}."
            )
        if len(places) != 1:
            return None
        if hints.gold or not scores.are_names_of(truth, places[0]):
            return _of_one_column(table, hints, truth, places[0])
    return _unnamed(table, hints)


def _unnamed(table: Table, hints: Hints) -> Marked | None:
    """Find lists of true labels under a name of their own, beside scores that are independent."""
    found = []
    for truth in table.columns:
        listing = marks.is_nested(truth) or (truth.shape == "text" and marks.is_delimited(truth))
        if (
            not listing
            or truth.prose
            or truth.words & (names.NUMBER_WORDS | {"preds", "predictions"})
        ):
            continue
        places = list(scores.sources(table, hints, marks.vocabulary(truth), truth))
        if len(places) == 1 and not scores.are_names_of(truth, places[0]):
            with suppress(InputError):
                found.append(_of_one_column(table, hints, truth, places[0]))
    fitting = [
        marked
        for marked in filter(None, found)
        if len(marked.marks.labels) <= 2 * len(marked.scores.labels)
        and scores.are_independent(hints, marked.scores, 0 * marked.marks.values)
        and not _are_answers(marked)
    ]
    return fitting[0] if len(fitting) == 1 else None


def _are_answers(marked: Marked) -> bool:
    """Say whether the marks only split the scores at a threshold, as the model's answers would."""
    labels = zip(marked.scores.numbers.T, marked.marks.values.T, strict=False)
    return len(marked.marks.values) >= _TELLING_ROWS and all(
        np.fmax.reduce(stated[mark == 0], initial=-np.inf)
        <= np.fmin.reduce(stated[mark == 1], initial=np.inf)
        for stated, mark in labels
    )


def truth_columns(table: Table, hints: Hints) -> list[Column]:
    """List the columns whose names say that they hold true labels, from the likeliest."""
    if hints.gold is not None:
        return [table.column(hints.gold)]
    given = [table.find(name) for name in (*hints.probability, hints.predicted, hints.text)]
    free = [c for c in table.columns if c not in given and c.shape != "empty"]
    return [c for tier in TRUTH_NAMES for c in free if c.key in tier or leaf(c) in tier]


def _of_pairs(table: Table, hints: Hints, pairs: dict[str, columns.Pair]) -> Marked:
    """A label that is marked and has no score is still a label. One with no mark is only noted."""
    found = scores.of_columns({label: pair.score for label, pair in pairs.items()})
    (label, first), used = next(iter(pairs.items())), {c for pair in pairs.values() for c in pair}
    chosen = hints.probability or hints.gold or "is" in first.mark.words
    alone, others = ({} if chosen else columns.unpaired(table, label, c, used) for c in first)
    others = {name: column for name, column in others.items() if columns.holds_marks(column)}
    truths = [*(pair.mark for pair in pairs.values()), *others.values()]
    values = np.column_stack([marks.of_column(column) for column in truths])
    titles = [quoted(column.name) for column in alone.values() if column.fractional]
    notes = (f"Not measured, for want of true labels: {listed(titles)}.",) if titles else ()
    marked = Marked(found, Marks((*found.labels, *others), values), truths, notes)
    if first.mark.name == label and not hints.gold and _are_answers(marked):
        titles = [column.name for column in truths]
        raise table.error(
            f"{listed(map(quoted, titles), most=3)} follow the scores without a mistake, so they "
            "seem to be the model's answers. Name the true labels, even if they are these, with "
            f"{named('gold', ['A', 'B', 'C'])}."
        )
    return marked


def _of_columns(table: Table, hints: Hints, truths: list[Column]) -> Marked:
    """Read a column of marks for each label, beside cells of scores."""
    labels = [column.name.rpartition(":")[2] for column in truths]
    rest = replace(table, columns=[column for column in table.columns if column not in truths])
    place = next(scores.sources(rest, hints, labels, None), None)
    if place is None:
        raise table.error(
            f"no probabilities of {listed(labels)} were found. {table.listing()} Name them, in the "
            f"same order, with {named('probability', [*'ABC'])}."
        )
    found = scores.scores_in(rest, hints, place)
    if not found.named and len(labels) == len(found.labels):
        found = found._replace(labels=tuple(labels), named=True)
    stated = np.column_stack([marks.of_column(column) for column in truths])
    at = list(map(Options(found.labels).find, labels))
    others = [label for label, place in zip(labels, at, strict=True) if place < 0]
    if others == labels:
        raise _no_match(table, found, labels)
    # Only the labels that the file marks can be measured.
    order = np.argsort(np.array(at) < 0, kind="stable")
    found = found.of([place for place in at if place >= 0])
    return Marked(found, Marks((*found.labels, *others), stated[:, order]), truths)


def _no_match(table: Table, found: Scores, labels: Sequence[str]) -> InputError:
    theirs = listed(found.labels) if found.named else "which have no names"
    alike = f"Write both in the same terms, or give one label's score as {named('probability')}."
    mend = f"Name those in their order with {named('classes', [*'ABC'])}."
    return table.error(
        f"no true label ({listed(labels)}) matches those of {found.source.title} ({theirs}). "
        + (how_to_name(found.labels) or (alike if found.named else mend))
    )


def _of_one_column(table: Table, hints: Hints, truth: Column, place: scores.Place) -> Marked | None:
    rest = (c for c in table.columns if c is not truth and c.key in names.OPTIONS)
    options = next((c for c in rest if scores.are_names_of(c, place)), None)
    column, nested = truth, marks.is_nested(truth)
    in_maps = isinstance(place, Column) and (place.shape == "number_map" or options is not None)
    if not (nested or hints.multi_label or _splits(truth, place, hints, table)):
        # With one label a row, only named scores that are no distribution say so unasked.
        if not (isinstance(place, Column) and place.shape == "number_map"):
            return None
        sample = scores.scores_in(table, hints, place.sample)
        if not scores.are_independent(hints, sample, np.zeros(sample.numbers.shape, np.int64)):
            return None
    found = scores.scores_in(table, hints, place, options)
    first = truth.sample.nested[0] if nested else None
    if not found.named and isinstance(first, dict) and len(first) == len(found.labels):
        # A data frame of marks names the columns of an array.
        found = found._replace(labels=tuple(map(tidy, first)), named=True)
    if (values := marks.indicators(truth, len(found.labels)) if nested else None) is not None:
        if in_maps:
            found = _in_order_of_marks(table, hints, found, truth)
        return Marked(found, Marks(found.labels, values), [truth])
    if marks.are_indicators(truth):
        raise table.error(
            f"{quoted(truth.name)} has {len(truth.sample.nested[0]):,} marks a row, and "
            f"{found.source.title} has {len(found.labels):,} scores. Give one of each for a label."
        )
    if not (nested or hints.gold_in_file) and truth.values.dtype == pl.String:
        truth = replace(truth, values=truth.strings.fill_null(""))
    stated = marks.of_names(truth, found.labels)
    if not (stated.values[:, : len(found.labels)] == 1).any():
        if not (hints.multi_label or in_maps or (nested and isinstance(place, Column))):
            return None
        raise _no_match(table, found, stated.labels[len(found.labels) :])
    says_none = not nested and bool((truth.strings == "").any())
    note = (
        f"An empty cell of {quoted(truth.name)} says that no label applies. Write NA in a row "
        "that nobody has labelled."
    )
    return Marked(found, stated, [column], (note,) if says_none else ())


def _splits(truth: Column, place: scores.Place, hints: Hints, table: Table) -> bool:
    """Say whether some cell holds several of the labels that are scored."""
    if not marks.is_delimited(truth):
        return False
    if isinstance(place, dict):
        labels: tuple[str, ...] = tuple(place)
    elif place.shape == "number_map":
        labels = scores.scores_in(table, hints, place.sample).labels
    else:
        width = max((len(c) for c in place.sample.nested if isinstance(c, list)), default=0)
        lists = (
            c.sample.nested for c in table.columns if c.key in names.OPTIONS and c is not truth
        )
        options = {str(name) for cells in lists for c in cells if isinstance(c, list) for name in c}
        labels = hints.classes or table.classes or tuple(options) or numbered(width)
    # As a label, "3,0" is the number 3.
    texts = truth.labels.names if truth.shape == "text" else truth.strings.unique().to_list()
    cells = Column.of(truth.name, texts)
    values = marks.of_names(cells, labels).values[:, : len(labels)]
    return bool(((values == 1).sum(axis=1) > 1).any())


def _in_order_of_marks(table: Table, hints: Hints, found: Scores, truth: Column) -> Scores:
    """Marks have no names, and scores that are sorted have no one order."""
    place = found.source.columns[0]
    orders = {tuple(labelled_numbers(cell) or ()) for cell in place.sample.nested}
    stated = hints.classes or table.classes
    numbers = [label_key(label) for label in found.labels]
    if not stated and set(numbers) == set(map(str, range(len(numbers)))):
        stated = tuple(sorted(numbers, key=int))
    if not stated and len(orders) == 1 and place.shape == "number_map":
        return found
    at = list(map(Options(found.labels).find, stated))
    if sorted(at) != list(range(len(found.labels))):
        raise table.error(
            f"the marks in {quoted(truth.name)} have no names. List the labels "
            f"({listed(found.labels)}) in the marks' order with {named('classes', [*'ABC'])}."
        )
    return found.of(at)
