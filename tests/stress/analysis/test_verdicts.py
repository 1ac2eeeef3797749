"""What the suites catch, and how often their verdicts are wrong."""

from collections import Counter
from functools import cache

import numpy as np
import pytest

from benchmarks.stress.faults import settled, verdicts_on
from benchmarks.stress.mocks import FAULTS, planned, run_of
from trueplumb.metrics.settings import MeasureSettings
from trueplumb.questions import Question
from trueplumb.stress.analysis import changes
from trueplumb.stress.analysis.answers import NONE, Row
from trueplumb.stress.analysis.claims import ruled
from trueplumb.stress.analysis.study import Study, skipped
from trueplumb.stress.items import Facts
from trueplumb.stress.probes import AGAIN, MAIN
from trueplumb.stress.sections.sentences import case_sentence
from trueplumb.stress.sections.verdicts import span_in_points
from trueplumb.stress.suites import SUITES

QUESTION = Question(type="choice", options=("a", "b", "c"), descriptions=(None,) * 3)


@cache
def plan_of(suite):
    return planned(7, [suite], limit=500)


@pytest.fixture(scope="module")
def sound():
    return settled(run_of(planned(7, limit=500), 0).claims)


@pytest.mark.xdist_group("planted")
def test_a_sound_but_noisy_mock_breaks_nothing(sound):
    found = ruled(sound, 0.05)
    assert {finding.scope.get("suite") for finding in found} == {None, *SUITES}
    assert [finding.id for finding in found if finding.verdict == "FAILS"] == []


@pytest.mark.xdist_group("planted")
@pytest.mark.parametrize("suite", SUITES)
def test_each_planted_fault_is_caught_by_its_own_check(sound, suite, monkeypatch):
    # The surface learners see no answer, so no fault reaches them.
    monkeypatch.setattr("trueplumb.stress.suites.audits._surface", lambda *_: skipped("It", ""))
    plan, own = plan_of(suite), [fault for fault in FAULTS if FAULTS[fault][0] == suite]
    assert own
    for fault in own:
        broke = [f for f in verdicts_on(plan, sound, 0, fault, 0.25) if f.verdict == "FAILS"]
        assert broke, fault
        assert all(finding.details["witnesses"] for finding in broke)


@pytest.mark.xdist_group("planted")
@pytest.mark.parametrize("fault", ["drops at the top rung", "misreads 10 levels"])
def test_noise_does_not_excuse_a_fault_in_the_levels(fault):
    claims = run_of(plan_of("ordinal"), 0, fault, 0.08, 1.0).claims
    (found,) = [f for f in ruled(claims, 0.05) if f.id == FAULTS[fault][1]]
    assert found.interval[1] > 0.08


def verdict_on(arms, check=changes.FLIPS, cluster=None):
    """Rule on some arms' answers, where the first option is right and NONE is a failure."""
    n = len(arms[MAIN])
    rows = [
        Row(item, "q", arm, QUESTION, 0, place, failure="error" if place == NONE else None)
        for arm, places in arms.items()
        for item, place in enumerate(np.asarray(places, int).tolist())
    ]
    clusters = list(range(n)) if cluster is None else cluster.tolist()
    facts = Facts(
        ids=list(map(str, range(n))),
        clusters=clusters,
        mislabelled=[False] * n,
        classes={"q": {"a": n}},
    )
    study = Study(facts, [], MeasureSettings())
    study.add("m", rows)
    changed = [arm for arm in arms if arm not in (MAIN, AGAIN)]
    claim = next(changes.steady(*study.every_sheet, "typos", changed, check))
    return ruled([claim], 0.05, n)[0]


def noisy(rng, n, noise):
    return (rng.random(n) < noise).astype(int)


