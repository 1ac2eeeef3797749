"""Measure the corrected failure rate by simulation, and the error rates of the judge's verdicts.

Run `python -m benchmarks.judge.error_rates`; with `groups` it measures only the coverage in groups.
"""

import sys
from functools import partial
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from benchmarks.tables import conclude, header, row, within_alpha
from trueplumb.judge.analysis.samples import Item, Sample, verdicts
from trueplumb.judge.analysis.validation import errors
from trueplumb.stats.prediction_powered import Stratum, corrected, merged, pooled
from trueplumb.stats.tails import rate_bounds

CONVERSATIONS, LABELS, TRIALS = 2_000, 100, 5_000
RATES = (0.05, 0.07, 0.1, 0.2, 0.3, 0.5)
Z = NormalDist().inv_cdf(0.975)


class Judge(NamedTuple):
    """It leaves a share `unclear`. A check `applies` to some share, which it gets right 90%."""

    sensitivity: float
    specificity: float
    unclear: float = 0.0
    applies: float = 1.0


class Found(NamedTuple):
    """Coverage, the mean width beside Wilson's of the labels alone, and the textbook's coverage."""

    covers: float
    width: float
    textbook: float


def draw(judge: Judge, rate: float, labels: int, rng: np.random.Generator) -> list[Stratum]:
    """Draw the strata FAIL, UNCLEAR, PASS and NOT_APPLICABLE."""
    astray = 0.1 * (judge.applies < 1)
    flagged = np.array([judge.sensitivity, 1 - judge.specificity, 1 - judge.specificity])
    read = np.array([1 - astray, 1 - astray, astray])
    decided = read * (1 - judge.unclear)
    verdict = np.array([decided * flagged, read * judge.unclear, decided * (1 - flagged), 1 - read])
    cells = (
        verdict * [judge.applies * rate, judge.applies * (1 - rate), 1 - judge.applies]
    ).ravel()
    known, rest = (
        rng.multinomial(n, cells).reshape(4, 3) for n in (labels, CONVERSATIONS - labels)
    )
    return [
        Stratum(sum(own) + others, sum(own), own[0] + own[1], own[0])
        for own, others in zip(known.tolist(), rest.sum(axis=1).tolist(), strict=True)
    ]


def wilson_width(failed: float, n: float) -> float:
    return 2 * Z * (failed * (n - failed) / n + Z**2 / 4) ** 0.5 / (n + Z**2)


def textbook(strata: list[Stratum]) -> tuple[float, float]:
    """Power-tuned prediction-powered inference, with its normal interval."""
    flagged, (_, n, _, failed) = strata[0], pooled(strata)
    said, truth, others = flagged.labelled / n, failed / n, CONVERSATIONS - n
    share = (flagged.rows - flagged.labelled) / others
    spread, joint = share * (1 - share), flagged.failed / n - said * truth
    weight = min(max(joint * n / (n - 1) / max(spread * (1 + n / others), 1e-9), 0), 1)
    gaps = truth * (1 - truth) - 2 * weight * joint + weight**2 * said * (1 - said)
    reach = Z * (weight**2 * spread / others + max(gaps, 0) / n) ** 0.5
    middle = truth + weight * (share - said)
    return middle - reach, middle + reach


def coverage_and_width(judge: Judge, rate: float, trials: int = TRIALS) -> Found:
    rng, found = np.random.default_rng([7, round(1000 * rate)]), []
    for _ in range(trials):
        strata = draw(judge, rate, LABELS, rng)
        _, low, high = corrected(merged(strata), alpha=0.025)
        whole, usual = pooled(strata), textbook(strata)
        alone = wilson_width(whole.failed, whole.applicable)
        found.append((low <= rate <= high, high - low, alone, usual[0] <= rate <= usual[1]))
    covers, width, alone, usual = np.mean(found, axis=0).tolist()
    return Found(covers, width / alone, usual)


def coverage_of_picked(rows: int, rate: float, trials: int) -> float:
    """Label 30 at random, and every FAIL of a good judge."""
    rng, covered = np.random.default_rng([9, rows]), 0
    for _ in range(trials):
        failed = rng.random(rows) < rate
        flagged = rng.random(rows) < np.where(failed, 0.95, 0.01)
        known = flagged | (np.arange(rows) < 30)
        strata = [
            Stratum(
                own.sum(), (own & known).sum(), (own & known).sum(), (own & known & failed).sum()
            )
            for own in (flagged, ~flagged)
        ]
        _, low, high = corrected(merged(strata), alpha=0.025)
        covered += low <= rate <= high
    return covered / trials


def coverage_of_missed_cues(trials: int) -> float:
    """Label 100 that pass, and 30 of the 1,900 that seem not to apply, of which 1% fail."""
    rng, rate = np.random.default_rng(10), 19 / 119
    strata = (
        [Stratum(100, 100, 100, 0), Stratum(1_900, 30, k, k)]
        for k in rng.binomial(30, 0.01, trials)
    )
    found = (corrected(merged(own), alpha=0.025) for own in strata)
    return float(np.mean([low <= rate <= high for _, low, high in found]))


