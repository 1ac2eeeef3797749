"""Whether a model still answers as it did, judged by asking a sample of its rows afresh."""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Literal

import numpy as np

from trueplumb.questions import Answer, Question
from trueplumb.stats.replicates import odd_one_out

# "noisy": no change was shown, but the model differs from itself too much to rule one out.
Agreement = Literal["same", "changed", "noisy"]

FEWEST, MOST = 20, 60
# Distances run from 0 to 1. Up to this one, two replies are the same but for the arithmetic.
_EXACT = 0.002
_MOST_NOISE = 0.2
_OUTLIER = 3.0
_ALPHA, _ALPHA_IF_SAMPLED = 0.05, 0.01
_SHUFFLES = 1_999
_OF_EACH_ANSWER = 3
_ANOTHER_CHOICE = 0.1


def sample_size(replies: int) -> int:
    """Return how many of so many replies are asked afresh: a tenth, within bounds."""
    return min(replies, max(FEWEST, min(math.ceil(replies / 10), MOST)))


def drawn(said: Sequence[Hashable], size: int, rng: np.random.Generator) -> list[int]:
    """Draw the places of a sample, given what each old reply said.

    Up to a quarter of it goes first to the rarest answers. A model that now gives its commonest
    answer to everything has changed on those rows alone.
    """
    order, counts, taken = rng.permutation(len(said)).tolist(), Counter(said), Counter[Hashable]()
    ranked: list[tuple[int, int, int, int]] = []
    for at in order:
        if (turn := taken[said[at]]) < _OF_EACH_ANSWER:
            taken[said[at]] += 1
            ranked.append((turn, counts[said[at]], len(ranked), at))
    first = [at for *_, at in sorted(ranked)[: size // 4]]
    return sorted(list(dict.fromkeys([*first, *order]))[:size])


def agreement(
    said: Sequence[Hashable],
    moved: Sequence[float],
    again: Callable[[], Mapping[int, tuple[float, float, float]]],
    rng: np.random.Generator,
) -> Agreement:
    """Rule on what old replies `said`, by how far the fresh ones have `moved` from them.

    If any has moved, `again` asks once more to learn the model's own noise, and gives three
    distances by each row's place: old to first, old to second, and first to second.
    """
    if max(moved) <= _EXACT:
        return "same"
    rows = again()
    distances = np.array(list(rows.values()))
    from_old, noise = distances[:, :2], distances[:, 2]
    # One row is enough, where the model has shown no noise of that size.
    if from_old.min(axis=1).max() > _OUTLIER * noise.max() + _EXACT:
        return "changed"
    if odd_one_out(distances, rng) <= _ALPHA:
        return "changed"
    by_answer: dict[Hashable, list[float]] = {}
    for at, apart in zip(rows, from_old.mean(axis=1), strict=True):
        by_answer.setdefault(said[at], []).append(apart)
    # A rare answer that is no longer given would hardly move the mean of all.
    lost = any(len(own) >= _OF_EACH_ANSWER and np.mean(own) > 0.5 for own in by_answer.values())
    return "noisy" if lost or from_old.mean() > _MOST_NOISE else "same"


def sampled_agreement(
    pairs: Sequence[tuple[Answer, Answer]], samples: int, rng: np.random.Generator
) -> Agreement:
    """Rule on old and fresh answers that are each the shares of so many samples.

    If nothing has changed, a row's old and fresh samples are exchangeable, so they are dealt again.
    The statistic sums the squares of the rows' chi-squares, which lets a few changed rows show.
    """
    observed, shuffled = 0.0, np.zeros(_SHUFFLES)
    for pair in pairs:
        old, fresh = (_counts(answer, samples) for answer in pair)
        own, pooled = np.array([(old[kind], old[kind] + fresh[kind]) for kind in old | fresh]).T
        dealt = rng.multivariate_hypergeometric(pooled, old.total(), _SHUFFLES, method="count")
        expected = pooled * old.total() / pooled.sum()
        squares = ((np.vstack([own, dealt]) - expected) ** 2 / expected).sum(axis=1) ** 2
        observed, shuffled = observed + squares[0], shuffled + squares[1:]
    p_value = (1 + (shuffled >= observed - 1e-9).sum()) / (_SHUFFLES + 1)
    return "changed" if p_value <= _ALPHA_IF_SAMPLED else "same"


def _counts(answer: Answer, samples: int) -> Counter[int]:
    """Count the samples for each option's place, and at -1 those that named none."""
    counts = Counter(
        {at: round(samples * (p or 0)) for at, p in enumerate(answer.probabilities or ())}
    )
    counts[-1] = samples - counts.total()
    return +counts


def distance(
    questions: Mapping[str, Question], one: Mapping[str, Answer], other: Mapping[str, Answer]
) -> float:
    """Return how far two replies lie apart, on average over their questions."""
    apart = [_distance(question, one[name], other[name]) for name, question in questions.items()]
    return sum(apart) / len(apart)


def _distance(question: Question, one: Answer, other: Answer) -> float:
    if one.failure or other.failure:
        return float(one.failure != other.failure)
    if question.type == "text":
        words = [set((answer.text or "").split()) for answer in (one, other)]
        return len(words[0] ^ words[1]) / max(len(words[0] | words[1]), 1)
    if one.probabilities is None or other.probabilities is None:
        return float((one.chosen, one.probabilities) != (other.chosen, other.probabilities))
    # Hellinger's distance, in which 0.001 and 0.01 lie well apart, as they do for a rare outcome.
    roots = [[math.sqrt(p or 0.0) for p in answer.probabilities or ()] for answer in (one, other)]
    apart = math.dist(*roots) / math.sqrt(2)
    if one.chosen == other.chosen:
        return apart
    # A model's own choice counts, even where its probabilities have not moved.
    at = [question.options.index(answer.chosen or "") for answer in (one, other)]
    return max(apart, _ANOTHER_CHOICE, *(abs(own[at[0]] - own[at[1]]) for own in roots))
