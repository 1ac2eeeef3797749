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
from trueplumb.stats.distances import total_variation
from trueplumb.stats.drift import drift
from trueplumb.stats.paired import mean_bounds
from trueplumb.stress.analysis.study import CHANGE, WIDTH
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
    every = zip(reference.items, today, strict=True)
    kept = [_Compared(item, now, reference.questions) for item, now in every if item.arrived(now)]
    alpha, n, lost = settings.alpha, len(kept), len(today) - len(kept)
    of = reference.model_dump(include={"day", "model", "answered_by"})
    if not kept:
        return [ruling("INCONCLUSIVE", CanaryDetails(**of, items=len(today)), alpha=alpha, n=0)]
    moved, flipped, scores, unread = map(np.array, zip(*(own.means for own in kept), strict=True))
    test = drift(moved, scores, alpha=alpha, rng=settings.rng("canary"))
    low = np.append(test.excess, [CHANGE[0]] * lost)
    high = np.append(np.minimum(test.excess + unread, 1), [CHANGE[1]] * lost)
    interval = mean_bounds(low, high, np.arange(low.size), CHANGE)(alpha)
    within, unasked = max(map(abs, interval)) <= settings.tolerance, sum(not own for own in today)
    unseen = ("stopped",) if unasked else ()
    verdict = verdict_of(holds=within, fails=test.p_value <= alpha, unseen=unseen)
    (now, noise), (flips, flip_noise) = _now_and_noise(moved), _now_and_noise(flipped)
    worst = np.argsort(-test.excess, kind="stable")[: _SHOWN if verdict == "FAILS" else 0]
    details = CanaryDetails(
        **of,
        items=len(today),
        witnesses=[kept[at].witness() for at in worst if test.excess[at] > 0],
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
    if not any(any(item.gold.values()) for item in reference.items):
        labels = FlipsDetails(noise=flip_noise)
    return [
        ruling(verdict, details, alpha=alpha, n=n, floor=floor, unseen=unseen, **figures),
        Finding(id="flips", value=flips, n=n, details=labels.dump()),
    ]


def ruling(verdict: Verdict, details: CanaryDetails, **fields: Any) -> Finding:
    """Build the canary's verdict."""
    return Finding(id="canary", verdict=verdict, gates=True, details=details.dump(), **fields)


class _Compared:
    """An item's old answers and today's.

    Its `means` over its questions are how far each two answers are apart, how often they differ,
    each one's scores, and the share of comparisons in which neither answer is usable.
    """

    def __init__(self, item: Watched, today: Mapping[str, Answer], table: list[Question]) -> None:
        self.item, self.today, self.table, self.moved, parts = item, today, table, {}, []
        for name, at in item.questions.items():
            answers, options = [draw[name] for draw in (*item.draws, today)], table[at].options
            chosen = np.array([answer.chosen or "" for answer in answers])
            spreads = np.array([_spread(answer, options) for answer in answers])
            apart = total_variation(spreads[:, None], spreads[None])
            self.moved[name] = apart[0, -1]
            if apart.max() < _ROUNDING:
                spreads, apart = np.tile(spreads.mean(axis=0), (len(answers), 1)), 0 * apart
            true = [option == item.gold[name] for option in (*options, "")]
            scores = np.column_stack([spreads @ true, spreads[:, :-1].max(axis=1)])
            # Two replies that cannot be read are not known to be alike.
            *old, new = (answer.failure in _UNUSABLE for answer in answers)
            parts.append((apart, chosen[:, None] != chosen[None], scores, new * np.mean(old)))
        self.means = [np.mean(part, axis=0) for part in zip(*parts, strict=True)]

    def witness(self) -> Witness:
        """Show the question whose answer moved most."""
        item, name = self.item, max(self.moved, key=self.moved.__getitem__)
        options = self.table[item.questions[name]].options

        def shown(answer: Answer) -> ShownAnswer:
            stated = dict(zip(options, answer.probabilities or (), strict=False))
            return ShownAnswer(answer=answer.chosen, probability=stated.get(answer.chosen or ""))

        before, after = shown(item.draws[0][name]), shown(self.today[name])
        text, id_ = shortened(as_text(item.state), WIDTH), f"{item.id}, {name}"
        return Witness(item=id_, text=text, gold=item.gold[name], before=before, after=after)


def _spread(answer: Answer, options: Sequence[str]) -> list[float]:
    """Return an answer's probabilities, then what went to no option: all of it, if it failed."""
    stated = [float(p or 0) for p in answer.probabilities or [o == answer.chosen for o in options]]
    return [*stated, max(1 - sum(stated), 0.0)]


def _now_and_noise(apart: Floats) -> tuple[float, float]:
    among = [apart[:, a, b] for a, b in combinations(range(DRAWS), 2)]
    return float(apart[:, DRAWS, :DRAWS].mean()), float(np.mean(among))
