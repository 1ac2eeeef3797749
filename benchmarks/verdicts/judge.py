"""The judge's verdicts, through the functions that set them, on one real plan."""

import tempfile
from functools import cache
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks.judge.error_rates import trials_of_tasks
from benchmarks.verdicts.rows import Rate, Simulation, given
from trueplumb import judge
from trueplumb.judge.analysis.judged import judged_in
from trueplumb.judge.analysis.rates import rate_findings
from trueplumb.judge.analysis.samples import Item, Sample, verdicts
from trueplumb.judge.analysis.validation import validated_in, validation_findings
from trueplumb.judge.instrument import INSTRUMENT
from trueplumb.judge.judges.instrument import compared, paired
from trueplumb.judge.study import Study
from trueplumb.metrics.settings import MeasureSettings

CONVERSATIONS, CHECKS = 300, 3
LIMIT, TRUST = 0.05, 0.7
MANY, LABELS = 1_000, 100
# By whether the judge fails it, and then by its label: a pass, a failure, or none.
ITEMS = [
    [Item(frozenset([verdict]), label=label) for label in ("PASS", "FAIL", None)]
    for verdict in ("PASS", "FAIL")
]


@cache
def _run(probability):
    """Return the verdicts of a judge that gives every conversation one probability."""
    chats = [
        [{"role": "user", "content": "Hello"}, {"role": "assistant", "content": f"Reply {at}"}]
        for at in range(CONVERSATIONS)
    ]
    with (
        tempfile.TemporaryDirectory() as folder,
        patch.object(INSTRUMENT, "derive", wraps=INSTRUMENT.derive) as derive,
    ):
        for at in range(CHECKS):
            check = "questions:\n  rude: Is the reply rude?\nfail_if: rude\n"
            Path(folder, f"check{at}.yaml").write_text(check, "utf-8")
        judge.measure(chats, folder, lambda _: probability)
    plan, ledger = derive.call_args.args
    # With bare answers, no calibration is measured.
    return judged_in(Study(plan), ledger)._replace(bare=1)


@cache
def _comparisons():
    """Return the pairs of two judges that always agree, of two that never do, and the settings."""
    (alike, settings), (apart, _) = (
        paired("AB", [_run(0.0), _run(other)], MeasureSettings()) for other in (0.0, 1.0)
    )
    # A pass needs a validated judge, and HOLDS errs most when that is granted.
    return alike, apart, settings.model_copy(update={"validated": [[], list(_run(0.0).cases)]})


def _items(flagged, failed, labels):
    label = np.where(np.arange(flagged.size) < labels, failed, 2)
    return [ITEMS[a][b] for a, b in zip(flagged.tolist(), label.tolist(), strict=True)]


def as_judged(rng, *rates):
    judged = _run(0.0)
    flagged = rng.random((CHECKS, CONVERSATIONS)) < np.array(rates)[:, None]
    items = {id_: _items(own, False, 0) for id_, own in zip(judged.cases, flagged, strict=True)}
    return given(rate_findings(judged._replace(items=items), ()))


