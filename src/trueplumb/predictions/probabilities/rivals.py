"""Names make a column the probability of yes. These checks stop where its values disagree."""

import numpy as np

from trueplumb.files import names
from trueplumb.files.column import Column
from trueplumb.files.labels import truth
from trueplumb.phrases import quoted
from trueplumb.predictions.probabilities.lone_number import LoneNumber
from trueplumb.predictions.roles import holds_labels, words
from trueplumb.spelling import named
from trueplumb.stats.arrays import Bools

_CLEARLY = 3.0  # standard errors


def require_no_confidence(number: LoneNumber, gold: Column, positive: str) -> None:
    """Stop where what is about to be read as P(yes) is named, and looks, like a confidence."""
    draft, column = number.draft, number.column
    if draft.roles.predicted is not None or draft.hints.unlabelled:
        return
    confidence, reversed_ = words(column) & names.CONFIDENCE_WORDS, _is_reversed(number, gold)
    otherwise = (
        f"Only if it is the probability that {quoted(gold.name)} is {quoted(positive)}, say "
        f"{named('positive', positive)}."
    )
    if confidence or reversed_ or words(column) & names.RIGHT_WORDS:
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


def require_clear_outcome(number: LoneNumber, gold: Column) -> None:
    """Stop where a vaguely named column was taken as the outcome beside another that could be."""
    draft = number.draft
    if draft.hints.gold is not None or gold.key not in names.GOLD[-1] | {"class"}:
        return
    bar = max(_CLEARLY, abs(_separation(number, gold.labels.codes == 1)))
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


def require_same_class(number: LoneNumber, gold: Column) -> None:
    """Stop where a name such as `prob_legit` and its values both point away from yes."""
    own = words(number.column) - names.NUMBER_WORDS - names.PERCENT_WORDS - words(gold) - {"y", ""}
    if own and (at := number.classes.yes()) >= 0 and _is_reversed(number, gold):
        no, yes = number.classes.names[1 - at], number.classes.names[at]
        raise number.draft.error(
            f"which class is {quoted(number.column.name)} the probability of? It is higher where "
            f"{quoted(gold.name)} is {quoted(no)}. Choose with {named('positive', no)} or "
            f"{named('positive', yes)}."
        )


def _is_reversed(number: LoneNumber, gold: Column) -> bool:
    yes = gold.labels.mapped(lambda label: int(truth(label) is True)) == 1
    return _separation(number, yes) < -_CLEARLY


def _separation(number: LoneNumber, marked: Bools) -> float:
    """Return by how many standard errors the probability is higher on the marked rows."""
    values, marked = number.probability[number.draft.kept], marked[number.draft.kept]
    if marked.all() or not marked.any() or values.min() == values.max():
        return 0.0
    return float(np.corrcoef(values, marked)[0, 1] * np.sqrt(values.size))
