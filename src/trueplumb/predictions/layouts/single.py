"""Layouts with one number a row: the probability of yes, or of the answer given."""

import difflib
from dataclasses import replace

import numpy as np

from trueplumb.files.column import Column, name_key
from trueplumb.phrases import counted, listed, quoted
from trueplumb.predictions import names
from trueplumb.predictions.labels import MISSING_WORDS, Options, label_key, rightness, tidy, truth
from trueplumb.predictions.layouts import rivals
from trueplumb.predictions.layouts.layout import Layout, classes_of, require_known_order
from trueplumb.predictions.layouts.scale import column_as_probability, in_range, scale_of_column
from trueplumb.predictions.layouts.sources import Source
from trueplumb.predictions.layouts.wrong_answers import (
    is_chance_of_mistake,
    require_true_labels,
    with_mistakes_as_outcome,
)
from trueplumb.predictions.missing_labels import says_missing
from trueplumb.predictions.roles import words
from trueplumb.predictions.rows import UNKNOWN, Predictions, constant
from trueplumb.spelling import named
from trueplumb.stats.arrays import Bools, Floats, Ints

_SCALES = {
    "probability": "",
    "percent": " (percentages)",
    "logit": " (logits)",
    "log probability": " (log-probabilities)",
}
_NEGATIONS = frozenset({"not", "no", "non", "neg", "negative", "false", "0"})


def read_single(layout: Layout, source: Source) -> Predictions:
    """Read the column as whichever of its two meanings the names and values allow."""
    column = source.columns[0]
    layout.roles = roles = with_mistakes_as_outcome(layout, column)
    scale = scale_of_column(layout.table, source, layout.hints)
    probability = _probabilities(layout, column, column_as_probability(column.numbers, scale))
    where = quoted(column.name) + _SCALES[scale]
    labelled = [c for c in (roles.gold, roles.predicted) if c is not None]
    classes = Options(layout.hints.classes or classes_of(labelled, layout.notes))
    undecided = layout.hints.positive is None and _class_in_name(column, classes) is None
    if undecided and roles.gold is not None and roles.predicted is roles.correct is None:
        answers = rivals.unnamed_answers(layout, column, probability, classes)
        layout.roles = roles if answers is None else roles.with_predicted(answers)
        if answers is not None:
            classes = Options(
                layout.hints.classes or classes_of([roles.gold, answers], layout.notes)
            )
            layout.hints = replace(layout.hints, of_answer=True)
    if (
        roles.gold is None
        or layout.declared == "score"
        or not _means_yes(layout, column, probability, classes)
    ):
        if is_chance_of_mistake(layout, column):
            layout.parts.append(f"the probability that the answer is wrong in {where}")
            return read_answers(layout, 1 - probability, classes)
        layout.parts.append(f"the probability of the answer given in {where}")
        return read_answers(layout, probability, classes)
    rivals.require_clear_outcome(layout, roles.gold, probability)
    positive = _positive_class(layout, column, classes)
    if undecided:
        rivals.require_no_confidence(layout, column, roles.gold, probability, positive)
        rivals.require_same_class(layout, column, roles.gold, probability, classes)
        if roles.predicted is None and rivals.never_below_half(layout, column, probability):
            layout.notes.append(
                f"{quoted(column.name)} is never below 0.5. To read it as the probability of "
                "whichever answer was given, add a column of those answers."
            )
    layout.parts.append(f"the probability of {quoted(positive)} in {where}")
    return _read_yes(layout, roles.gold, probability, classes, positive)


