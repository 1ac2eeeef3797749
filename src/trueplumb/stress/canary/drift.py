"""Today's answers against a reference's: drift, or the model's own noise?"""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from trueplumb.evidence.findings import Finding, Floor
from trueplumb.evidence.verdicts import Verdict, verdict_of
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.models.prompts import as_text
from trueplumb.phrases import shortened
from trueplumb.questions import Answer, Question
from trueplumb.stats.arrays import Floats
from trueplumb.stats.drift import drift
from trueplumb.stats.paired import mean_bounds, total_variation
from trueplumb.stress.analysis.study import CHANGE
from trueplumb.stress.analysis.witnesses import WIDTH
from trueplumb.stress.canary.reference import DRAWS, Reference, Watched
from trueplumb.stress.findings import CanaryDetails, FlipsDetails, ShownAnswer, Witness

# Another processor, or another batch, moves a probability by less than this.
_ROUNDING = 1e-4
_SHOWN = 5
# To refuse or to abstain is an answer, which can be compared.
_UNUSABLE = ("over_limit", "off_label", "unreadable")


def checked(
    reference: Reference, today: Sequence[Mapping[str, Answer]], settings: MeasureSettings
) -> list[Finding]:
    """Rule on "the model answers as it did". Only a request that did not arrive is left out."""
    every = ((item, [*item.draws, now]) for item, now in zip(reference.items, today, strict=True))
    kept = [(item, draws) for item, draws in every if arrived(item, draws)]
    table, alpha, n, lost = reference.questions, settings.alpha, len(kept), len(today) - len(kept)
    of = reference.model_dump(include={"day", "model", "answered_by"})
    if not kept:
        return [ruling("INCONCLUSIVE", CanaryDetails(**of, items=len(today)), alpha=alpha, n=0)]
    parts = [_measured(item, draws, table) for item, draws in kept]
    moved, flipped, scores = (np.array(part) for part in zip(*parts, strict=True))
    test = drift(moved, scores, alpha=alpha, rng=settings.rng("canary"))
    # Two replies that cannot be read are not known to be alike.
    unread = np.array([_unread(item, draws) for item, draws in kept])
    low = np.append(test.excess, [CHANGE[0]] * lost)
    high = np.append(np.minimum(test.excess + unread, 1), [CHANGE[1]] * lost)
    interval = mean_bounds(low, high, np.arange(low.size), CHANGE)(alpha)
    within, unasked = max(map(abs, interval)) <= settings.tolerance, sum(not own for own in today)
    unseen = ("stopped",) if unasked else ()
    verdict = verdict_of(holds=within, fails=test.p_value <= alpha, unseen=unseen)
    (now, noise), (flips, flip_noise) = _now_and_noise(moved), _now_and_noise(flipped)
    worst: list[int] = np.argsort(-test.excess, kind="stable")[
        : _SHOWN if verdict == "FAILS" else 0
    ].tolist()
    details = CanaryDetails(
        **of,
        items=len(today),
        witnesses=[_witness(*kept[at], table) for at in worst if test.excess[at] > 0],
        moved=now,
        noise=noise,
        tolerance=settings.tolerance,
        unasked=unasked,
        unusable=unread.mean(),
    )
    figures = {"value": test.excess.mean(), "interval": interval, "p_value": test.p_value}
    floor = Floor(mean=test.chance.mean, p95=test.chance.p95)
    before, after = scores[:, :DRAWS, 0].mean(), scores[:, DRAWS, 0].mean()
    labels = FlipsDetails(noise=flip_noise, true_label_before=before, true_label_now=after)
    return [
        ruling(verdict, details, alpha=alpha, n=n, floor=floor, unseen=unseen, **figures),
        Finding(id="flips", value=flips, n=n, details=labels.dump()),
    ]


def ruling(verdict: Verdict, details: CanaryDetails, **fields: Any) -> Finding:
    """Build the canary's verdict."""
    return Finding(id="canary", verdict=verdict, gates=True, details=details.dump(), **fields)


def arrived(item: Watched, draws: Sequence[Mapping[str, Answer]]) -> bool:
    """Say whether each of an item's requests got a reply."""
    return all(n in draw and draw[n].failure != "error" for draw in draws for n in item.questions)


def _unread(item: Watched, draws: Sequence[Mapping[str, Answer]]) -> float:
    """Return the share of an item's comparisons in which neither answer is usable."""
    unusable = np.array([[d[name].failure in _UNUSABLE for name in item.questions] for d in draws])
    return float((unusable[:DRAWS] & unusable[DRAWS]).mean())


def _spread(answer: Answer, question: Question) -> Floats:
    """Return an answer's probabilities, then what went to no option: all of it, if it failed."""
    stated = [
        p or 0.0 for p in answer.probabilities or [o == answer.chosen for o in question.options]
    ]
    return np.array([*stated, max(1 - sum(stated), 0.0)], np.float64)


def _measured(
    item: Watched, draws: Sequence[Mapping[str, Answer]], table: Sequence[Question]
) -> tuple[Floats, Floats, Floats]:
    """Return how far each two answers are apart, how often they differ, and each one's scores."""
    moved, flipped, scores = [], [], []
    for name, at in item.questions.items():
        question, chosen = table[at], np.array([draw[name].chosen or "" for draw in draws])
        spreads = np.array([_spread(draw[name], question) for draw in draws])
        apart = total_variation(spreads[:, None], spreads[None])
        if apart.max() < _ROUNDING:
            spreads, apart = np.tile(spreads.mean(axis=0), (len(draws), 1)), np.zeros_like(apart)
        true = [option == item.gold[name] for option in (*question.options, "")]
        moved.append(apart)
        flipped.append(chosen[:, None] != chosen[None])
        scores.append(np.column_stack([spreads @ true, spreads[:, :-1].max(axis=1)]))
    return np.mean(moved, axis=0), np.mean(flipped, axis=0), np.mean(scores, axis=0)


def _now_and_noise(apart: Floats) -> tuple[float, float]:
    among = [apart[:, a, b] for a, b in combinations(range(DRAWS), 2)]
    return float(apart[:, DRAWS, :DRAWS].mean()), float(np.mean(among))


def _witness(
    item: Watched, draws: Sequence[Mapping[str, Answer]], table: Sequence[Question]
) -> Witness:
    def moved(name: str) -> float:
        old, new = (_spread(draws[at][name], table[item.questions[name]]) for at in (0, -1))
        return float(total_variation(old, new))

    def shown(answer: Answer) -> ShownAnswer:
        stated = zip(table[item.questions[name]].options, answer.probabilities or (), strict=False)
        return ShownAnswer(answer=answer.chosen, probability=dict(stated).get(answer.chosen or ""))

    name = max(item.questions, key=moved)
    return Witness(
        item=f"{item.id}, {name}",
        text=shortened(as_text(item.state), WIDTH),
        gold=item.gold[name],
        before=shown(draws[0][name]),
        after=shown(draws[-1][name]),
    )
