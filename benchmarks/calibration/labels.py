"""Measure what the labelling loop saves, how often it is wrong at the tolerance, and its speed.

Run `python -m benchmarks.calibration.labels`, or name some of its tables: verdicts, thresholds,
errors, speed. A verdict stands from the label at which it is first reached, so one look at the end
counts every look before it.
"""

import sys
import time
from functools import cache

import numpy as np
from scipy import optimize, special

from benchmarks.calibration.real_files import real_files
from benchmarks.calibration.scenarios import (
    FAULTS,
    Population,
    Scenario,
    always,
    high,
    mid,
    piled,
    tempered,
    true_ece,
)
from benchmarks.calibration.threshold import ours as on_random_rows
from benchmarks.tables import conclude, header, row, within_alpha
from trueplumb import calibration

POOL, BATCH, BUDGETS = 10_000, 50, (100, 300, 1_000)


def labelled(loop, outcome, most=sys.maxsize) -> int:
    """Label batches until the loop is over or has `most` more labels, and count them."""
    done = 0
    while done < most and (rows := loop.next(min(BATCH, most - done))):
        loop.record(rows, outcome[rows])
        done += len(rows)
    return done


def finished(stated, outcome, rng, **options):
    """Return the report on a pool whose rows are all labelled."""
    loop = calibration.labelling(stated, seed=int(rng.integers(2**31)), **options)
    loop.record(np.arange(len(outcome)), outcome)
    return loop.report()


def shifted(p, size):
    return special.expit(special.logit(p) - size)


@cache
def real():
    """Return each real file's confidences, and whether its answers were right."""
    return {
        f.name: (
            f.probabilities.max(axis=1) if f.answers is None else f.probabilities[:, 1],
            f.correct,
        )
        for f in real_files()
    }


def confidences_of(name):
    return lambda rng, n: rng.choice(real()[name][0], n)


def to_a_verdict(draw, trials):
    """Return the labels that each trial took, and its verdict."""
    found = []
    for trial in range(trials):
        stated, correct = draw(np.random.default_rng([21, trial]))
        loop = calibration.labelling(stated, seed=trial)
        found.append((labelled(loop, correct), loop.report()["calibration"].verdict))
    return np.array([labels for labels, _ in found]), [verdict for _, verdict in found]


def verdicts() -> bool:
    header("Labels to a verdict", ["median", "9 in 10 by", "HOLDS", "FAILS", "trials"])
    models = {
        "*high*, perfect": (Scenario(high), 300),
        "*high*, ECE 0.10": (Scenario(high, shifted, 0.735), 300),
        "*high*, ECE 0.025": (Scenario(high, size=0.025), 50),
        "cifar10_resnet20's confidences, perfect": (
            Scenario(confidences_of("cifar10_resnet20")),
            100,
        ),
    }
    draws = {name: (lambda rng, m=m: m.sample(rng, POOL), n) for name, (m, n) in models.items()}
    draws |= {name: (lambda _, name=name: real()[name], 100) for name in real() if "cifar" in name}
    draws["hpc_cv"] = lambda _: real()["hpc_cv"], 40
    medians = []
    for name, (draw, trials) in draws.items():
        labels, given = to_a_verdict(draw, trials)
        medians.append(np.median(labels))
        shares = [f"{given.count(verdict) / trials:.0%}" for verdict in ("HOLDS", "FAILS")]
        row(name, [f"{medians[-1]:,.0f}", f"{np.quantile(labels, 0.9):,.0f}", *shares, str(trials)])
    return medians[0] <= 800 and medians[1] <= 450


def automated(draw, population, limit, trials, budgets=BUDGETS):
    """Return the mean share automated at each budget: by the loop, and on random rows."""
    found = []
    for trial in range(trials):
        stated, correct = draw(rng := np.random.default_rng([22, trial]))
        loop, order = (
            calibration.labelling(stated, max_error=limit, seed=trial),
            rng.permutation(stated.size),
        )
        for more, budget in zip(np.diff(budgets, prepend=0), budgets, strict=True):
            labelled(loop, correct, more)
            plain = on_random_rows(stated[order[:budget]], correct[order[:budget]], limit)
            found.append([population.at(at)[0] for at in (loop.report()["threshold"].value, plain)])
    return np.reshape(found, (trials, len(budgets), 2)).mean(axis=0)


