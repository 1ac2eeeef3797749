"""Check a reading of one probability column against the other readings that its values allow.

Names choose a reading; these checks stop where the values speak for another.
"""

import numpy as np

from trueplumb.files.column import Column
from trueplumb.phrases import quoted
from trueplumb.predictions import names
from trueplumb.predictions.labels import Options, all_yes_or_no, truth
from trueplumb.predictions.layouts.layout import Layout
from trueplumb.predictions.layouts.wrong_answers import require_true_labels
from trueplumb.predictions.roles import holds_labels, words
from trueplumb.spelling import named
from trueplumb.stats.arrays import Bools, Floats

# So many values with none below one half are no accident.
_TELLING_ROWS = 20
_CLEARLY = 3.0  # standard errors


def never_below_half(layout: Layout, column: Column, probability: Floats) -> bool:
    """Say whether the values look like the confidence of whichever of two answers was given."""
    rows = np.count_nonzero(layout.sieve.kept)
    below = np.count_nonzero((probability < 0.5 - 1e-6) & layout.sieve.kept)
    telling = rows >= _TELLING_ROWS or (rows > 0 and words(column) & names.TOP_WORDS)
    return bool(telling and below <= 0.02 * rows)


def unnamed_answers(
    layout: Layout, column: Column, probability: Floats, classes: Options
) -> Column | None:
    """Find the model's answers under a name of their own, by their holding the true labels."""
    many = len(classes.names) > 2
    if not (many or never_below_half(layout, column, probability)):
        return None
    twins = [c for c in layout.roles.rest if c is not column and _shares_labels(c, classes)]
    # Any feature may hold numbers, or yes and no, so such a column needs a telling name too.
    common = all_yes_or_no(classes.names) or all(name.isdecimal() for name in classes.names)
    likely = [c for c in twins if words(c) & names.ANSWER_WORDS] or ([] if common else twins)
    if twins and not any(words(c) & names.ANSWER_WORDS for c in twins):
        _require_label_is_true(layout, column, twins, classes)
    if len(likely) == 1:
        return likely[0]
    if not twins or many:
        return None
    other = (likely or twins)[0].name
    raise layout.table.error(
        f"{quoted(column.name)} is never below 0.5, so it seems to be the probability of the "
        f"answer given. If the answers are in {quoted(other)}, say {named('predicted', other)}. "
        f"Only if it is that of {quoted(classes.names[-1])} on every row, say "
        f"{named('positive', classes.names[-1])}."
    )


def _require_label_is_true(
    layout: Layout, column: Column, twins: list[Column], classes: Options
) -> None:
    """PyCaret and Hugging Face's pipelines call the model's answer `label`, beside its `score`."""
    gold = layout.roles.gold
    if (
        gold is None
        or layout.hints.gold is not None
        or (gold.key, column.key) != ("label", "score")
    ):
        return
    given = gold.labels.mapped(classes.find)
    other = max(twins, key=lambda c: np.count_nonzero(c.labels.mapped(classes.find) == given))
    raise layout.table.error(
        f"beside {quoted(column.name)}, {quoted(gold.name)} seems to be the model's answer, and "
        "not the true label. Name the column of true labels, as in "
        f"{named('gold', other.name)}."
    )


def require_no_confidence(
    layout: Layout, column: Column, gold: Column, probability: Floats, positive: str
) -> None:
    """Stop where what is about to be read as P(yes) is named, and looks, like a confidence."""
    if layout.roles.predicted is not None or layout.hints.unlabelled:
        return
    confidence = bool(words(column) & names.CONFIDENCE_WORDS)
    otherwise = (
        f"Only if it is the probability that {quoted(gold.name)} is {quoted(positive)}, say "
        f"{named('positive', positive)}."
    )
    reversed_ = _separation(probability, _yes(gold), layout) < -_CLEARLY
    if confidence or reversed_ or words(column) & names.RIGHT_WORDS:
        require_true_labels(layout)
    if confidence and reversed_:
        raise layout.table.error(
            f"{quoted(column.name)} is lower where {quoted(gold.name)} is {quoted(positive)}. If "
            f'that marks a wrong answer, rename the column "is_wrong". {otherwise}'
        )
    pipeline = (gold.key, column.key) == ("label", "score") and layout.hints.gold is None
    named_as_label = any(gold.key in tier for tier in (names.GOLD[0], names.GOLD[2]))
    if (pipeline or (confidence and named_as_label)) and never_below_half(
        layout, column, probability
    ):
        raise layout.table.error(
            f"{quoted(column.name)} is never below 0.5, so it seems to be the probability of the "
            "answer given. That needs two columns: the true labels, and the model's answers. "
            + otherwise
        )


def _yes(gold: Column) -> Bools:
    marked: Bools = gold.labels.mapped(lambda label: int(truth(label) is True)) == 1
    return marked


def require_clear_outcome(layout: Layout, gold: Column, probability: Floats) -> None:
    """Stop where a vaguely named column was taken as the outcome beside another that could be."""
    if layout.hints.gold is not None or gold.key not in names.GOLD[-1] | {"class"}:
        return
    bar = max(_CLEARLY, abs(_separation(probability, gold.labels.codes == 1, layout)))
    for other in layout.roles.rest:
        if not holds_labels(other) or len(other.labels.names) != 2:
            continue
        marked = other.labels.codes == 1
        if abs(_separation(probability, marked, layout)) > bar and not _is_a_cut(
            probability, marked, layout
        ):
            flags = [named("gold", c.name) for c in (other, gold)]
            raise layout.table.error(
                f"the true label could be in {quoted(other.name)} or in {quoted(gold.name)}. "
                f"Choose with {' or '.join(flags)}."
            )


def require_same_class(
    layout: Layout, column: Column, gold: Column, probability: Floats, classes: Options
) -> None:
    """Stop where a name such as `prob_legit` and its values both point away from yes."""
    own = words(column) - names.NUMBER_WORDS - names.PERCENT_WORDS - words(gold) - {"y", ""}
    if not own or classes.yes() < 0:
        return
    if _separation(probability, _yes(gold), layout) < -_CLEARLY:
        no, said_yes = classes.names[1 - classes.yes()], classes.names[classes.yes()]
        flags = [named("positive", name) for name in (no, said_yes)]
        raise layout.table.error(
            f"which class is {quoted(column.name)} the probability of? It is higher where "
            f"{quoted(gold.name)} is {quoted(no)}. Choose with {' or '.join(flags)}."
        )


def _shares_labels(column: Column, classes: Options) -> bool:
    if not holds_labels(column) or len(column.sample.labels.names) < 2:
        return False
    counts = column.sample.labels.counts()
    return sum(n for name, n in counts.items() if classes.find(name) >= 0) >= 0.9 * counts.total()


def _separation(probability: Floats, marked: Bools, layout: Layout) -> float:
    """Return by how many standard errors the probability is higher on the marked rows."""
    kept = layout.sieve.kept
    values, marked = probability[kept], marked[kept]
    if not values.size or marked.all() or not marked.any() or values.min() == values.max():
        return 0.0
    return float(np.corrcoef(values, marked)[0, 1] * np.sqrt(values.size))


def _is_a_cut(probability: Floats, marked: Bools, layout: Layout) -> bool:
    """Say whether the marks are only the probability cut in two, as a model's answers are."""
    one, other = (probability[layout.sieve.kept & side] for side in (marked, ~marked))
    return bool(one.min() >= other.max() or other.min() >= one.max())
