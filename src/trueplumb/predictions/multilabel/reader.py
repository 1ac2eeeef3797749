"""Find a table's scores and marks, and read them as a yes/no question for each label."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from trueplumb.errors import InputError
from trueplumb.files import names
from trueplumb.files.column import Column, labelled_numbers
from trueplumb.files.labels import Options, label_key, tidy
from trueplumb.files.table import Reading, Table
from trueplumb.phrases import counted, listed, quoted
from trueplumb.predictions.draft import Draft, reading_of
from trueplumb.predictions.hints import Hints
from trueplumb.predictions.multilabel import columns, marks, scores
from trueplumb.predictions.multilabel.marks import UNCLEAR, Marks
from trueplumb.predictions.multilabel.rows import for_label
from trueplumb.predictions.multilabel.scores import Scores
from trueplumb.predictions.probabilities.matrix import numbered
from trueplumb.predictions.probabilities.scale import PLURALS
from trueplumb.predictions.probabilities.source import Evidence, Source
from trueplumb.predictions.roles import Roles, find_roles, leaf
from trueplumb.predictions.rows import UNKNOWN, Predictions, constant
from trueplumb.questions import QUESTION_TYPES
from trueplumb.spelling import named
from trueplumb.stats.arrays import Bools, Floats, Ints

MOST_LABELS = 500
_PLURAL = "gold_labels true_tags true_classes actual_labels expected_labels correct_labels"
_VAGUE = "tags categories topics genres intents classes annotations emotions"
_TRUTH_NAMES = (
    names.GOLD[0] | set(_PLURAL.split()),
    *names.GOLD[1:3],
    frozenset(_VAGUE.split()),
    names.GOLD[3],
)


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


def find(table: Table, hints: Hints) -> Marked | None:
    """Return the scores and marks of a table that could be multi-label."""
    if table.tool and not hints.multi_label:
        return None
    if len(pairs := columns.pairs_in(table, hints)) > 1:
        return _of_pairs(table, hints, pairs)
    if len(truths := columns.marks_given(table, hints)) > 1:
        return _of_columns(table, hints, truths)
    claimed = [] if hints.correct else truth_columns(table, hints)
    in_maps = any(column.shape == "number_map" for column in table.columns)
    for truth in claimed:
        several = marks.is_nested(truth) or marks.is_delimited(truth)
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
        if scores.are_names_of(truth, places[0]) and hints.gold is None:
            continue
        rest = (c for c in table.columns if c is not truth and c.key in names.OPTIONS)
        options = next((c for c in rest if scores.are_names_of(c, places[0])), None)
        return _of_one_column(table, hints, truth, places[0], options)
    return None


def truth_columns(table: Table, hints: Hints) -> list[Column]:
    """List the columns whose names say that they hold true labels, from the likeliest."""
    if hints.gold is not None:
        return [table.column(hints.gold)]
    given = [table.find(name) for name in (*hints.probability, hints.predicted, hints.text)]
    free = [c for c in table.columns if c not in given and c.shape != "empty"]
    return [c for tier in _TRUTH_NAMES for c in free if c.key in tier or leaf(c) in tier]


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
    return Marked(found, Marks((*found.labels, *others), values), truths, notes)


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
    mend = f"Name those in their order with {named('classes', [*'ABC'])}."
    return table.error(
        f"no true label ({listed(labels)}) matches those of {found.source.title} ({theirs}). "
        + ("Write both in the same terms." if found.named else mend)
    )


def _of_one_column(
    table: Table, hints: Hints, truth: Column, place: scores.Place, options: Column | None
) -> Marked | None:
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
    if not (nested or hints.gold_in_file) and truth.values.dtype == pl.String:
        truth = replace(truth, values=truth.strings.fill_null(""))
    stated = marks.of_names(truth, found.labels)
    if not (stated.values[:, : len(found.labels)] == 1).any():
        if not (hints.multi_label or (nested and isinstance(place, Column))):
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


def read(table: Table, hints: Hints, marked: Marked) -> tuple[Predictions, Draft]:
    """Read a row for each item or, if one label is named as `positive`, that question alone."""
    for option in ("predicted", "ordered", "of_answer"):
        if getattr(hints, option):
            name = named("confidence" if option == "of_answer" else option)
            raise table.error(f"{name} is for rows with one true label each. Leave it out.")
    found, used = marked.scores, {*marked.truths, *marked.scores.source.columns}
    texts = [c for c in table.columns if c not in used and c.shape == "text"]
    texts = [c for c in texts if not any(c.key in tier for tier in _TRUTH_NAMES)]
    text = find_roles(replace(table, columns=texts), Hints(text=hints.text)).text
    draft = Draft(table, Roles(None, None, None, text, None, []), hints)
    stated, draft.scale = scores.probabilities_of(table, hints, found)
    unlisted = np.where(np.isnan(stated).all(axis=1) | (found.absent is None), np.nan, 0.0)
    others = len(marked.marks.labels) - len(found.labels)
    stated = np.column_stack([stated, *[unlisted] * others])
    chosen = _chosen(table, hints, marked)
    labels = tuple(marked.marks.labels[at] for at in chosen)
    stated, truths = stated[:, chosen], marked.marks.values[:, chosen]
    _describe(draft, marked, labels, truths)
    _set_aside(draft, marked, labels, stated, truths)
    n, unclear = len(table), truths == UNCLEAR
    stated, truths = np.where(unclear, np.nan, stated), np.where(unclear, 0, truths)
    rows = draft.choices(
        [labels],
        type=constant(QUESTION_TYPES.index("noul"), n),
        gold=constant(UNKNOWN, n),
        predicted=constant(UNKNOWN, n),
        correct=((stated >= 0.5) == truths).all(axis=1, where=truths != UNKNOWN),
        probability=np.full(n, np.nan),
        distribution=stated,
        truths=truths.astype(np.int8),
    ).take(draft.kept)
    return for_label(rows, labels[0]) if len(labels) == 1 else rows, draft


def unmarked(table: Table, hints: Hints, labels: Sequence[str]) -> tuple[Predictions, Reading]:
    """Read these labels' probabilities from rows that nobody has labelled."""
    stated = scores.scores_for(table, hints, labels)
    found = Scores(Source([], Evidence.GIVEN), tuple(labels), stated)
    stand_in = Marked(found, Marks(found.labels, np.zeros(stated.shape, np.int64)), [])
    plain = Hints(scale="probability", multi_label=True, strict=hints.strict)
    rows, draft = read(replace(table, columns=[]), plain, stand_in)
    return rows, reading_of(table, [draft], [])


