"""How often the fresh sample misses a change in a model, and how often it distrusts a steady one.

Run `python -m benchmarks.engine.rechecks`.
It exits with 1 if a model that repeats itself is ever distrusted.
"""

import numpy as np

from benchmarks.tables import conclude
from trueplumb.engine.agreement import FEWEST, MOST, agreement, distance, drawn, sampled_agreement
from trueplumb.questions import Answer, Question

TRIALS = 1_000
ASKED = {"q": Question(type="noul", options=("no", "yes"), descriptions=(None, None))}
# Each model's noise: the deviation of its probabilities, the share of its labels that flip, or the
# number of samples whose shares are its probabilities.
MODELS = {
    "repeats itself": {},
    "probabilities vary by 0.02": {"deviation": 0.02},
    "labels only, 2% flip": {"flips": 0.02},
    "labels only, 10% flip": {"flips": 0.1},
    "the agreement of 10 samples": {"samples": 10},
}
CHANGES = {
    "none": {},
    "2% of answers": {"share": 0.02},
    "5%": {"share": 0.05},
    "10%": {"share": 0.1},
    "25%": {"share": 0.25},
    "always no": {"constant": True},
    "always no, where 3% were yes": {"constant": True, "rare": 0.03},
    "0.03 surer": {"surer": 0.03},
    "0.05 surer": {"surer": 0.05},
}


def stated(rng, yes, deviation=0.0, flips=0.0, samples=0):
    if samples:
        return rng.binomial(samples, np.clip(yes, 0, 1)) / samples
    noisy = np.clip(yes + deviation * rng.normal(size=len(yes)), 0, 1).round(2)
    return np.where(rng.random(len(yes)) < flips, 1 - noisy, noisy)


def replies(stated_yes, labels_only):
    return [
        {
            "q": Answer(
                chosen="yes" if p > 0.5 else "no", probabilities=None if labels_only else (1 - p, p)
            )
        }
        for p in stated_yes.tolist()
    ]


def is_used(rng, size, noise, share=0.0, surer=0.0, constant=False, rare=0.3):
    """Say whether ten times `size` old replies would count, in one trial."""
    rows = 10 * size
    side, sure = np.where(np.arange(rows) < rare * rows, 1, -1), rng.uniform(0.1, 0.45, rows)
    now = np.where(rng.permutation(rows) < share * rows, -side, side)
    before, after = 0.5 + side * sure, 0.5 + (-1 if constant else now) * (sure + surer)
    cached = stated(rng, before, **noise)
    sample = drawn((cached > 0.5).tolist(), size, rng)
    fresh = (stated(rng, after[sample], **noise) for _ in "12")
    old, first, second = (replies(yes, "flips" in noise) for yes in (cached[sample], *fresh))
    if "samples" in noise:
        pairs = [(a["q"], b["q"]) for a, b in zip(old, first, strict=True)]
        return sampled_agreement(pairs, noise["samples"], rng) == "same"
    apart = [
        (distance(ASKED, a, b), distance(ASKED, a, c), distance(ASKED, b, c))
        for a, b, c in zip(old, first, second, strict=True)
    ]
    said, moved = [reply["q"].chosen for reply in old], [row[0] for row in apart]
    return agreement(said, moved, lambda: dict(enumerate(apart)), rng) == "same"


def share_used(sample, noise, change, trials=TRIALS):
    rng = np.random.default_rng(sample)
    return sum(is_used(rng, sample, noise, **change) for _ in range(trials)) / trials


if __name__ == "__main__":
    print(
        f"| The model | Sample | {' | '.join(CHANGES)} |",
        "|---" * (len(CHANGES) + 2) + "|",
        sep="\n",
    )
    for name, noise in MODELS.items():
        for size in (FEWEST, MOST):
            cells = [
                ""
                if "flips" in noise and "surer" in change
                else f"{share_used(size, noise, change):.1%}"
                for change in CHANGES.values()
            ]
            print(f"| {name} | {size} | {' | '.join(cells)} |", flush=True)
    conclude(share_used(MOST, {}, {}) == 1)
