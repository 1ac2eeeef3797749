"""A logistic head on TF-IDF, with a line that turns its score and another judge's into odds.

The line is fitted to scores of heads that saw nothing of the row's group (Wolpert, 1992), so a
head that has only learned its rows by heart gets no weight.
"""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import compress
from typing import Annotated, Self

import numpy as np
from pydantic import BaseModel, Field, FiniteFloat, model_validator
from scipy import special

from trueplumb.stats.arrays import Bools, Floats, Ints

Counts = Mapping[int, int]
_FOLDS, _STRENGTH = 10, 1.0
# A term of one group alone is likely somebody's name, and says nothing of another group.
_FEWEST_GROUPS = 2
_MOST_TERMS, _DIGITS = 50_000, 5
# A head that has shown no skill keeps its order, and barely moves the odds.
_LEAST_SLOPE = 0.01


class Head(BaseModel, extra="forbid"):
    """Each code's inverse document frequency and weight, and the line.

    The log-odds, were both kinds equally common, are `slope` times the weighted sum, plus `stack`
    times the other judge's log-odds, plus `offset`. `share` is how common a yes was.
    """

    codes: list[int]
    idf: list[Annotated[FiniteFloat, Field(gt=0)]]
    weights: list[FiniteFloat]
    slope: FiniteFloat = 1.0
    stack: FiniteFloat = 0.0
    offset: FiniteFloat = 0.0
    share: Annotated[float, Field(gt=0, lt=1)] = 0.5

    @model_validator(mode="after")
    def _aligned(self) -> Self:
        if not len(self.codes) == len(self.idf) == len(self.weights):
            raise ValueError("each code needs one frequency and one weight")
        return self

    @cached_property
    def _terms(self) -> dict[int, tuple[float, float]]:
        return dict(zip(self.codes, zip(self.idf, self.weights, strict=True), strict=True))

    def parts(self, counts: Counts) -> dict[int, float]:
        """Return what each known term adds to the weighted sum."""
        known = {code: own for code in counts if (own := self._terms.get(code))}
        values = {code: (1 + math.log(counts[code])) * idf for code, (idf, _) in known.items()}
        length = math.hypot(*values.values())
        return {code: value / length * known[code][1] for code, value in values.items()}

    def evenly(self, counts: Counts, other: float) -> float:
        """Return the probability of a yes if both kinds were equally common."""
        total = self.slope * sum(self.parts(counts).values()) + self.stack * _log_odds(other)
        return float(special.expit(total + self.offset))

    def probability(self, evenly: float) -> float:
        """Return the probability where a yes is as common as it was among the labels."""
        return evenly * self.share / (evenly * self.share + (1 - evenly) * (1 - self.share))


def fit_head(
    counts: Sequence[Counts], yes: Bools, group: Ints, other: Floats
) -> tuple[Head, Floats]:
    """Return a head, and each row's log-odds by one that did not see its group.

    `other` holds another judge's probabilities, or any constant. Each kind needs three groups.
    """
    fold, unseen = _folds(yes, group), np.zeros(len(counts))
    for held in (fold == own for own in np.unique(fold)):
        head = _text_head([*compress(counts, ~held)], yes[~held], group[~held])
        sums = [sum(head.parts(own).values()) for own in compress(counts, held)]
        unseen[held] = np.array(sums) + head.offset
    head = _text_head(counts, yes, group)
    scores = np.column_stack([unseen, list(map(_log_odds, other))])
    slope, stack, offset = _line(scores, yes)
    line = {"slope": slope, "stack": stack, "offset": offset + slope * head.offset}
    line = {name: round(value, _DIGITS) for name, value in line.items()}
    head = head.model_copy(update=line | {"share": float(yes.mean())})
    return head, scores @ [slope, stack] + offset


def _log_odds(probability: float) -> float:
    return float(special.logit(min(max(probability, 0.001), 0.999)))


def _folds(yes: Bools, group: Ints) -> Ints:
    """Deal whole groups in turn, by their share of yes, so that every fold leaves both kinds."""
    codes = np.unique(group, return_inverse=True)[1]
    order = np.argsort(np.bincount(codes, yes) / np.bincount(codes), kind="stable")
    return np.argsort(order)[codes] % _FOLDS


def _text_head(counts: Sequence[Counts], yes: Bools, group: Ints) -> Head:
    from sklearn.feature_extraction import DictVectorizer
    from sklearn.feature_extraction.text import TfidfTransformer
    from sklearn.linear_model import LogisticRegression

    by_group: dict[int, set[int]] = {}
    for own, row in zip(group.tolist(), counts, strict=True):
        by_group.setdefault(own, set()).update(row)
    spread = Counter(code for own in by_group.values() for code in sorted(own))
    codes = sorted(code for code, n in spread.most_common(_MOST_TERMS) if n >= _FEWEST_GROUPS)
    if not codes or yes.all() or not yes.any():
        return Head(codes=[], idf=[], weights=[])
    table = DictVectorizer().fit([dict.fromkeys(codes, 1)]).transform(counts)
    tfidf = TfidfTransformer(sublinear_tf=True)
    model = LogisticRegression(C=_STRENGTH, class_weight="balanced", tol=1e-8, max_iter=2_000)
    model.fit(tfidf.fit_transform(table), yes)
    idf, weights = (own.round(_DIGITS).tolist() for own in (tfidf.idf_, model.coef_[0]))
    return Head(codes=codes, idf=idf, weights=weights, offset=float(model.intercept_[0]))


def _line(scores: Floats, yes: Bools) -> tuple[float, float, float]:
    """Fit slopes that are not negative, to kinds of equal weight, under a unit normal prior."""
    from scipy import optimize

    centre, spread = scores.mean(axis=0), scores.std(axis=0)
    spread = np.where(spread > 1e-9, spread, np.inf)
    design = np.column_stack([(scores - centre) / spread, np.ones(len(yes))])
    weight = np.where(yes, 0.5 / yes.mean(), 0.5 / (1 - yes.mean()))

    def loss(line: Floats) -> tuple[float, Floats]:
        odds, slopes = design @ line, line * [1, 1, 0]
        value = weight @ (np.logaddexp(0, odds) - yes * odds) + slopes @ slopes / 2
        return float(value), design.T @ (weight * (special.expit(odds) - yes)) + slopes

    bounds = [(_LEAST_SLOPE, None), (0.0, None), (None, None)]
    line = optimize.minimize(loss, np.zeros(3), jac=True, bounds=bounds, tol=1e-12).x
    slopes = line[:2] / spread
    return float(slopes[0]), float(slopes[1]), float(line[2] - slopes @ centre)
