"""Names choose a reading of a column. These checks stop where the values speak for another."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from trueplumb.files.column import Column
from trueplumb.phrases import quoted
from trueplumb.predictions import names
from trueplumb.predictions.draft import Draft
from trueplumb.predictions.labels import Options, all_yes_or_no, truth
from trueplumb.predictions.roles import Roles, holds_labels, says_wrong, share_of, words
from trueplumb.spelling import named
from trueplumb.stats.arrays import Bools

if TYPE_CHECKING:
    from trueplumb.predictions.probabilities.lone_number import LoneNumber

# So many values with none below one half are no accident.
_TELLING_ROWS = 20
_CLEARLY = 3.0  # standard errors


def with_mistakes_as_outcome(draft: Draft, column: Column) -> Roles:
    """Beside `is_wrong`, tell the probability of a mistake from that of the answer given."""
    roles, hints = draft.roles, draft.hints
    if roles.correct is None or roles.gold or hints.of_answer or not says_wrong(roles.correct):
        return roles
    wrong = draft.table.column(roles.correct.name)
    if says_wrong(column) or words(column) & names.DOUBT_WORDS or hints.positive is not None:
        return replace(roles, gold=wrong, correct=None, predicted=None)
    if hints.correct or words(column) & (names.TOP_WORDS | names.RIGHT_WORDS):
        return roles
    raise draft.error(
        f"is {quoted(column.name)} the probability that the answer is right? Then say "
        f"{named('correct', wrong.name)}, which is read as true for a mistake. If it is that "
        f"of a mistake, say {named('gold', wrong.name)}."
    )


def require_true_labels(draft: Draft) -> None:
    """Stop if a column such as `is_error` is the true label, where the numbers do not fit that."""
    gold, hints = draft.roles.gold, draft.hints
    if gold is None or hints.positive or hints.unlabelled or not says_wrong(gold):
        return
    if all_yes_or_no(gold.labels.names) and gold is draft.table.find(gold.name):
        yes = gold.labels.names[-1]
        raise draft.error(
            f"{quoted(gold.name)} seems to mark the wrong answers, and not to be the true label. "
            f"If so, say {named('correct', gold.name)}, which is read as true for a mistake. If it "
            f"is the event that the model forecasts, say {named('positive', yes)}."
        )


def never_below_half(number: "LoneNumber") -> bool:
    """Say whether the values look like the confidence of whichever of two answers was given."""
    rows = np.count_nonzero(number.draft.kept)
    below = np.count_nonzero((number.probability < 0.5 - 1e-6) & number.draft.kept)
    telling = rows >= _TELLING_ROWS or (rows > 0 and words(number.column) & names.TOP_WORDS)
    return bool(telling and below <= 0.02 * rows)


def unnamed_answers(number: "LoneNumber") -> Column | None:
    """Find the model's answers under a name of their own, by their holding the true labels."""
    draft, column, classes = number.draft, number.column, number.classes
    many = len(classes.names) > 2
    if not (many or never_below_half(number)):
        return None
    twins = [c for c in draft.roles.rest if c is not column and _shares_labels(c, classes)]
    likely = [c for c in twins if words(c) & names.ANSWER_WORDS]
    if twins and not likely and (gold := draft.roles.gold) and _is_a_pipeline(number, gold):
        given = gold.labels.mapped(classes.find)
        best = max(twins, key=lambda c: np.count_nonzero(c.labels.mapped(classes.find) == given))
        raise draft.error(
            f"beside {quoted(column.name)}, {quoted(gold.name)} seems to be the model's answer, "
            "and not the true label. Name the column of true labels, as in "
            f"{named('gold', best.name)}."
        )
    # Any feature may hold numbers, or yes and no, so such a column needs a telling name too.
    if not (all_yes_or_no(classes.names) or all(name.isdecimal() for name in classes.names)):
        likely = likely or twins
    if len(likely) == 1:
        return likely[0]
    if not twins or many:
        return None
    other, last = (likely or twins)[0].name, classes.names[-1]
    raise draft.error(
        f"{quoted(column.name)} is never below 0.5, so it seems to be the probability of the "
        f"answer given. If the answers are in {quoted(other)}, say {named('predicted', other)}. "
        f"Only if it is that of {quoted(last)} on every row, say {named('positive', last)}."
    )


def _is_a_pipeline(number: "LoneNumber", gold: Column) -> bool:
    """PyCaret and Hugging Face's pipelines call the model's answer `label`, beside its `score`."""
    return (gold.key, number.column.key) == ("label", "score") and number.draft.hints.gold is None


def require_no_confidence(number: "LoneNumber", gold: Column, positive: str) -> None:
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
        require_true_labels(draft)
    if confidence and reversed_:
        raise draft.error(
            f"{quoted(column.name)} is lower where {quoted(gold.name)} is {quoted(positive)}. If "
            f'that marks a wrong answer, rename the column "is_wrong". {otherwise}'
        )
    beside_label = confidence and gold.key in names.GOLD[0] | names.GOLD[2]
    if (beside_label or _is_a_pipeline(number, gold)) and never_below_half(number):
        raise draft.error(
            f"{quoted(column.name)} is never below 0.5, so it seems to be the probability of the "
            "answer given. That needs two columns: the true labels, and the model's answers. "
            + otherwise
        )


def require_clear_outcome(number: "LoneNumber", gold: Column) -> None:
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


def require_same_class(number: "LoneNumber", gold: Column) -> None:
    """Stop where a name such as `prob_legit` and its values both point away from yes."""
    own = words(number.column) - names.NUMBER_WORDS - names.PERCENT_WORDS - words(gold) - {"y", ""}
    if own and (at := number.classes.yes()) >= 0 and _is_reversed(number, gold):
        no, yes = number.classes.names[1 - at], number.classes.names[at]
        raise number.draft.error(
            f"which class is {quoted(number.column.name)} the probability of? It is higher where "
            f"{quoted(gold.name)} is {quoted(no)}. Choose with {named('positive', no)} or "
            f"{named('positive', yes)}."
        )


def _shares_labels(column: Column, classes: Options) -> bool:
    varied = holds_labels(column) and len(column.sample.labels.names) > 1
    return varied and share_of(column, lambda label: classes.find(label) >= 0) >= 0.9


def _is_reversed(number: "LoneNumber", gold: Column) -> bool:
    yes = gold.labels.mapped(lambda label: int(truth(label) is True)) == 1
    return _separation(number, yes) < -_CLEARLY


def _separation(number: "LoneNumber", marked: Bools) -> float:
    """Return by how many standard errors the probability is higher on the marked rows."""
    values, marked = number.probability[number.draft.kept], marked[number.draft.kept]
    if marked.all() or not marked.any() or values.min() == values.max():
        return 0.0
    return float(np.corrcoef(values, marked)[0, 1] * np.sqrt(values.size))
