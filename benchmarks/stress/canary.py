"""The canary's false alarms and power, on a simulated model.

python -m benchmarks.stress.canary
"""

from collections import Counter

import numpy as np

from benchmarks.tables import conclude, print_table
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.questions import Answer
from trueplumb.stress.canary.drift import checked
from trueplumb.stress.canary.reference import DRAWS, blank_reference


def canary_verdict(blank, seed, noise, drift=0.0, sharper=1.0):
    """Check a model whose logits have this much noise a call, after they drift or sharpen."""
    rng, items, today = np.random.default_rng(seed), [], []
    for item in blank.items:
        draws = [{} for _ in range(DRAWS + 1)]
        for name, at in item.questions.items():
            options = blank.questions[at].options
            usual = rng.normal(size=len(options)) + 2.0 * (np.array(options) == item.gold[name])
            logits = usual + noise * rng.normal(size=(DRAWS + 1, len(options)))
            logits[-1] = sharper * (logits[-1] + drift * rng.normal(size=len(options)))
            for draw, own in zip(draws, np.exp(logits), strict=True):
                stated = tuple((own / own.sum()).tolist())
                draw[name] = Answer(chosen=options[own.argmax()], probabilities=stated)
        items.append(item.model_copy(update={"draws": draws[:-1]}))
        today.append(draws[-1])
    settings = MeasureSettings(alpha=0.01, seed=seed)
    return checked(blank.model_copy(update={"items": items}), today, settings)[0].verdict


def canary():
    blank, rows = blank_reference("mock", "2026-01-01"), []
    for title, runs, *how in (
        ("no drift, no noise", 100, 0.0),
        ("no drift, noise 0.3", 2_000, 0.3),
        ("no drift, noise 1", 500, 1.0),
        ("drift 0.01, no noise", 100, 0.0, 0.01),
        ("drift 0.2, noise 0.3", 200, 0.3, 0.2),
        ("5% sharper, noise 0.3", 200, 0.3, 0.0, 1.05),
    ):
        found = Counter(canary_verdict(blank, seed, *how) for seed in range(runs))
        rows.append([title, f"{runs:,}", *(f"{found[v] / runs:.1%}" for v in ("FAILS", "HOLDS"))])
    print_table(["The canary, at 1% false alarms", "Runs", "FAILS", "HOLDS"], rows)
    return float(rows[1][2].rstrip("%")) <= 1.5


if __name__ == "__main__":
    conclude(canary())
