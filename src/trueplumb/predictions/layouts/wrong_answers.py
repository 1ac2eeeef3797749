"""Columns that speak of being wrong, where the layouts expect to hear of being right."""

from dataclasses import replace

from trueplumb.files.column import Column
from trueplumb.phrases import quoted
from trueplumb.predictions import names
from trueplumb.predictions.labels import all_yes_or_no
from trueplumb.predictions.layouts.layout import Layout
from trueplumb.predictions.roles import Roles, says_wrong, words
from trueplumb.spelling import named


def with_mistakes_as_outcome(layout: Layout, column: Column) -> Roles:
    """Beside `is_wrong`, tell the probability of a mistake from that of the answer given."""
    roles, hints = layout.roles, layout.hints
    if roles.correct is None or roles.gold or hints.of_answer or not says_wrong(roles.correct):
        return roles
    wrong = layout.table.column(roles.correct.name)
    if says_wrong(column) or words(column) & names.DOUBT_WORDS or hints.positive is not None:
        return replace(roles, gold=wrong, correct=None, predicted=None)
    if hints.correct or words(column) & (names.TOP_WORDS | names.RIGHT_WORDS):
        return roles
    raise layout.table.error(
        f"is {quoted(column.name)} the probability that the answer is right? Then say "
        f"{named('correct', wrong.name)}, which is read as true for a mistake. If it is that "
        f"of a mistake, say {named('gold', wrong.name)}."
    )


def require_true_labels(layout: Layout) -> None:
    """Stop if a column such as `is_error` is the true label, where the numbers do not fit that."""
    gold, hints = layout.roles.gold, layout.hints
    if gold is None or hints.positive or hints.unlabelled or not says_wrong(gold):
        return
    if all_yes_or_no(gold.labels.names) and gold is layout.table.find(gold.name):
        raise layout.table.error(
            f"{quoted(gold.name)} seems to mark the wrong answers, and not to be the true label. "
            f"If so, say {named('correct', gold.name)}, which is read as true for a mistake. "
            f"If it is the event that the model forecasts, say "
            f"{named('positive', gold.labels.names[-1])}."
        )


def is_chance_of_mistake(layout: Layout, column: Column) -> bool:
    """Say whether a number beside the answer given is the probability that it is wrong."""
    # `p_bad` and `confidence_bad` are as likely to be the worse of two models.
    if layout.hints.of_answer or words(column) & (names.CONFIDENCE_WORDS | {"bad"}):
        return False
    if not says_wrong(column) and words(column) & names.DOUBT_WORDS:
        raise layout.table.error(
            f"{quoted(column.name)} does not seem to be the probability that the answer is right. "
            'If it is, rename it "confidence". If it is that of a mistake, rename it "p_wrong".'
        )
    return says_wrong(column)