@pytest.mark.parametrize("check", [changes.FLIPS, changes.LOSS])
@pytest.mark.parametrize(("noise", "size"), [(0, 1), (0.1, 1), (0, 4)])
def test_at_the_tolerance_each_verdict_is_as_rare_as_stated(check, noise, size):
    rng, cluster, found = np.random.default_rng(0), np.arange(300) // size, Counter()
    # A broken item always gets the third option, which no sound answer is.
    share = 0.05 / (1 - noise * (1 - noise) if check is changes.FLIPS else 1 - noise)
    for _ in range(300):
        main, again, same = (noisy(rng, 300, noise) for _ in range(3))
        changed = np.where((rng.random(300) < share)[cluster], 2, same)
        found[verdict_on({MAIN: main, AGAIN: again, "x": changed}, check, cluster).verdict] += 1
    assert found["FAILS"] + found["HOLDS"] > 0
    assert max(found["FAILS"], found["HOLDS"]) <= 21


def test_noise_alone_is_no_break_however_many_wordings_there_are():
    rng = np.random.default_rng(0)
    found = verdict_on({arm: noisy(rng, 6_000, 0.3) for arm in (MAIN, AGAIN, *"12345678")})
    assert found.verdict == "HOLDS"
    assert "against 4" in case_sentence(found)


@pytest.mark.parametrize(("share", "verdict"), [(0.03, "HOLDS"), (0.08, "FAILS")])
def test_the_items_needed_settle_a_check_about_four_times_in_five(share, verdict):
    rng = np.random.default_rng(0)

    def of(changed):
        return verdict_on({MAIN: 0 * changed, AGAIN: 0 * changed, "x": changed})

    needed = of((np.arange(100) < round(100 * share)).astype(int)).rows_needed
    assert sum(of(noisy(rng, needed, share)).verdict == verdict for _ in range(40)) >= 30
    assert sum(of(noisy(rng, needed // 8, share)).verdict == verdict for _ in range(40)) < 30


@pytest.mark.parametrize("check", [changes.FLIPS, changes.LOSS])
@pytest.mark.parametrize("size", [1, 4])
def test_where_no_answer_moves_the_items_needed_are_just_enough(check, size):
    def of(n):
        return verdict_on(dict.fromkeys((MAIN, AGAIN, "x"), [0] * n), check, np.arange(n) // size)

    needed = of(32).rows_needed
    assert (of(needed).verdict, of(needed * 8 // 10).verdict) == ("HOLDS", "INCONCLUSIVE")


def test_printed_bounds_are_rounded_outwards():
    assert span_in_points(0.05099, 0.05101) == ("5.0", "5.2")
    assert span_in_points(-0.0001, -0.00001) == ("-0.1", "0.0")
    assert span_in_points(0.07, 0.07) == ("7.0", "7.0")


@pytest.mark.parametrize("check", [changes.FLIPS, changes.LOSS])
def test_failing_on_the_hard_items_never_helps(check):
    steady = np.zeros(600, int)
    hiding = np.where(np.arange(600) < 120, NONE, 0)
    assert verdict_on({MAIN: steady, AGAIN: steady, "x": steady}, check).verdict == "HOLDS"
    assert verdict_on({MAIN: hiding, AGAIN: hiding, "x": hiding}, check).verdict == "INCONCLUSIVE"
    broken = np.where(np.arange(600) < 540, 0, 1)
    assert verdict_on({MAIN: steady, AGAIN: hiding, "x": broken}, check).verdict != "HOLDS"
    found = verdict_on({MAIN: steady, AGAIN: steady, "x": hiding}, check)
    assert (found.verdict, found.n) == ("FAILS", 600)
    assert "20% got no answer" in case_sentence(found).replace(".0%", "%")


def test_without_a_second_asking_only_lost_accuracy_can_fail():
    half = np.arange(400) % 2
    assert verdict_on({MAIN: half, "x": 1 - half}).verdict == "INCONCLUSIVE"
    assert verdict_on({MAIN: half, "x": 1 + half}).verdict == "FAILS"