def read_answers(layout: Layout, probability: Floats, classes: Options) -> Predictions:
    """Read rows that hold the answer given, or whether it was right, and its probability."""
    roles, n = layout.roles, len(layout.table)
    gold = predicted = constant(UNKNOWN, n)
    if roles.gold is not None and roles.predicted is not None:
        offered = classes.names
        classes = _with_strangers(classes, [roles.gold, roles.predicted], layout)
        gold = layout.positions(roles.gold, classes, "true label")
        predicted = layout.positions(roles.predicted, classes, "predicted label")
        if not layout.hints.unlabelled:
            _require_shared_labels(layout, classes, gold, predicted)
        correct = gold == predicted
        layout.cross_check(correct)
        if layout.declared == "score" and classes.names != offered:
            # A label outside the levels has no place in their order.
            gold, predicted = (np.where(at < len(offered), at, UNKNOWN) for at in (gold, predicted))
            classes = Options(offered)
    elif roles.correct is not None:
        correct = layout.stated_rightness(roles.correct)
        if roles.predicted is not None:
            predicted = roles.predicted.labels.mapped(classes.find)
            gold = np.where(correct, predicted, UNKNOWN)
        elif roles.gold is not None:
            gold = roles.gold.labels.mapped(classes.find)
            predicted = np.where(correct, gold, UNKNOWN)
    else:
        raise layout.table.error(
            f"no predicted labels were found. Name them with {named('predicted', 'COLUMN')}."
        )
    if (
        layout.declared == "noul"
        and classes.yes() == 1
        and (predicted[layout.sieve.kept] >= 0).all()
    ):
        return layout.result(
            "noul",
            [classes.names],
            gold=np.where(correct, predicted, 1 - predicted),
            predicted=predicted,
            correct=correct,
            probability=np.where(predicted == 1, probability, 1 - probability),
        )
    if layout.declared == "noul":
        layout.notes.append(
            "The yes/no rows do not say which answer is yes, so they are measured as choices."
        )
    offered = classes.names
    if layout.hints.ordered and not layout.hints.classes:
        require_known_order(layout.table, layout.hints, offered)
    if not layout.hints.classes and not layout.sieve.kept.all():
        offered, gold, predicted = _without_unseen(offered, gold, predicted, layout.sieve.kept)
    return layout.result(
        "score" if layout.declared == "score" else "choice",
        [offered],
        gold=gold,
        predicted=predicted,
        correct=correct,
        probability=probability,
    )


def _with_strangers(classes: Options, columns: list[Column], layout: Layout) -> Options:
    """Add the labels that the user's list of classes lacks: their rows are scored all the same."""
    if not layout.hints.classes or layout.hints.unlabelled:
        return classes
    known = [c.take(np.flatnonzero(~says_missing(c) & layout.sieve.kept)) for c in columns]
    strangers = [name for name in classes_of(known, []) if classes.find(name) < 0]
    if strangers:
        layout.notes.append(
            f"Scored as classes too, though {named('classes')} does not list them: "
            f"{listed(map(quoted, strangers), most=3)}."
        )
    return Options([*classes.names, *strangers])


def _without_unseen(
    classes: tuple[str, ...], gold: Ints, predicted: Ints, kept: Bools
) -> tuple[tuple[str, ...], Ints, Ints]:
    """Drop the classes that only set-aside rows show, such as the "Total" of a last line."""
    seen = np.setdiff1d(np.union1d(gold[kept], predicted[kept]), [UNKNOWN])
    position = np.full(len(classes) + 1, UNKNOWN)
    position[seen] = np.arange(seen.size)
    return tuple(classes[at] for at in seen), position[gold], position[predicted]


def _probabilities(layout: Layout, column: Column, values: Floats) -> Floats:
    def unreadable(row: int) -> str:
        if not (cell := column.cell(row)):
            return f"there is no probability in {quoted(column.name)}"
        return f"{quoted(cell)} in {quoted(column.name)} is not a number"

    layout.sieve.drop(np.isnan(values), unreadable, "Fill it in.")
    layout.sieve.drop(
        ~in_range(values),
        lambda row: f"the probability {column.cell(row)[:30]} is outside 0 to 1",
        f"Correct it, or say what these numbers are with {named('scale')}.",
    )
    return layout.clipped(values)


