"""Read scores and marks as a yes/no question for each label."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from trueplumb.files.labels import Options
from trueplumb.files.table import Reading, Table
from trueplumb.phrases import counted, listed, quoted
from trueplumb.predictions.draft import Draft, reading_of
from trueplumb.predictions.hints import Hints
from trueplumb.predictions.multilabel import scores
from trueplumb.predictions.multilabel.marks import UNCLEAR, Marks
from trueplumb.predictions.multilabel.rows import for_label
from trueplumb.predictions.multilabel.scores import Scores
from trueplumb.predictions.multilabel.search import TRUTH_NAMES, Marked
from trueplumb.predictions.probabilities.scale import PLURALS
from trueplumb.predictions.probabilities.source import Evidence, Source
from trueplumb.predictions.roles import Roles, find_roles
from trueplumb.predictions.rows import UNKNOWN, Predictions, constant
from trueplumb.questions import QUESTION_TYPES
from trueplumb.spelling import named
from trueplumb.stats.arrays import Bools, Floats, Ints

MOST_LABELS = 500


def read(table: Table, hints: Hints, marked: Marked) -> tuple[Predictions, Draft]:
    """Read a row for each item or, if one label is named as `positive`, that question alone."""
    for option in ("predicted", "ordered", "of_answer"):
        if getattr(hints, option):
            name = named("confidence" if option == "of_answer" else option)
            raise table.error(f"{name} is for rows with one true label each. Leave it out.")
    found, used = marked.scores, {*marked.truths, *marked.scores.source.columns}
    texts = [c for c in table.columns if c not in used and c.shape == "text"]
    texts = [c for c in texts if not any(c.key in tier for tier in TRUTH_NAMES)]
    text = find_roles(replace(table, columns=texts), Hints(text=hints.text)).text
    draft = Draft(table, Roles(None, None, None, text, None, []), hints)
    stated, draft.scale = scores.probabilities_of(table, hints, found)
    never_scored = (0, 0), (0, len(marked.marks.labels) - len(found.labels))
    stated = np.pad(stated, never_scored, constant_values=np.nan)
    chosen = _chosen(table, hints, marked)
    labels = tuple(marked.marks.labels[at] for at in chosen)
    stated, truths = stated[:, chosen], marked.marks.values[:, chosen]
    _describe(draft, marked, labels, truths)
    unlisted = None
    if found.absent is not None:
        unlisted = np.pad(found.absent, never_scored, constant_values=True)[:, chosen]
        draft.notes.append(_on_unlisted(unlisted[truths == 1]))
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
        unlisted=unlisted,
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
    if min(places) >= len(marked.scores.labels):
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
    if (unused := draft.table.find("confidence")) and unused.name not in draft.used:
        draft.notes.append(f"{quoted(unused.name)} is not measured, since it is of no one label.")
    never = [quoted(label) for label, at in zip(labels, truths.T, strict=True) if at.max() == 0]
    if never:
        draft.notes.append(
            f"Never true here: {listed(never, most=3)}. If nobody looked for them, choose the "
            f"others with {named('classes')}."
        )


def _on_unlisted(missed: Bools) -> str:
    return (
        f"The lists of scores leave out {missed.sum():,} of {counted(missed.size, 'true label')}. "
        "A label's calibration is judged only on the rows that list it. For accuracy, AUROC, "
        "thresholds and recalibration, the other rows give it 0."
    )


def _set_aside(
    draft: Draft, marked: Marked, labels: tuple[str, ...], stated: Floats, truths: Ints
) -> None:
    """Drop the rows that no label can use. Any other fault counts against its own label alone."""
    labelled, unclear = truths != UNKNOWN, truths == UNCLEAR
    scored = np.isin(labels, marked.scores.labels)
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
