"""One number a row: the probability of one class, beside whether that class was the true one."""

import difflib

import numpy as np

from trueplumb.files.column import Column
from trueplumb.files.labels import MISSING_WORDS, Options, label_key, rightness, tidy, truth
from trueplumb.phrases import listed, quoted
from trueplumb.predictions.draft import Draft
from trueplumb.predictions.probabilities import rivals
from trueplumb.predictions.probabilities.lone_number import LoneNumber, lone_columns
from trueplumb.predictions.probabilities.source import Source
from trueplumb.predictions.roles import words
from trueplumb.predictions.rows import Predictions
from trueplumb.spelling import named

_NEGATIONS = frozenset({"not", "no", "non", "neg", "negative", "false", "0"})

fits = lone_columns


def read(draft: Draft, source: Source) -> Predictions | None:
    """Read the rows as yes/no questions, if the number is the probability of one class."""
    if draft.hints.of_answer:
        return None
    number, gold = LoneNumber(draft, source), draft.roles.gold
    if gold is None or not number.is_of_one_class():
        return None
    rivals.require_clear_outcome(number, gold)
    positive = _positive_class(number, gold)
    if number.undecided:
        rivals.require_no_confidence(number, gold, positive)
        rivals.require_same_class(number, gold)
        if draft.roles.predicted is None and number.never_below_half:
            draft.notes.append(
                f"{source.title} is never below 0.5. To read it as the probability of whichever "
                "answer was given, add a column of those answers."
            )
    draft.parts.append(f"the probability of {quoted(positive)} in {number.where}")
    others = _other_classes(number, gold, positive)
    options, said = Options([*others, positive]), number.probability >= 0.5
    # Strays were set aside after all, so what was noted about them no longer holds.
    if not any(label_key(name) in MISSING_WORDS for name in options.names):
        draft.notes = [note for note in draft.notes if not note.startswith("Taken as a class")]
    outcome = draft.positions(gold, options, "true label") == len(others)
    if draft.roles.predicted is not None:
        said = draft.positions(draft.roles.predicted, options, "predicted label") == len(others)
    draft.cross_check(said == outcome)
    pair = (others[0] if len(others) == 1 else f"not {positive}", positive)
    return draft.yes_or_no([pair], outcome, said, probability=number.probability)


def _positive_class(number: LoneNumber, gold: Column) -> str:
    draft, classes, title = number.draft, number.classes, quoted(number.column.name)
    if gold.fractional and not number.column.fractional:
        raise draft.error(
            f"the labels in {quoted(gold.name)} are fractions, and the probabilities in {title} "
            "are whole numbers. Swap the two."
        )
    if (given := draft.hints.positive) is not None:
        if (at := classes.find(given)) < 0 and len(classes.names) > 1:
            stranger = classes.stranger(given, "positive class")
            raise draft.error(f"{stranger}. Correct {named('positive')}.")
        return classes.names[at] if at >= 0 else tidy(given)
    if number.in_name is not None:
        return number.in_name
    usual, negated = _usual_classes(classes, gold), words(number.column) & _NEGATIONS - words(gold)
    if None not in map(truth, usual) and not negated:
        return next((name for name in (*usual, *classes.names[::-1]) if truth(name)), "yes")
    if None not in map(rightness, usual) and not negated:
        raise draft.error(
            f"{quoted(gold.name)} seems to say whether each answer was right. If {title} is the "
            f"probability of that, say {named('correct', gold.name)}."
        )
    raise draft.error(
        f"which class is {title} the probability of? The true labels are {listed(classes.names)}. "
        f"Name it, as in {named('positive', usual[-1])}. If it is the probability of the answer "
        f"given, name the answers with {named('predicted', 'COLUMN')}."
    )


def _usual_classes(classes: Options, gold: Column) -> list[str]:
    """Return the two commonest classes if they cover nine rows in ten, else all of them."""
    rows = np.zeros(len(classes.names), np.int64)
    for label, count in gold.labels.counts().items():
        if (at := classes.find(label)) >= 0:
            rows[at] += count
    top = np.argsort(-rows, kind="stable")[:2]
    # A third label in a few rows is a slip, unless the labels count up as 0, 1, 2.
    one_slip = rows.sum() - rows[top].sum() == 1 and "2" not in classes.names
    if one_slip or rows[top].sum() >= 0.9 * rows.sum():
        return [classes.names[at] for at in top]
    return list(classes.names)


def _other_classes(number: LoneNumber, gold: Column, positive: str) -> list[str]:
    """List the classes that count as no."""
    hints, others = number.draft.hints, [n for n in number.classes.names if n != positive]
    inferred = len(others) > 1 and hints.positive is None and not hints.classes
    if inferred and positive in (usual := _usual_classes(number.classes, gold)):
        others = [name for name in others if name in usual or not _is_a_slip(name, positive)]
    if len(others) > 1:
        note = f"Every label but {quoted(positive)} counts as no: {listed(others)}."
        number.draft.notes.append(note)
    elif not others and truth(positive) is not None:
        return ["no" if truth(positive) else "yes"]
    return others


def _is_a_slip(label: str, positive: str) -> bool:
    """Say whether a rare third label may stand for the positive class, or for no label."""
    key = label_key(label)
    if truth(positive) is not None or truth(label) is not None or key in MISSING_WORDS:
        return True
    return difflib.SequenceMatcher(None, key[:80], label_key(positive)[:80]).ratio() >= 0.6