def thresholds() -> bool:
    header("Share automated: chosen / random rows", [f"{n:,} labels" for n in BUDGETS])
    cases = {}
    for name, model, trials in (
        ("*high*", Scenario(high, tempered, 1.2), 300),
        ("*high*, perfect", Scenario(high), 40),
    ):
        cases[name, 0.1] = lambda rng, m=model: m.sample(rng, POOL), model.population(), trials
    small = Scenario(high, tempered, 1.2)
    cases["*high*, a pool of 1,000", 0.1] = (
        lambda rng: small.sample(rng, 1_000),
        small.population(),
        60,
    )
    for name, limit, trials in (
        ("hpc_cv", 0.1, 300),
        ("cifar10_resnet20", 0.05, 60),
        ("cifar10_wideresnet", 0.02, 100),
        ("imagenet_gluon_senet154", 0.1, 40),
        ("imagenet_gluon_senet154", 0.06, 80),
    ):
        stated, correct = rows = real()[name]
        cases[name, limit] = lambda _, rows=rows: rows, Population(stated, 1.0 * correct), trials
    found = {}
    for (name, limit), (draw, population, trials) in cases.items():
        found[name] = automated(draw, population, limit, trials)
        row(f"{name}, at {limit:.0%}", [f"{own:.2f} / {plain:.2f}" for own, plain in found[name]])
    return found["*high*"][1, 0] >= 0.305 and found["hpc_cv"][1, 0] >= 0.185


def at_the_tolerance(draw, fault):
    """Return a model whose true ECE is 0.05."""
    p = draw(np.random.default_rng(0), 400_000)
    size = optimize.brentq(lambda s: true_ece(p, fault(p, s).clip(0, 1)) - 0.05, 0, 1)
    return Scenario(draw, fault, size)


def errors(trials=200) -> bool:
    header("Wrong at an ECE of 0.05: HOLDS / FAILS", ["300 rows, all labelled", "3,000 rows"])
    faults = FAULTS | {"lowest rows only": lambda p, size: p - size * (p < 0.7)}
    cases = {f"*high*, {name}": (high, fault) for name, fault in faults.items()}
    spreads = {
        "*mid*": mid,
        "56% at 1.00": piled,
        "all at 0.8": always(0.8),
        "all at 1": always(1.0),
    }
    spreads |= {name: confidences_of(name) for name in ("hpc_cv", "cifar10_resnet20")}
    cases |= {f"{name}, shift": (draw, FAULTS["shift"]) for name, draw in spreads.items()}
    worst = 0.0
    for name, case in cases.items():
        model, cells, rng = at_the_tolerance(*case), [], np.random.default_rng(23)
        for n in (300, 3_000):
            # A tolerance that is given rules alone, so no rare outcome decides it.
            reports = (finished(*model.sample(rng, n), rng, tolerance=0.05) for _ in range(trials))
            bounds = np.array([report["calibration"].interval for report in reports])
            rates = np.mean(bounds[:, 1] <= 0.05), np.mean(bounds[:, 0] > 0.05)
            cells.append(f"{rates[0]:.1%} / {rates[1]:.1%}")
            worst = max(worst, *rates)
        row(name, cells)
    return within_alpha(worst, trials)


def speed() -> bool:
    header("A million rows: processor seconds", ["start", "slowest batch", "report"])
    stated, correct = Scenario(high, tempered, 1.2).sample(np.random.default_rng(24), 1_000_000)
    slowest = 0.0
    for options in ({}, {"max_error": 0.1}, {"min_precision": 0.9, "min_recall": 0.9}):
        times = [time.process_time()]
        loop = calibration.labelling(stated, **options)
        for _ in range(10):
            times.append(time.process_time())
            labelled(loop, correct, BATCH)
        times.append(time.process_time())
        loop.report()
        start, *batches, report = np.diff([*times, time.process_time()])
        row(
            ", ".join(options) or "the verdict", [f"{t:.2f}" for t in (start, max(batches), report)]
        )
        slowest = max(slowest, *batches)
    return slowest < 1


if __name__ == "__main__":
    tables = {table.__name__: table for table in (verdicts, thresholds, errors, speed)}
    conclude(*(tables[name]() for name in sys.argv[1:] or tables))