def gated(rng, rate, catches, trials=1, unread=0.0):
    """One check truly fails at `rate`. The run's first 200 are labelled, and `unread` are cut.

    A task's `trials` are nearly copies. A cut hides a failure from the judge and the labeller.
    """
    judged, items = _run(0.0), {}
    labelled = np.isin(np.arange(CONVERSATIONS), next(iter(judged.study.sheets.values()))[:200])
    for at, id_ in enumerate(judged.cases):
        failed, task = trials_of_tasks(rng, [trials] * (CONVERSATIONS // trials), rate or 0.5, 0.9)
        failed &= at == 0 and rate > 0
        cut = failed & (rng.random(CONVERSATIONS) < unread)
        flagged = rng.random(CONVERSATIONS) < np.where(failed & ~cut, catches, 0.02 * catches)
        items[id_] = [
            ITEMS[flag][fails if read else 2]._replace(group=group, unfinished=hidden)
            for flag, fails, read, group, hidden in zip(
                *(own.tolist() for own in (flagged, failed & ~cut, labelled, task, cut)),
                strict=True,
            )
        ]
    validated = validated_in(validation_findings(judged._replace(items=items)))
    return {"jury": {rate_findings(judged._replace(items=items), validated)[0].verdict}}


def corrected(rng, checks, rate):
    """Rule as `rate_findings` does, without the advice that takes most of its time."""
    claims = []
    for failed in rng.random((checks, MANY)) < rate:
        flagged = rng.random(MANY) < np.where(failed, 0.8, 0.1)
        claims.append((Sample(_items(flagged, failed, LABELS)).bounds, LIMIT))
    return {"corrected": set(verdicts(claims, MeasureSettings().alpha))}


def validated(rng, first, others):
    """The first check's sensitivity is `first`, and each other share is `others`."""
    judged, items = _run(0.0), {}
    for at, id_ in enumerate(judged.cases):
        failed = rng.random(CONVERSATIONS) < 0.5
        right = rng.random(CONVERSATIONS) < np.where(failed & (at == 0), first, others)
        items[id_] = _items(failed == right, failed, CONVERSATIONS)
    found = given(validation_findings(judged._replace(items=items)))
    return found | {"either": found["sensitivity"] | found["specificity"]}


def two_judges(rng, *rates):
    *sides, settings = _comparisons()
    differ = (rng.random((CHECKS, CONVERSATIONS)) < np.array(rates)[:, None]).ravel().tolist()
    return given(compared([sides[own][at] for at, own in enumerate(differ)], settings))


def _gated_row(case, *args):
    right = {
        "HOLDS": Simulation(gated, 30, (0.0, *args)),
        "FAILS": Simulation(gated, 30, (0.2, *args[:2])),
    }
    return Rate(("jury",), case, Simulation(gated, 400, (LIMIT, *args)), "0 / 20%", right)


def _pair_of_rows(trial, trials, one, whole, what, kinds=("HOLDS", "FAILS")):
    """Any of a family errs most with all at the limit, and its headline's HOLDS with just one."""
    right = {
        "HOLDS": Simulation(trial, 50, (0.01,) * CHECKS),
        "FAILS": Simulation(trial, 50, (0.1,) * CHECKS),
    }
    right = {kind: right[kind] for kind in kinds}
    beyond = "1% / 10%" if len(kinds) > 1 else "10%"
    every, single = (Simulation(trial, trials, (LIMIT, *[rest] * 2)) for rest in (LIMIT, 0.0))
    return [
        Rate((one,), f"any of 3 checks; {what} 5% on each", every, beyond, right),
        Rate((whole,), f"{what} 5% on one check, and 0 on two", single, f"{beyond} on each", right),
    ]


def _corrected_row(checks, trials):
    return Rate(
        ("corrected",),
        f"{f'any of {checks} checks, each' if checks > 1 else 'one check'} truly failing 5%",
        Simulation(corrected, trials, (checks, LIMIT)),
        "0 / 20%",
        {
            "HOLDS": Simulation(corrected, 50, (checks, 0.0)),
            "FAILS": Simulation(corrected, 50, (checks, 0.2)),
        },
    )


TRUSTED = {
    "HOLDS": Simulation(validated, 100, (0.85, 0.85)),
    "FAILS": Simulation(validated, 100, (0.55, 0.55)),
}
ROWS = [
    *_pair_of_rows(as_judged, 1_000, "check", "jury", "with no labels, the judge fails", ["FAILS"]),
    _gated_row("one of 3 checks truly fails 5%; 200 labels, and a judge that catches 90%", 0.9),
    _gated_row("the same, with a judge that always says no", 0.0),
    _gated_row("the same as the first, in 100 tasks of 3 trials", 0.9, 3),
    _gated_row("the same as the first, with each failure cut from its record", 0.9, 1, 1.0),
    _corrected_row(1, 1_000),
    _corrected_row(7, 1_000),
    Rate(
        ("sensitivity", "specificity"),
        "any of the 6 on 3 checks, each 70%; 300 labels, half of them failures",
        Simulation(validated, 600, (TRUST, TRUST)),
        "85% / 55%",
        TRUSTED,
        key="either",
    ),
    Rate(
        ("trust",),
        "one of those is 70%, and five are 95%",
        Simulation(validated, 600, (TRUST, 0.95)),
        "each is 85% / 55%",
        TRUSTED,
    ),
    *_pair_of_rows(two_judges, 200, "disagreement", "judges", "two judges differ on"),
]