def _means_yes(layout: Layout, column: Column, probability: Floats, classes: Options) -> bool:
    """Tell the probability of one class from the probability of whichever answer was given."""
    roles, hints = layout.roles, layout.hints
    if hints.of_answer:
        return False
    if hints.positive is not None or _class_in_name(column, classes) is not None:
        return True
    says_top = bool(words(column) & names.TOP_WORDS)
    if roles.predicted is None:
        if words(column) & names.LARGEST_WORDS:
            return False
        return roles.correct is None or (classes.yes() >= 0 and not says_top)
    if len(classes.names) > 2:
        return False
    answer = roles.predicted.labels.mapped(classes.find)
    first, second = (probability[layout.sieve.kept & (answer == at)] for at in (0, 1))
    below_half = np.mean(np.concatenate([first, second, [1.0]]) < 0.5 - 1e-6) > 0.02
    if not first.size or not second.size:
        # With one answer throughout, the readings differ only if that answer is no.
        split = None
    else:
        split = max(_share_ordered(first, second), _share_ordered(second, first)) >= 0.98
    if below_half:
        if split or (split is None and not says_top):
            return True
        if says_top:
            return False
    elif says_top or split is False or hints.predicted is not None:
        return False
    raise layout.table.error(
        f"{quoted(column.name)} could be the probability of one class, or of the answer in "
        f"{quoted(roles.predicted.name)}. For the first, name the class, as in "
        f"{named('positive', classes.names[-1])}. For the second, "
        f"{_say_answer(layout, roles.predicted, below_half=bool(below_half))}."
    )


def _say_answer(layout: Layout, predicted: Column, *, below_half: bool) -> str:
    if below_half:
        return f'rename it "confidence", or give it as {named("confidence")}'
    return f"say {named('predicted', predicted.name)}"


def _share_ordered(lower: Floats, higher: Floats) -> float:
    """Return the share of the worse side that one cut on the probability gives the right answer."""
    cuts = (0.5, float(lower.max()), float(higher.min()))
    return max(min(float(np.mean(lower <= cut)), float(np.mean(higher >= cut))) for cut in cuts)


def _class_in_name(column: Column, classes: Options) -> str | None:
    """Return the class that a name such as `p_fraud` or `P(yes)` holds."""
    filler = names.NUMBER_WORDS | names.PERCENT_WORDS | {"of", "is", "class", "y", "hat"}
    said = column.key.split("_")
    if len(said) == 1 and said[0][-1:].isdigit() and said[0][:-1] in filler:
        said = [said[0][-1]]
    rests = ("_".join(w for w in said if w not in filler), "_".join(said[1:]), "_".join(said[:-1]))
    by_key = {name_key(name): name for name in classes.names}
    for at, rest in enumerate(rests):
        if rest in by_key and rest and (at == 0 or said[0 if at == 1 else -1] in filler):
            return by_key[rest]
    meaning = truth(rests[0])
    return (
        classes.names[classes.find(rests[0])]
        if meaning is not None and classes.yes() >= 0
        else None
    )


def _positive_class(layout: Layout, column: Column, classes: Options) -> str:
    hints, gold = layout.hints, layout.roles.gold
    if gold is not None and gold.fractional and not column.fractional:
        raise layout.table.error(
            f"the labels in {quoted(gold.name)} are fractions, and the probabilities in "
            f"{quoted(column.name)} are whole numbers. Swap the two."
        )
    if hints.positive is not None:
        found = classes.find(hints.positive)
        if found < 0 and len(classes.names) > 1:
            raise layout.table.error(
                f"{classes.stranger(hints.positive, 'positive class')}. "
                f"Correct {named('positive')}."
            )
        return classes.names[found] if found >= 0 else tidy(hints.positive)
    if (in_name := _class_in_name(column, classes)) is not None:
        return in_name
    meanings = {truth(name): name for name in classes.names}
    negated = words(column) & _NEGATIONS - (words(gold) if gold else frozenset())
    usual = _commonest(layout, classes, 2)
    if {truth(name) for name in usual} <= {True, False} and not negated:
        return next((n for n in usual if truth(n)), meanings.get(True, "yes"))
    if gold is not None and all(rightness(name) is not None for name in usual) and not negated:
        raise layout.table.error(
            f"{quoted(gold.name)} seems to say whether each answer was right. If "
            f"{quoted(column.name)} is the probability of that, say "
            f"{named('correct', gold.name)}."
        )
    answer = (
        " If it is the probability of the answer given, name the answers with "
        f"{named('predicted', 'COLUMN')}."
    )
    raise layout.table.error(
        f"which class is {quoted(column.name)} the probability of? The true labels are "
        f"{listed(classes.names)}. Name it, as in {named('positive', usual[-1])}.{answer}"
    )


