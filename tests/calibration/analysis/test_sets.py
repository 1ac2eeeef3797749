import numpy as np
import pandas as pd
import pytest
from scipy import stats

from benchmarks.verdicts.figures import three_classes
from trueplumb import TrueplumbError, calibration


def order_statistic(truth, coverage, alpha):
    """The highest threshold whose misses are too few for a binomial at the limit."""
    allowed = max(
        k for k in range(truth.size) if stats.binom.cdf(k, truth.size, 1 - coverage) <= alpha
    )
    return np.sort(truth)[allowed]


@pytest.fixture
def rows():
    stated, gold = three_classes(np.random.default_rng(0), 900)
    return stated, gold, stated[np.arange(900), gold]


def test_the_threshold_is_the_order_statistic_and_the_size_is_counted(rows):
    stated, gold, truth = rows
    sets = calibration.measure(stated, gold, coverage=0.95)["sets"]
    assert sets.verdict == "HOLDS"
    assert sets.details["threshold"] == order_statistic(truth, 0.95, 0.05)
    assert sets.value == pytest.approx((stated >= sets.details["threshold"]).sum(axis=1).mean())
    assert sets.details["blind_size"] == 3
    assert float(sets.text.split(" or more")[0].split()[-1]) <= sets.details["threshold"]


def test_the_classes_share_alpha(rows):
    stated, gold, truth = rows
    each = calibration.measure(stated, gold, class_coverage=0.9)["sets"].details["each"]
    expected = [order_statistic(truth[gold == at], 0.9, 0.05 / 3) for at in range(3)]
    assert [own["threshold"] for own in each] == expected


def test_a_class_with_few_rows_is_in_every_set(rows):
    stated, gold, _ = rows
    kept = (gold != 2) | (np.arange(900) < 100)
    sets = calibration.measure(stated[kept], gold[kept], class_coverage=0.9)["sets"]
    assert sets.verdict == "HOLDS"
    assert sets.details["each"][2]["threshold"] == 0
    assert 'Every set holds "2"' in sets.text


def test_the_promise_is_kept_in_every_slice(rows):
    stated, gold, truth = rows
    by = np.arange(900) % 2
    sets = calibration.measure(stated, gold, coverage=0.9, by=by)["sets"]
    assert sets.details["threshold"] == min(
        order_statistic(truth[by == at], 0.9, 0.05) for at in (0, 1)
    )


def test_too_few_rows_promise_nothing_and_say_how_many_would(rows):
    stated, gold, _ = rows
    sets = calibration.measure(stated[:100], gold[:100], coverage=0.99)["sets"]
    assert (sets.verdict, sets.value) == ("INCONCLUSIVE", None)
    assert 299 <= sets.rows_needed <= 330
    assert calibration.measure(stated[:299], gold[:299], coverage=0.99)["sets"].verdict == "HOLDS"


def test_rows_that_no_set_could_cover_count_against_it(rows):
    stated, gold, _ = rows
    lost = stated.copy()
    lost[::8] = np.nan
    with pytest.warns(UserWarning, match="set aside"):
        assert calibration.measure(lost, gold, coverage=0.9)["sets"].verdict == "INCONCLUSIVE"
    frame = pd.DataFrame(stated, columns=["p_a", "p_b", "p_c"])
    frame["label"] = np.where(np.arange(900) % 8, np.array([*"abc"])[gold], "d")
    for option in ("coverage", "class_coverage"):
        assert calibration.measure(frame, **{option: 0.9})["sets"].verdict == "INCONCLUSIVE"


def test_copies_are_not_more_evidence(rows):
    stated, gold, _ = rows
    text = np.repeat(np.arange(15), 40)
    assert (
        calibration.measure(stated[text], gold[text], coverage=0.9, group=text)["sets"].verdict
        == "INCONCLUSIVE"
    )


def test_a_lone_confidence_makes_no_sets(rows):
    report = calibration.measure(confidence=rows[2], correct=rows[2] > 0.5, coverage=0.9)
    assert "every class's probability" in report["sets"].text
    assert not report["sets"]


def test_a_policy_keeps_the_sets_and_is_checked_on_fresh_rows(rows):
    stated, gold, _ = rows
    made = calibration.measure(stated, gold, class_coverage=0.9)
    policy, rng = calibration.policy_of(made), np.random.default_rng(1)
    assert np.mean([len(policy.apply(p).set) for p in stated.tolist()]) == pytest.approx(
        made["sets"].value
    )
    fresh, labels = three_classes(rng, 20_000)
    assert calibration.measure(fresh, labels, policy=policy)["sets"].verdict == "HOLDS"
    assert (
        calibration.measure(fresh, rng.permutation(labels), policy=policy)["sets"].verdict
        == "FAILS"
    )
    assert calibration.measure(stated, gold, policy=policy)["sets"].verdict == "INCONCLUSIVE"
    with pytest.raises(TrueplumbError, match="no prediction sets of that kind"):
        calibration.measure(fresh, labels, policy=policy, coverage=0.9)
