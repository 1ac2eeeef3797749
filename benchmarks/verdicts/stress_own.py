"""The verdicts on a user's own changes, and on two stress runs, each asked in rounds."""

from functools import cache

import numpy as np
import polars as pl

from benchmarks.stress.mocks import run_of
from benchmarks.verdicts.rows import Rate, Simulation, given
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.questions import Answer
from trueplumb.stress.analysis.claims import ruled
from trueplumb.stress.instrument import INSTRUMENT
from trueplumb.stress.options import Change, StressOptions
from trueplumb.stress.probes import AGAIN, MAIN
from trueplumb.stress.regression.claims import compared, sides_of
from trueplumb.stress.regression.pairing import Pairing

ITEMS, LABELS = 400, ("ham", "spam")
EXPECTED = {
    "invariance": "same",
    "monotonicity": "not less spam",
    "direction": "more spam",
    "new_label": "becomes spam",
}
# The share of calls that pick at random, the reach of a probability's jitter, and the errors.
NOISE, JITTER, WRONG = 0.03, 0.04, 0.15
# Two jittered probabilities are over 5 points apart, one way, so often.
_JUMPS = (1 - 0.05 / (2 * JITTER)) ** 2 / 2


@cache
def _plan(expect, *, full=False, seed=0, among=ITEMS):
    """Plan one change or, with no expectation, the suite calibration."""
    items = pl.DataFrame(
        {"text": [f"text {at}" for at in range(among)], "label": LABELS * (among // 2)}
    )
    what = {"change": Change(str.upper, expect)} if expect else {"suite": "calibration"}
    given_ = {"model": "mock", "limit": ITEMS, "full": full, "seed": seed, **what}
    return INSTRUMENT.plan(StressOptions(sources=[items], **given_))


def _answer(spam):
    return Answer(chosen=LABELS[int(spam > 0.5)], probabilities=(1 - spam, spam))


def _run(plan, spam):
    """`spam` takes a text's number and whether it was changed."""

    def reply(_, probe, __):
        number = int("0" + "".join(filter(str.isdigit, probe.state)))
        return _answer(spam(number, probe.arm not in (MAIN, AGAIN)))

    return run_of(plan, reply=reply)


def changed(rng, check, share):
    usual = np.where((np.arange(ITEMS) % 2 == 1) ^ (rng.random(ITEMS) < WRONG), 0.7, 0.3)

    def spam(at, is_changed):
        luck = rng.random()
        if check == "invariance":
            random = luck < NOISE + is_changed * 2 * share / (1 - NOISE)
            return rng.choice((0.3, 0.7)) if random else usual[at]
        if check == "monotonicity":
            falls = is_changed and luck < share / (1 - _JUMPS)
            return usual[at] + rng.uniform(-JITTER, JITTER) - 0.25 * falls
        if check == "direction":
            return usual[at] + 0.1 * (is_changed and luck >= share)
        return (0.3 if luck < WRONG + share else 0.7) if is_changed else usual[at]

    claims = _run(_plan(EXPECTED[check]), spam).claims
    return given(ruled([claim], 0.05)[0] for claim in claims if claim.id == check)


def _compared(studies, suite, check):
    settings = MeasureSettings()
    old, new = (sides_of(own, [suite], {"mock": "mock"}, settings)[0] for own in studies)
    claims = compared(Pairing(old, new))[0]
    found = given(ruled([own for own in claims if own.scope["check"] == check], settings.alpha))
    return found | {"regression": found["no_worse"]}


def two_runs(rng, before, after, full, among=ITEMS):
    """A tenth of the items that broke before are mended, and others break in their place."""
    luck, studies = rng.random(among), []
    for seed, (start, share) in enumerate(((0.0, before), (before / 10, after))):
        breaks = (start <= luck) & (luck < start + share)
        plan = _plan("same", full=full, seed=seed * (among > ITEMS), among=among)
        run = _run(
            plan, lambda at, is_changed, b=breaks: 0.3 + 0.4 * ((at + (is_changed and b[at])) % 2)
        )
        studies.append(run.study)
    return _compared(studies, "custom", "invariance")


def two_noisy_runs(rng, after):
    """Each of the three bounds errs in a way of its own here, and the best of them is taken."""

    def run(share):
        def spam(at, is_changed):
            random = rng.random() < NOISE + is_changed * 2 * share / (1 - NOISE)
            return 0.3 + 0.4 * (rng.random() < 0.5 if random else at % 2)

        return _run(_plan("same", full=True), spam).study

    return _compared([run(0.0), run(after)], "custom", "invariance")


def two_calibrations(rng, before, after):
    """Both give the same answers, and overstate how often those are right by so much."""
    right = rng.uniform(0.55, 0.7, ITEMS)
    says_spam = (np.arange(ITEMS) % 2 == 1) == (rng.random(ITEMS) < right)
    stated = (np.where(says_spam, right + own, 1 - right - own) for own in (before, after))
    runs = (_run(_plan(None, full=True), lambda at, _, p=own: p[at]) for own in stated)
    return _compared([run.study for run in runs], "calibration", "calibration")


def _right(trial, holds, fails):
    return {"HOLDS": Simulation(trial, 30, holds), "FAILS": Simulation(trial, 30, fails)}


CHANGES = [
    Rate(
        (check,),
        f"`{expect}` is broken on 5% of {ITEMS} items, beyond its reference",
        Simulation(changed, 300, (check, 0.05)),
        "0% / 20%",
        _right(changed, (check, 0.0), (check, 0.2)),
    )
    for check, expect in EXPECTED.items()
]
COMPARISONS = [
    *(
        Rate(
            ("no_worse", "regression"),
            f"changed answers go from {before:.0%} to {before + 0.05:.0%}, {how}",
            Simulation(two_runs, 200, (before, before + 0.05, *runs)),
            "no rise / a rise of 20 points",
            _right(two_runs, (before, before, *runs), (before, before + 0.2, *runs)),
        )
        for before, how, runs in (
            (0.0, "in runs that may stop early", (False,)),
            (0.1, "in runs that may stop early", (False,)),
            (0.1, "in full runs", (True,)),
            (0.1, "in two samples of a fifth of a file", (True, 5 * ITEMS)),
        )
    ),
    Rate(
        ("no_worse", "regression"),
        "changed answers go from 1% to 6%, in full runs",
        Simulation(two_runs, 200, (0.01, 0.06, True)),
        "no rise",
        {"HOLDS": Simulation(two_runs, 30, (0.01, 0.01, True))},
    ),
    Rate(
        ("no_worse", "regression"),
        "changed answers go from 0% to 5% beyond noise, in full runs",
        Simulation(two_noisy_runs, 400, (0.05,)),
        "no rise",
        {"HOLDS": Simulation(two_noisy_runs, 30, (0.0,))},
    ),
    Rate(
        ("no_worse", "regression"),
        "changed answers stay at 7%, near where a run's own check fails",
        Simulation(two_runs, 200, (0.07, 0.07, True)),
        "from 3% to 12%",
        {"FAILS": Simulation(two_runs, 30, (0.03, 0.12, True))},
    ),
    Rate(
        ("no_worse", "regression"),
        "ECE goes from 10 to 15 points",
        Simulation(two_calibrations, 150, (0.1, 0.15)),
        "no rise / from 0 to 29",
        _right(two_calibrations, (0.1, 0.1), (0.0, 0.29)),
    ),
]
ROWS = [*CHANGES, *COMPARISONS]
