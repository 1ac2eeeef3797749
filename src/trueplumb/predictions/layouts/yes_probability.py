"""One number a row: the probability of one class, beside whether that class was the true one.

Names make a column the probability of yes. The run stops where its values disagree.
"""

import difflib

import numpy as np

from trueplumb.files import names
from trueplumb.files.column import Column
from trueplumb.files.labels import MISSING_WORDS, Options, label_key, rightness, tidy, truth
from trueplumb.phrases import listed, quoted
from trueplumb.predictions.draft import Draft
from trueplumb.predictions.probabilities.lone_number import LoneNumber, lone_columns
from trueplumb.predictions.probabilities.source import CLEARLY, Source
from trueplumb.predictions.roles import holds_labels
from trueplumb.predictions.rows import Predictions
from trueplumb.spelling import named
from trueplumb.stats.arrays import Bools

_NEGATIONS = frozenset({"not", "no", "non", "neg", "negative", "false", "0"})

fits = lone_columns


def read(draft: Draft, source: Source) -> Predictions | None:
    """Read the rows as yes/no questions, if the number is the probability of one class."""
    if draft.hints.of_answer:
        return None
    number, gold = LoneNumber(draft, source), draft.roles.gold
    if gold is None or not number.is_of_one_class():
        return None
    _require_clear_outcome(number, gold)
    positive = _positive_class(number, gold)
    if number.undecided:
        _require_no_confidence(number, gold, positive)
        _require_same_class(number, gold)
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
    if (positive := draft.hints.positive) is not None:
        if (at := classes.find(positive)) < 0 and len(classes.names) > 1:
            stranger = classes.stranger(positive, "positive class")
            raise draft.error(f"{stranger}. Correct {named('positive')}.")
        return classes.names[at] if at >= 0 else tidy(positive)
    if number.in_name is not None:
        return number.in_name
    usual, negated = _usual_classes(classes, gold), number.column.words & _NEGATIONS - gold.words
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


def _require_no_confidence(number: LoneNumber, gold: Column, positive: str) -> None:
    """Stop where what is about to be read as P(yes) is named, and looks, like a confidence."""
    draft, column = number.draft, number.column
    if draft.roles.predicted is not None or draft.hints.unlabelled:
        return
    confidence, reversed_ = column.words & names.CONFIDENCE_WORDS, _is_reversed(number, gold)
    otherwise = (
        f"Only if it is the probability that {quoted(gold.name)} is {quoted(positive)}, say "
        f"{named('positive', positive)}."
    )
    if confidence or reversed_ or column.words & names.RIGHT_WORDS:
        draft.require_true_labels()
    if confidence and reversed_:
        raise draft.error(
            f"{quoted(column.name)} is lower where {quoted(gold.name)} is {quoted(positive)}. If "
            f'that marks a wrong answer, rename the column "is_wrong". {otherwise}'
        )
    beside_label = confidence and gold.key in names.GOLD[0] | names.GOLD[2]
    if (beside_label or number.is_a_pipeline) and number.never_below_half:
        raise draft.error(
            f"{quoted(column.name)} is never below 0.5, so it seems to be the probability of the "
            "answer given. That needs two columns: the true labels, and the model's answers. "
            + otherwise
        )


def _require_clear_outcome(number: LoneNumber, gold: Column) -> None:
    """Stop where a vaguely named column was taken as the outcome beside another that could be."""
    draft = number.draft
    if draft.hints.gold is not None or gold.key not in names.GOLD[-1] | {"class"}:
        return
    bar = max(CLEARLY, abs(_separation(number, gold.labels.codes == 1)))
    for other in (c for c in draft.roles.rest if holds_labels(c) and len(c.labels.names) == 2):
        marked = other.labels.codes == 1
        if abs(_separation(number, marked)) <= bar:
            continue
        # Marks that only split the probability at a threshold are the model's answers.
        one, rest = (number.probability[draft.kept & side] for side in (marked, ~marked))
        if one.min() < rest.max() and rest.min() < one.max():
            raise draft.error(
                f"the true label could be in {quoted(other.name)} or in {quoted(gold.name)}. "
                f"Choose with {named('gold', other.name)} or {named('gold', gold.name)}."
            )


def _require_same_class(number: LoneNumber, gold: Column) -> None:
    """Stop where a name such as `prob_legit` and its values both point away from yes."""
    extra = number.column.words - names.NUMBER_WORDS - names.PERCENT_WORDS - gold.words - {"y", ""}
    if extra and (at := number.classes.yes()) >= 0 and _is_reversed(number, gold):
        no, yes = number.classes.names[1 - at], number.classes.names[at]
        raise number.draft.error(
            f"which class is {quoted(number.column.name)} the probability of? It is higher where "
            f"{quoted(gold.name)} is {quoted(no)}. Choose with {named('positive', no)} or "
            f"{named('positive', yes)}."
        )


def _is_reversed(number: LoneNumber, gold: Column) -> bool:
    yes = gold.labels.mapped(lambda label: int(truth(label) is True)) == 1
    return _separation(number, yes) < -CLEARLY


def _separation(number: LoneNumber, marked: Bools) -> float:
    """Return by how many standard errors the probability is higher on the marked rows."""
    values, marked = number.probability[number.draft.kept], marked[number.draft.kept]
    if marked.all() or not marked.any() or values.min() == values.max():
        return 0.0
    return float(np.corrcoef(values, marked)[0, 1] * np.sqrt(values.size))