def _chosen(table: Table, hints: Hints, marked: Marked) -> list[int]:
    """Return the places of the labels that the user named, or else of all."""
    options, option = Options(marked.marks.labels), "positive" if hints.positive else "classes"
    wanted = (hints.positive,) if hints.positive else hints.classes
    places = list(dict.fromkeys(map(options.find, wanted))) or list(range(len(options.names)))
    if -1 in places:
        stranger = next(label for label in wanted if options.find(label) < 0)
        raise table.error(f"{options.stranger(stranger)}. Correct {named(option)}.")
    if marked.scores.absent is None and min(places) >= len(marked.scores.labels):
        label = quoted(options.names[places[0]])
        raise table.error(f"it gives no probability of {label}. Correct {named(option)}.")
    if len(places) > MOST_LABELS:
        raise table.error(
            f"it has {len(places):,} labels, and the limit is {MOST_LABELS}. Choose some with "
            f"{named('classes', [*'ABC'])}."
        )
    return places


def _describe(draft: Draft, marked: Marked, labels: tuple[str, ...], truths: Ints) -> None:
    found, where = marked.scores, listed((quoted(c.name) for c in marked.truths), most=4)
    draft.used |= {column.name: "probability" for column in found.source.columns}
    draft.used |= {column.name: "true label" for column in marked.truths}
    asked = f"{len(labels):,} labels, each" if len(labels) > 1 else f"{quoted(labels[0])},"
    unit = PLURALS[draft.scale or "probability"]
    draft.parts += [
        f"{asked} a yes/no question",
        f"{unit} in {found.source.title}",
        f"true labels in {where}",
    ]
    draft.notes += marked.notes
    if not draft.hints.multi_label and (marked.marks.values == 1).sum(axis=1).max() == 1:
        draft.notes.append(
            "No row has two true labels, but the scores do not add up to 1, so they are not "
            "measured as a distribution."
        )
    if found.absent is not None:
        draft.notes.append(
            "A label that a row does not list counts as a probability of 0. For the model's own "
            "figures, save every label's score."
        )
    never = [quoted(label) for label, at in zip(labels, truths.T, strict=True) if at.max() == 0]
    if never:
        draft.notes.append(
            f"Never true here: {listed(never, most=3)}. If nobody looked for them, choose the "
            f"others with {named('classes')}."
        )


def _set_aside(
    draft: Draft, marked: Marked, labels: tuple[str, ...], stated: Floats, truths: Ints
) -> None:
    """Drop the rows that no label can use. Any other fault counts against its own label alone."""
    labelled, unclear = truths != UNKNOWN, truths == UNCLEAR
    scored = np.isin(labels, marked.scores.labels) | (marked.scores.absent is not None)
    faulty: Bools = (unclear | (labelled & np.isnan(stated))) & scored

    def cause(row: int) -> str:
        label = quoted(labels[at := int(faulty[row].argmax())])
        if unclear[row, at]:
            return f"its mark for {label} is neither yes nor no"
        return f"the probability of {label} is missing, or is not from 0 to 1"

    some = faulty.any(axis=1)
    useless = (faulty | ~labelled | ~scored).all(axis=1)
    draft.drop(some if draft.hints.strict else some & useless, cause)
    draft.drop_unlabelled(~labelled.any(axis=1), "there is no true label")
    if (partly := np.flatnonzero(some & draft.kept)).size:
        first = f"{draft.table.unit} {draft.table.lines[partly[0]]}: {cause(partly[0])}"
        draft.notes.append(
            f"In {counted(partly.size, 'row')} some label cannot be scored, which counts against "
            f"a pass for that label. First, {first}."
        )
