"""Today's answers against a reference's: drift, or the model's own noise?"""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from trueplumb import phrases
from trueplumb.evidence.findings import Finding, Floor
from trueplumb.evidence.verdicts import Verdict, verdict_of
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.models.prompts import as_text
from trueplumb.phrases import counted, percent, shortened
from trueplumb.questions import Answer, Question
from trueplumb.stats.arrays import Floats
from trueplumb.stats.drift import drift
from trueplumb.stats.paired import mean_bounds, total_variation
from trueplumb.stress.canary.reference import DRAWS, Reference, Watched
from trueplumb.stress.claims import Witness, span_in_points
from trueplumb.stress.study import CHANGE

# Another processor, or another batch, moves a probability by less than this.
_ROUNDING = 1e-4
_SHOWN = 5
# To refuse or to abstain is an answer, which can be compared.
_UNUSABLE = ("over_limit", "off_label", "unreadable")


def checked(
    reference: Reference, today: Sequence[Mapping[str, Answer]], settings: MeasureSettings
) -> list[Finding]:
    """Rule on "the model answers as it did". Only a request that did not arrive is left out."""
    every = [[*item.draws, now] for item, now in zip(reference.items, today, strict=True)]
    arrived = np.array(
        [
            all(n in draw and draw[n].failure != "error" for draw in draws for n in item.questions)
            for item, draws in zip(reference.items, every, strict=True)
        ]
    )
    alpha, n = settings.alpha, int(arrived.sum())
    if not n:
        lead = "No item was answered, so nothing is known. This is not a pass."
        return [ruling("INCONCLUSIVE", lead, "", alpha, n=0)]
    kept = [(reference.items[at], every[at]) for at in np.flatnonzero(arrived)]
    parts = [_measured(item, draws, reference.questions) for item, draws in kept]
    moved, flipped, scores = (np.array(part) for part in zip(*parts, strict=True))
    found = drift(moved, scores, alpha=alpha, rng=settings.rng("canary"))
    # Two replies that cannot be read are not known to be alike.
    unread = np.array([_unread(item, draws) for item, draws in kept])
    low, high = (
        np.append(own, [worst] * (arrived.size - n))
        for own, worst in zip(
            (found.excess, np.minimum(found.excess + unread, 1)), CHANGE, strict=True
        )
    )
    interval = mean_bounds(low, high, np.arange(low.size), CHANGE)(alpha)
    within = max(map(abs, interval)) <= settings.tolerance
    unasked = sum(not answers for answers in today)
    unseen = (f"The run stopped with {counted(unasked, 'item')} to go.",) if unasked else ()
    verdict = verdict_of(holds=within, fails=found.p_value <= alpha, unseen=unseen)
    lead = {
        "FAILS": f"The model no longer answers as it did on {reference.day}.",
        "HOLDS": (
            f"The model answers as it did on {reference.day}, to within "
            f"{phrases.points(settings.tolerance)}, on the canary's {counted(n, 'item')}."
        ),
        "INCONCLUSIVE": (
            "No drift shows, but these answers cannot rule one out. This is not a pass."
        ),
    }[verdict]
    (now, noise), (flips, flip_noise) = _now_and_noise(moved), _now_and_noise(flipped)
    rest = (
        f"{100 * now:.3g} points of probability have moved, where the model's own noise moves "
        f"{100 * noise:.3g} ({phrases.p_value(found.p_value)}). The true excess is "
        f"{' to '.join(span_in_points(*interval))} points. With no drift, FAILS comes at most "
        f"{100 * alpha:g}% of the time."
    )
    if verdict == "FAILS" and within:
        rest += " The drift is within the tolerance, but noise does not explain it."
    if n < arrived.size:
        rest += f" {counted(arrived.size - n, 'item')} got no reply, and could hide a drift."
    if unread.any():
        rest += (
            f" {percent(float(unread.mean()))} of the answers were unusable both then and now, and "
            "could hide a drift."
        )
    rest = " ".join([rest, *unseen])
    worst = [at for at in np.argsort(-found.excess, kind="stable")[:_SHOWN] if found.excess[at] > 0]
    head = ruling(
        verdict, lead, rest, alpha, n=n, value=float(found.excess.mean()), interval=interval
    )
    head.details["witnesses"] = [
        _witness(kept[at][0], kept[at][1], reference.questions)
        for at in worst
        if verdict == "FAILS"
    ]
    head.details.update(moved=now, noise=noise, tolerance=float(settings.tolerance))
    floor = Floor(mean=found.chance.mean, p95=found.chance.p95)
    before, after = float(scores[:, :DRAWS, 0].mean()), float(scores[:, DRAWS, 0].mean())
    return [
        head.model_copy(update={"p_value": found.p_value, "floor": floor, "unseen": unseen}),
        Finding(
            id="flips",
            value=flips,
            n=n,
            text=f"{percent(flips)} of the answers differ from the reference's, whose own three "
            f"runs differ on {percent(flip_noise)}. The mean probability of the true label went "
            f"from {percent(before)} to {percent(after)}.",
            details={"noise": flip_noise, "true_label_before": before, "true_label_now": after},
        ),
    ]


def ruling(verdict: Verdict, lead: str, rest: str, alpha: float, **fields: Any) -> Finding:
    """Build the canary's verdict."""
    text, details = f"{lead} {rest}".strip(), {"lead": lead}
    return Finding(
        id="canary", verdict=verdict, alpha=alpha, gates=True, text=text, details=details, **fields
    )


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

    def shown(answer: Answer) -> dict[str, str | float | None]:
        options = table[item.questions[name]].options
        sure = (
            answer.probabilities[options.index(answer.chosen)]
            if answer.probabilities and answer.chosen
            else None
        )
        return {"answer": answer.chosen, "probability": sure}

    name = max(item.questions, key=moved)
    return {
        "item": f"{item.id}, {name}",
        "text": shortened(as_text(item.state), 300),
        "gold": item.gold[name],
        "before": shown(draws[0][name]),
        "after": shown(draws[-1][name]),
    }
