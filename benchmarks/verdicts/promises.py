"""The rows of the promises about flagging, and of thresholds for each slice or with weights."""

from functools import cache

import numpy as np
import polars as pl

from benchmarks.calibration.promises import LIMITS, fraud, fraud_rates, is_broken, ours, scope_of
from benchmarks.calibration.scenarios import high
from benchmarks.verdicts.rows import Rate, Simulation, given
from trueplumb import calibration
from trueplumb.calibration.analysis.threshold import sought_threshold
from trueplumb.calibration.findings.promises import RATES
from trueplumb.predictions.rows import BY, GROUP, WEIGHT

ROWS_DRAWN = 1_000
PROMISES = {
    "precision": "a precision of 90%",
    "recall": "a recall of 90%",
    "fpr": "a false-positive rate of 5%",
}
DESIGNS = {
    "plain": "1,000 rows",
    "rounded": "the same, rounded to 0.01",
    "groups": "400 groups of 5 copies",
    "outcome": "weighted: 1 in 5 no rows is drawn",
    "score": "weighted: 1 in 10 rows under 0.5 is drawn",
    "noise": "weighted: each row's chance of being drawn is from 0.1 to 1",
}


def sampled(rng, draw, design):
    """Return the probabilities, the labels and the context of rows that are drawn in some way."""
    if design in ("plain", "rounded"):
        p, yes = draw(rng, ROWS_DRAWN)
        return p.round(2) if design == "rounded" else p, yes, None
    if design == "groups":
        p, yes = (np.repeat(own, 5) for own in draw(rng, 400))
        return p, yes, {GROUP: np.arange(p.size) // 5}
    p, yes = draw(rng, 4 * ROWS_DRAWN)
    chances = {
        "outcome": np.where(yes, 1, 0.2),
        "score": np.where(p < 0.5, 0.1, 1),
        "noise": 10 ** -rng.random(p.size),
    }
    drawn = rng.random(p.size) < chances[design]
    return p[drawn], yes[drawn], {WEIGHT: 1 / chances[design][drawn]}


def _flat(share):
    return lambda rng, n: (high(rng, n), rng.random(n) < share)


def precise(rng, design, precision):
    """Every threshold has the same precision."""
    p, yes, context = sampled(rng, _flat(precision), design)
    return given(ours(p, yes, {"precision": 0.9}, context).values())


def one_class(rng, rate, design, broken):
    """Give HOLDS for a promise that is `broken`, or else for one that is kept."""
    p, yes, context = sampled(rng, fraud, design)
    threshold = ours(p, yes, {rate: LIMITS[rate]}, context)[rate].value
    if threshold is None:
        return {rate: set()}
    true = fraud_rates(max(threshold - 0.005 * (design == "rounded"), 0))
    return {rate: {"HOLDS"} if is_broken(rate, LIMITS[rate], true) == broken else set()}


def _slices(n):
    return {BY + "part": pl.Series(np.array([*"abc"])[np.arange(n) % 3], dtype=pl.Enum([*"abc"]))}


def together(rng, per, broken):
    """Give HOLDS where any of the three promises is `broken` in any slice, or where none is."""
    apart = {"a": 2.5, "b": 3.0, "c": 3.5}
    drawn = np.array([fraud(rng, ROWS_DRAWN, apart=own) for own in apart.values()])
    p, yes = drawn[:, 0].T.ravel(), drawn[:, 1].T.ravel() == 1
    found, wrong = ours(p, yes, LIMITS, _slices(p.size), per), False
    for rate, finding in found.items():
        bands = {own["name"]: own["band"] for own in finding.details.get("each", [])}
        for name, own in apart.items():
            at = (bands[name] if per else finding.details["band"])[
                "allow" if rate == "recall" else "block"
            ]
            wrong |= at is not None and is_broken(rate, LIMITS[rate], fraud_rates(at, apart=own))
    counts = wrong if broken else all(found.values()) and not wrong
    return {"precision": {"HOLDS"} if counts else set()}


def cut_found(rng, design, error):
    """Every threshold errs alike. The rows are of a question whose answer is always yes."""

    def draw(rng, n):
        low, top = (0.9, 0.94) if design == "flat" else (0.5, 1)
        return rng.uniform(low, top, n), rng.random(n) >= error

    p, right, context = sampled(rng, draw, design if design in DESIGNS else "plain")
    per = "part" if design == "each" else None
    return given(
        [sought_threshold(scope_of(p, right, _slices(p.size) if per else context), 0.1, per=per)]
    )


@cache
def _policy(rate):
    p, yes = fraud(np.random.default_rng(0), 5 * ROWS_DRAWN)
    report = calibration.measure(p, yes, **{RATES[rate]: LIMITS[rate]})
    return calibration.policy_of(report), report[rate].value


def checked(rng, rate, margin):
    """Check a policy against the limit that its true rate meets by this margin."""
    policy, threshold = _policy(rate)
    limit = fraud_rates(threshold)[rate] + (margin if rate == "fpr" else -margin)
    return given(
        calibration.measure(*fraud(rng, 2 * ROWS_DRAWN), policy=policy, **{RATES[rate]: limit})
    )


def _holds(trial, *args):
    return {"HOLDS": Simulation(trial, 50, args)}


ROWS = [
    *(
        Rate(
            ("precision",),
            f"a precision of 90% is sought, and every threshold has 90%; {case}",
            Simulation(precise, 500, (design, 0.9)),
            "every threshold has 97%",
            _holds(precise, design, 0.97),
        )
        for design, case in DESIGNS.items()
        if design != "score"
    ),
    *(
        Rate(
            (rate,),
            f"{promise} is sought on the fraud model, and broken; {case}",
            Simulation(one_class, 1_000, (rate, design, True)),
            "it is promised and kept",
            _holds(one_class, rate, design, False),
        )
        for rate, promise in PROMISES.items()
        for design, case in DESIGNS.items()
        if rate != "precision" or design == "plain"
    ),
    *(
        Rate(
            tuple(RATES),
            f"any of the three is broken in any of 3 slices of 1,000 rows, by {case}",
            Simulation(together, 200, (per, True)),
            "all are promised and kept",
            _holds(together, per, False),
        )
        for per, case in ((None, "one band"), ("part", "a band for each"))
    ),
    *(
        Rate(
            ("threshold",),
            f"every threshold errs 10%; {case}",
            Simulation(cut_found, 500, (design, 0.1)),
            "every threshold errs 3%",
            _holds(cut_found, design, 0.03),
        )
        for design, case in {
            "flat": "the stated error hardly grows, so there are two starts",
            "each": "any of 3 slices gets one of its own",
            "outcome": "weighted: 1 in 5 wrong rows is drawn",
            "noise": DESIGNS["noise"],
        }.items()
    ),
    *(
        Rate(
            (rate,),
            "a policy is checked on 2,000 rows, against its true rate",
            Simulation(checked, 400, (rate, 0.0)),
            f"the limit is {margin:.0%} easier / harder",
            {
                "HOLDS": Simulation(checked, 50, (rate, margin)),
                "FAILS": Simulation(checked, 50, (rate, -margin)),
            },
        )
        for rate, margin in (("precision", 0.05), ("recall", 0.05), ("fpr", 0.02))
    ),
]
