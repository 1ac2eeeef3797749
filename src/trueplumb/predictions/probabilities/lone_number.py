"""One number a row, and which it is: the probability of one class, or of the answer given."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from trueplumb.files import names
from trueplumb.files.column import NUMBERS_IN_CELLS, Column, name_key
from trueplumb.files.labels import Options, all_yes_or_no, truth
from trueplumb.phrases import quoted
from trueplumb.predictions.draft import Draft
from trueplumb.predictions.probabilities import scale
from trueplumb.predictions.probabilities.source import Evidence, Search, Source, surest
from trueplumb.predictions.roles import Roles, holds_labels, may_be_scores, says_wrong, share_of
from trueplumb.spelling import named
from trueplumb.stats.arrays import Floats

# So many values with none below one half are no accident.
_TELLING_ROWS = 20


def lone_columns(search: Search) -> Iterator[Source]:
    """Yield each column of plain numbers."""
    if len(search.given) == 1 and search.given[0].shape not in NUMBERS_IN_CELLS:
        yield Source(search.given, Evidence.GIVEN)
    for column in search.numeric:
        said, scores, sample = column.words, may_be_scores(column), column.sample.numbers
        reasons = {
            Evidence.CALLED_PROBABILITY: said & names.PROBABILITY_WORDS and column.key != "p_value",
            Evidence.CALLED_CONFIDENCE: said & names.CONFIDENCE_WORDS,
            Evidence.CALLED_LOGIT: said & names.LOG_WORDS,
            Evidence.CALLED_SCORE: scores and said & (names.SCORE_WORDS | names.PERCENT_WORDS),
            Evidence.IN_RANGE: scores and np.mean((sample >= 0) & (sample <= 1)) >= 0.8,
        }
        yield Source([column], surest(reasons))


class LoneNumber:
    """A column as probabilities. `where` names it and its scale.

    Unless `positive` or its name (`in_name`) gives its class, it is `undecided`, and the values
    are checked against the other readings that they allow.
    """

    def __init__(self, draft: Draft, source: Source) -> None:
        self.draft, self.column = draft, source.columns[0]
        draft.roles = roles = _with_mistakes_as_outcome(draft, self.column)
        unit = draft.scale = scale.scale_of_column(draft, source)
        self.where = source.title + ("" if unit == "probability" else f" ({scale.PLURALS[unit]})")
        values, cell = scale.as_probabilities(self.column.numbers, unit), self.column.cell
        draft.drop_non_numbers(self.column)
        draft.drop(
            ~scale.in_range(values),
            lambda row: f"the probability {cell(row)[:30]} is outside 0 to 1",
            f"Correct it, or say what these numbers are with {named('scale')}.",
        )
        self.probability = draft.clipped(values)
        self.classes, self.of_answer = draft.classes(draft.hints.classes), draft.hints.of_answer
        self.in_name = _class_in_name(self.column, self.classes)
        self.undecided = draft.hints.positive is None and self.in_name is None
        # PyCaret and Hugging Face's pipelines call the model's answer `label`, beside its `score`.
        guessed = roles.gold.key if roles.gold and draft.hints.gold is None else None
        self.is_a_pipeline = (guessed, self.column.key) == ("label", "score")
        alone = self.undecided and roles.gold and roles.predicted is roles.correct is None
        if alone and (answers := self._unnamed_answers()):
            draft.roles = roles.assign(predicted=answers)
            self.classes, self.of_answer = draft.classes(draft.hints.classes), True

    @property
    def never_below_half(self) -> bool:
        """Whether the values look like the confidence of whichever of two answers was given."""
        values = self.draft.of_kept(self.probability)
        telling = values.size >= (1 if self.column.words & names.TOP_WORDS else _TELLING_ROWS)
        return bool(telling and np.count_nonzero(values < 0.5 - 1e-6) <= 0.02 * values.size)

    def _unnamed_answers(self) -> Column | None:
        """Find the model's answers under a name of their own, by their holding the true labels."""
        roles, classes, title = self.draft.roles, self.classes, quoted(self.column.name)
        many = len(classes.names) > 2
        if not (many or self.never_below_half):
            return None
        others = [c for c in roles.rest if c is not self.column and holds_labels(c)]
        varied = [c for c in others if len(c.sample.labels.names) > 1]
        twins = [c for c in varied if share_of(c, lambda label: classes.find(label) >= 0) >= 0.9]
        likely = [c for c in twins if c.words & names.ANSWER_WORDS]
        if twins and not likely and roles.gold and self.is_a_pipeline:
            gold = roles.gold.labels.mapped(classes.find)
            best = max(twins, key=lambda c: np.sum(c.labels.mapped(classes.find) == gold))
            raise self.draft.error(
                f"beside {title}, {quoted(roles.gold.name)} seems to be the model's answer, and "
                "not the true label. Name the column of true labels, as in "
                f"{named('gold', best.name)}."
            )
        # Any feature may hold numbers, or yes and no, so such a column needs a telling name too.
        if not (all_yes_or_no(classes.names) or all(map(str.isdecimal, classes.names))):
            likely = likely or twins
        if len(likely) == 1:
            return likely[0]
        if not twins or many:
            return None
        other, last = (likely or twins)[0].name, classes.names[-1]
        raise self.draft.error(
            f"{title} is never below 0.5, so it seems to be the probability of the answer given. "
            f"If the answers are in {quoted(other)}, say {named('predicted', other)}. Only if it "
            f"is that of {quoted(last)} on every row, say {named('positive', last)}."
        )

    def is_of_one_class(self) -> bool:
        """Tell the probability of one class from that of whichever answer was given, or ask."""
        draft, roles, said = self.draft, self.draft.roles, self.column.words
        if self.of_answer or roles.gold is None or draft.declared == "score":
            return False
        if not self.undecided:
            return True
        says_top = bool(said & names.TOP_WORDS)
        if roles.predicted is None:
            allowed = roles.correct is None or (self.classes.yes() >= 0 and not says_top)
            return allowed and not said & names.LARGEST_WORDS
        if len(self.classes.names) > 2:
            return False
        answer = roles.predicted.labels.mapped(self.classes.find)
        first, second = (self.probability[draft.kept & (answer == at)] for at in (0, 1))
        # With one answer throughout, the readings differ only if that answer is no.
        both = bool(first.size and second.size)
        split = both and max(_share_ordered(first, second), _share_ordered(second, first)) >= 0.98
        if np.mean(np.concatenate([first, second, [1.0]]) < 0.5 - 1e-6) > 0.02:
            if split or says_top or not both:
                return split or not says_top
            second_way = f'rename it "confidence", or give it as {named("confidence")}'
        elif says_top or (both and not split) or draft.hints.predicted is not None:
            return False
        else:
            second_way = f"say {named('predicted', roles.predicted.name)}"
        raise draft.error(
            f"{quoted(self.column.name)} could be the probability of one class, or of the answer "
            f"in {quoted(roles.predicted.name)}. For the first, name the class, as in "
            f"{named('positive', self.classes.names[-1])}. For the second, {second_way}."
        )