def _commonest(layout: Layout, classes: Options, keep: int) -> list[str]:
    """Return the commonest classes if they cover nine rows in ten, else all of them."""
    gold = layout.roles.gold
    rows = np.zeros(len(classes.names) + 1, np.int64)
    for label, count in gold.labels.counts().items() if gold else ():
        rows[classes.find(label)] += count
    rows = rows[:-1]
    top = np.argsort(-rows, kind="stable")[:keep]
    chosen = [classes.names[at] for at in top]
    # A third label in a few rows is a slip, unless the labels count up as 0, 1, 2.
    slips = rows[top].sum() >= 0.9 * rows.sum() or (
        rows.sum() - rows[top].sum() == 1 and "2" not in classes.names
    )
    return chosen if slips else list(classes.names)


def _read_yes(
    layout: Layout, column: Column, probability: Floats, classes: Options, positive: str
) -> Predictions:
    others = [name for name in classes.names if name != positive]
    if len(others) > 1 and layout.hints.positive is None and not layout.hints.classes:
        usual = _commonest(layout, classes, 2)
        if positive in usual:
            others = [n for n in others if n in usual or not _is_a_slip(n, positive)]
    if len(others) > 1:
        layout.notes.append(f"Every label but {quoted(positive)} counts as no: {listed(others)}.")
    elif not others and truth(positive) is not None:
        others = ["no" if truth(positive) else "yes"]
    options = Options([*others, positive])
    # Strays were set aside after all, so what was noted about them no longer holds.
    if not any(label_key(name) in MISSING_WORDS for name in options.names):
        layout.notes[:] = [note for note in layout.notes if not note.startswith("Taken as a class")]
    outcome: Bools = layout.positions(column, options, "true label") == len(others)
    said_yes = probability >= 0.5
    if layout.roles.predicted is not None:
        said_yes = layout.positions(layout.roles.predicted, options, "predicted label") == len(
            others
        )
    layout.cross_check(said_yes == outcome)
    return layout.result(
        "noul",
        [(others[0] if len(others) == 1 else f"not {positive}", positive)],
        gold=outcome.astype(np.int64),
        predicted=said_yes.astype(np.int64),
        correct=said_yes == outcome,
        probability=probability,
    )


def _is_a_slip(label: str, positive: str) -> bool:
    """Say whether a rare third label may stand for the positive class, or for no label."""
    key = label_key(label)
    if truth(positive) is not None or truth(label) is not None or key in MISSING_WORDS:
        return True
    return difflib.SequenceMatcher(None, key[:80], label_key(positive)[:80]).ratio() >= 0.6


def _require_shared_labels(layout: Layout, classes: Options, gold: Ints, predicted: Ints) -> None:
    size, kept = len(classes.names), layout.sieve.kept
    true, given = (np.bincount(found[kept], minlength=size) > 0 for found in (gold, predicted))
    if min(true.sum(), given.sum()) > 1 and not (true & given).any():
        require_true_labels(layout)
        true_names, given_names = (listed(np.array(classes.names)[seen]) for seen in (true, given))
        raise layout.table.error(
            f"the true labels ({true_names}) and the predicted ones ({given_names}) have none in "
            "common. Write both columns in the same terms."
        )
    if strangers := int(np.count_nonzero(~true[predicted[kept]])):
        layout.notes.append(
            f"In {counted(strangers, 'row')} the answer is a label that is never true "
            f"({listed(np.array(classes.names)[given & ~true], most=3)}); each counts as wrong."
        )