def wrong_verdicts(checks: int, labels: int, trials: int) -> tuple[float, float]:
    """Return how often any check HOLDS, and any FAILS, when each is exactly at its limit."""
    rng, limit, wrong = np.random.default_rng([8, checks, labels]), 0.1, []

    def bounds():
        if labels:
            strata = merged(draw(Judge(0.8, 0.9), limit, labels, rng))
            return partial(lambda own, alpha: corrected(own, alpha=alpha)[1:], strata)
        failed = int(rng.binomial(300, limit))
        return lambda alpha: rate_bounds(failed, 300, alpha=alpha)

    for _ in range(trials):
        found = verdicts([(bounds(), limit) for _ in range(checks)], 0.05)
        wrong.append(("HOLDS" in found, "FAILS" in found))
    return tuple(np.mean(wrong, axis=0).tolist())


def intervals() -> bool:
    judges = {
        "80% and 90%": Judge(0.8, 0.9),
        "useless, flags 30%": Judge(0.3, 0.7),
        "useless, flags 5%": Judge(0.05, 0.95),
        "95% and 99%": Judge(0.95, 0.99),
        "80% and 90%, a fifth UNCLEAR": Judge(0.8, 0.9, 0.2),
        "80% and 90%, applies to half": Judge(0.8, 0.9, 0.0, 0.5),
    }
    header("Coverage, and width beside Wilson's, at a true rate of", [f"{r:.0%}" for r in RATES])
    found = {}
    for name, judge in judges.items():
        found[name] = [coverage_and_width(judge, rate) for rate in RATES]
        row(name, (f"{own.covers:.1%}, {own.width:.2f}" for own in found[name]))
    main = found["80% and 90%"]
    row("the textbook interval, 80% and 90%", (f"{own.textbook:.1%}" for own in main))
    header("Labels that are not a plain random sample", ["Coverage"])
    for rows, rate in ((100, 0.05), (200, 0.02), (2_000, 0.05)):
        covers = coverage_of_picked(rows, rate, TRIALS)
        row(f"30 and every FAIL, of {rows:,} at {rate:.0%}", [f"{covers:.1%}"])
    row("failures hidden among the NOT_APPLICABLE", [f"{coverage_of_missed_cues(TRIALS):.1%}"])
    useless = [own.width for name in found if name.startswith("useless") for own in found[name]]
    covers = min(own.covers for own in main) >= 0.94
    return covers and main[RATES.index(0.3)].width <= 0.8 and max(useless) <= 1.05


def trials_of_tasks(rng, sizes, rate, alike):
    """Draw failures and their tasks. `alike` is the correlation between two trials of a task."""
    own = rng.beta(rate * (1 / alike - 1), (1 - rate) * (1 / alike - 1), len(sizes))
    task = np.repeat(np.arange(len(sizes)), sizes)
    return rng.random(task.size) < own[task], task


def coverage_in_groups(sizes, rate, alike, labels, trials, *, grouped=True):
    """Return how often the rate as judged, the corrected rate and the sensitivity are covered.

    The judge catches 80% and clears 90%, and errs alike on all the trials of a task.
    """
    rng, covered = np.random.default_rng([11, len(sizes), labels]), []
    for _ in range(trials):
        failed, task = trials_of_tasks(rng, sizes, rate, alike)
        flagged = rng.random(len(sizes))[task] < np.where(failed, 0.8, 0.1)
        known = rng.permutation(task.size) < labels
        items = [
            Item(
                frozenset(["FAIL" if flag else "PASS"]),
                label=("FAIL" if fails else "PASS") if read else None,
                group=group if grouped else None,
            )
            for flag, fails, read, group in zip(flagged, failed, known, task.tolist(), strict=True)
        ]
        sample = Sample(items)
        bounds = sample.failures.bounds(0.025), sample.corrected(0.025)[1:]
        bounds += (errors(items, misses=True).bounds(0.025),)
        truths = 0.8 * rate + 0.1 * (1 - rate), rate, 0.2
        covered.append([a <= truth <= b for (a, b), truth in zip(bounds, truths, strict=True)])
    return np.mean(covered, axis=0).tolist()


def groups(trials: int = 1_000) -> bool:
    header("Coverage in groups, and with --no-group", ["As judged", "Corrected", "Sensitivity"])
    cases = {
        "25 tasks of 4 trials at 50%, all labelled": ([4] * 25, 0.5, 0.5, 100),
        "25 tasks of 4 trials at 50%, 50 labels": ([4] * 25, 0.5, 0.5, 50),
        "100 tasks of 10 trials at 10%, 300 labels": ([10] * 100, 0.1, 0.9, 300),
        "250 tasks of 4 trials at 5%, 300 labels": ([4] * 250, 0.05, 0.5, 300),
        "200 tasks of 1 trial and 20 of 20 at 10%, 200 labels": (
            [1] * 200 + [20] * 20,
            0.1,
            0.9,
            200,
        ),
    }
    met = True
    for name, case in cases.items():
        found, alone = (coverage_in_groups(*case, trials, grouped=own) for own in (True, False))
        row(name, (f"{a:.1%}, {b:.1%}" for a, b in zip(found, alone, strict=True)))
        met &= min(found) >= 0.94
    return met


def error_rates() -> bool:
    header("Every check at its limit of 10%", ["Any HOLDS", "Any FAILS"])
    met = True
    for checks, labels in ((1, 0), (7, 0), (1, LABELS), (7, LABELS)):
        wrong = wrong_verdicts(checks, labels, TRIALS)
        basis = f"{labels} labels" if labels else "as judged, 300 conversations"
        row(f"{checks}, {basis}", (f"{rate:.1%}" for rate in wrong))
        met &= within_alpha(max(wrong), TRIALS)
    return met


if __name__ == "__main__":
    if sys.argv[1:] == ["groups"]:
        conclude(groups())
    else:
        conclude(intervals(), groups(), error_rates())