def _with_mistakes_as_outcome(draft: Draft, column: Column) -> Roles:
    """Beside `is_wrong`, tell the probability of a mistake from that of the answer given."""
    roles, hints = draft.roles, draft.hints
    if roles.correct is None or roles.gold or hints.of_answer or not says_wrong(roles.correct):
        return roles
    wrong = draft.table.column(roles.correct.name)
    if says_wrong(column) or column.words & names.DOUBT_WORDS or hints.positive is not None:
        return replace(roles, gold=wrong, correct=None, predicted=None)
    if hints.correct or column.words & (names.TOP_WORDS | names.RIGHT_WORDS):
        return roles
    raise draft.error(
        f"is {quoted(column.name)} the probability that the answer is right? Then say "
        f"{named('correct', wrong.name)}, which is read as true for a mistake. If it is that "
        f"of a mistake, say {named('gold', wrong.name)}."
    )


def _share_ordered(lower: Floats, higher: Floats) -> float:
    """Return the share of the worse side that one threshold gives the right answer."""
    tried = (0.5, float(lower.max()), float(higher.min()))
    return max(min(float(np.mean(lower <= at)), float(np.mean(higher >= at))) for at in tried)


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
    is_yes_or_no = truth(rests[0]) is not None and classes.yes() >= 0
    return classes.names[classes.find(rests[0])] if is_yes_or_no else None
