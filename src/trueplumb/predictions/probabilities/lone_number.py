"""One number a row, and which it is: the probability of one class, or of the answer given."""

from collections.abc import Iterator

import numpy as np

from trueplumb.files.column import Column, name_key
from trueplumb.phrases import quoted
from trueplumb.predictions import names
from trueplumb.predictions.draft import Draft
from trueplumb.predictions.labels import Options, truth
from trueplumb.predictions.probabilities import rivals, scale
from trueplumb.predictions.probabilities.source import NESTED, Evidence, Search, Source, surest
from trueplumb.predictions.roles import may_be_scores, words
from trueplumb.spelling import named
from trueplumb.stats.arrays import Floats


def lone_columns(search: Search) -> Iterator[Source]:
    """Yield each column of plain numbers."""
    if len(search.given) == 1 and search.given[0].shape not in NESTED:
        yield Source(search.given, Evidence.GIVEN)
    for column in search.numeric:
        said, scores, sample = words(column), may_be_scores(column), column.sample.numbers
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
        draft.roles = roles = rivals.with_mistakes_as_outcome(draft, self.column)
        unit = scale.scale_of_column(draft, source)
        self.where = source.title + ("" if unit == "probability" else f" ({scale.PLURALS[unit]})")
        self.probability = self._checked(scale.as_probabilities(self.column.numbers, unit))
        self.classes, self.of_answer = draft.classes(draft.hints.classes), draft.hints.of_answer
        self.in_name = _class_in_name(self.column, self.classes)
        self.undecided = draft.hints.positive is None and self.in_name is None
        alone = self.undecided and roles.gold and roles.predicted is roles.correct is None
        if alone and (answers := rivals.unnamed_answers(self)):
            draft.roles = roles.with_predicted(answers)
            self.classes, self.of_answer = draft.classes(draft.hints.classes), True

    def _checked(self, values: Floats) -> Floats:
        def unreadable(row: int) -> str:
            if not (cell := self.column.cell(row)):
                return f"there is no probability in {quoted(self.column.name)}"
            return f"{quoted(cell)} in {quoted(self.column.name)} is not a number"

        self.draft.drop(np.isnan(values), unreadable, "Fill it in.")
        self.draft.drop(
            ~scale.in_range(values),
            lambda row: f"the probability {self.column.cell(row)[:30]} is outside 0 to 1",
            f"Correct it, or say what these numbers are with {named('scale')}.",
        )
        return self.draft.clipped(values)

    def is_of_one_class(self) -> bool:
        """Tell the probability of one class from that of whichever answer was given, or ask."""
        draft, roles, said = self.draft, self.draft.roles, words(self.column)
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
