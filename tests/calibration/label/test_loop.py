"""What the loop concludes, and that no way of returning labels buys a pass."""

import numpy as np
import pytest
from scipy import special, stats

from benchmarks.calibration.labels import automated, finished, labelled, to_a_verdict
from benchmarks.calibration.scenarios import Scenario, high, rare, tempered
from benchmarks.calibration.threshold import ours as on_random_rows
from benchmarks.verdicts import labelling as trials
from trueplumb import calibration
from trueplumb.calibration.label.analysis import loop_findings
from trueplumb.calibration.label.events import Event
from trueplumb.calibration.label.loop import Loop
from trueplumb.calibration.label.pool import Pool


def sample(n=4_000, ece=0.0, seed=0):
    return Scenario(high, size=ece).sample(np.random.default_rng(seed), n)


def verdict(loop):
    return loop.report()["calibration"].verdict


@pytest.mark.parametrize(("ece", "expected", "most"), [(0, "HOLDS", 850), (0.1, "FAILS", 500)])
def test_a_verdict_comes_within_a_few_hundred_labels(ece, expected, most):
    labels, verdicts = to_a_verdict(lambda rng: Scenario(high, size=ece).sample(rng, 5_000), 15)
    assert set(verdicts) == {expected}
    assert np.median(labels) <= most


def test_the_bounds_close_in_around_the_true_ece():
    stated, correct = sample(ece=0.08)
    found = finished(stated, correct, np.random.default_rng(0))["calibration"]
    history = found.details["history"]
    assert found.interval[0] < 0.08 < found.interval[1] < 0.11
    assert history["low"] == sorted(history["low"])
    assert history["high"] == sorted(history["high"], reverse=True)
    assert (history["low"][-1], history["high"][-1]) == found.interval


def test_one_bin_at_the_tolerance_is_seldom_ruled_on():
    """With one bin and one sign, Ville's inequality is at its tightest."""
    rng, stated = np.random.default_rng(3), np.full(1_000, 0.7)
    found = [finished(stated, rng.random(1_000) < 0.65, rng)["calibration"] for _ in range(100)]
    assert all(sum(f.verdict == wrong for f in found) <= 9 for wrong in ("HOLDS", "FAILS"))


def test_returning_only_the_right_answers_never_passes_and_the_loop_ends():
    stated, correct = sample(1_500)
    loop, handed = calibration.labelling(stated, max_error=0.01), []
    while (rows := np.array(loop.next(150), int)).size:
        loop.record(rows[correct[rows]], correct[rows][correct[rows]])
        handed += rows.tolist()
        assert not any(finding.verdict == "HOLDS" for finding in loop.report())
    assert loop.state == "waiting"
    assert np.bincount(handed).max() == 2


@pytest.mark.parametrize("way", ["skip", "undo", "blank", "unasked"])
def test_hiding_the_errors_that_are_too_many_buys_no_pass(way):
    stated, correct = sample(ece=0.07)
    hidden = ~correct & (np.random.default_rng(1).random(correct.size) < 1 / 3)
    loop, rows = calibration.labelling(stated), np.arange(correct.size)
    assert calibration.measure(confidence=stated[~hidden], correct=correct[~hidden])
    loop.record(rows[~hidden], correct[~hidden])
    if way == "skip":
        loop.skip(rows[hidden])
    elif way == "undo":
        loop.record(rows[hidden], correct[hidden])
        loop.undo(rows[hidden])
    elif way == "blank":
        loop.record(rows[hidden], [None] * hidden.sum())
    assert verdict(loop) == "INCONCLUSIVE"


def test_labels_that_came_with_the_rows_count_only_when_drawn_or_declared_random():
    stated, correct = sample(20_000)
    known = [bool(right) if at < 1_500 else None for at, right in enumerate(correct)]
    loop = calibration.labelling(stated, correct=known)
    assert loop.report()["calibration"].n < 5
    assert min(loop.next(500)) >= 1_500
    assert verdict(calibration.labelling(stated, correct=known, random_labels=True)) == "HOLDS"


def test_two_people_get_different_rows_and_their_order_changes_nothing():
    stated, correct = sample()
    bounds = []
    for order in (1, -1):
        loop = calibration.labelling(stated)
        batches = [loop.next(50), loop.next(50)]
        assert len(loop.held) == 100
        for rows in batches[::order]:
            loop.record(rows, correct[rows])
        bounds.append(loop.report()["calibration"].interval)
    assert bounds[0] == bounds[1]


def test_a_lost_batch_is_offered_again():
    stated, correct = sample()
    loop = calibration.labelling(stated)
    loop.next(50)
    labelled(loop, correct)
    assert (verdict(loop), loop.held) == ("HOLDS", [])


def test_a_small_file_does_not_pass_by_exhaustion():
    loop, correct = calibration.labelling(np.full(100, 0.8), max_error=0.21), np.arange(100) % 5 > 0
    assert labelled(loop, correct) == 100
    report = loop.report()
    assert report["calibration"].value == pytest.approx(0)
    assert (verdict(loop), report["threshold"].value, loop.state) == (
        "INCONCLUSIVE",
        None,
        "used_up",
    )


def test_rows_with_no_prediction_count_at_their_worst():
    stated, correct = sample()
    stated[5::12] = np.nan
    with pytest.warns(UserWarning, match="set aside"):
        loop = calibration.labelling(stated)
    assert not np.isnan(stated[loop.next(300)]).any()
    loop.record(np.arange(stated.size), correct)
    assert verdict(loop) == "INCONCLUSIVE"


def test_a_rare_outcome_and_a_lean_fail_within_the_tolerance_on_the_answers():
    rng = np.random.default_rng(4)
    stated = rare(rng, 6_000)
    found = finished(stated, rng.random(6_000) < 2.2 * stated, rng, positive=1)["calibration"]
    assert (found.verdict, found.interval[0] < 0.05) == ("FAILS", True)
    assert trials.looped_lean(rng, 0.1)["calibration"] == {"FAILS"}


def test_a_flawless_model_passes_and_one_slip_does_not_fail_it():
    loop = calibration.labelling(np.ones(2_000))
    assert 598 <= labelled(loop, np.ones(2_000, bool)) <= 800
    assert verdict(loop) == "HOLDS"
    slip = finished(np.ones(2_000), np.arange(2_000) > 0, np.random.default_rng(0))
    assert slip["calibration"].verdict == "INCONCLUSIVE"


def test_a_bad_slice_fails_though_the_whole_holds():
    stated, correct = sample(20_000)
    bad = np.arange(stated.size) % 20 == 0
    correct[bad] &= np.random.default_rng(1).random(bad.sum()) < 0.7
    loop = calibration.labelling(stated, by={"team": np.where(bad, "b", "a")}, max_error=0.1)
    labelled(loop, correct)
    report = loop.report()
    ruled = {f.scope.get("slice"): f.verdict for f in report if f.id == "calibration"}
    assert ruled == {None: "HOLDS", "a": "HOLDS", "b": "FAILS"}
    assert (report["slices"].verdict, report["threshold"].value) == ("FAILS", None)


def test_copies_are_one_row_of_evidence_and_weigh_as_many():
    stated, correct = sample(100)
    copied = calibration.labelling(stated.repeat(50), group=np.arange(100).repeat(50))
    assert labelled(copied, correct.repeat(50)) == 100
    assert verdict(copied) == "INCONCLUSIVE"
    stated, correct = sample(6_000)
    correct[:400] = False
    group = np.repeat(np.arange(6_000), np.where(np.arange(6_000) < 400, 4, 1))
    found = finished(stated[group], correct[group], np.random.default_rng(0), group=group)
    true = (stated[group] - correct[group]).mean()
    assert 0.1 < found["calibration"].interval[0] < true < found["calibration"].interval[1]


def test_chosen_rows_automate_far_more_than_random_ones():
    model = Scenario(high, tempered, 1.2)
    draw, population = lambda rng: model.sample(rng, 5_000), model.population()
    [(chosen, random)] = automated(draw, population, 0.1, 12, budgets=(300,))
    assert chosen > max(0.22, random + 0.05)


def test_a_small_pool_that_is_all_labelled_flags_nearly_what_one_look_would():
    rng, recalls = np.random.default_rng(8), []
    for _ in range(25):
        stated, yes = trials.fraud(rng, 1_000)
        loop = finished(stated, yes, rng, min_precision=0.9)["precision"].value
        once = on_random_rows(stated, yes, 0.1)
        recalls.append([np.mean(stated[yes] >= (at or 2)) for at in (loop, once)])
    loop, once = np.mean(recalls, axis=0)
    assert loop > 0.85 * once > 0.3


def test_the_first_labels_all_go_to_a_threshold_that_is_sought():
    stated, correct = sample(10_000)
    loop = calibration.labelling(stated, max_error=0.05)
    assert "first 400 labels go to the threshold" in loop.report()["calibration"].text
    labelled(loop, correct, 400)
    assert loop.export()["confidence"].min() > 0.75
    labelled(loop, correct, 150)
    assert loop.report()["calibration"].n >= 50


def test_more_labels_never_take_a_threshold_back():
    stated, correct = sample(2_000, seed=9)
    loop, found = calibration.labelling(stated, max_error=0.1), []
    while labelled(loop, correct, 100):
        found.append(loop.report()["threshold"].value or 2)
    assert found == sorted(found, reverse=True)
    assert found[-1] < 1


def test_a_threshold_is_seldom_given_where_every_one_is_at_the_limit():
    rng = np.random.default_rng(5)
    reports = (
        finished(high(rng, 500), rng.random(500) >= 0.1, rng, max_error=0.1) for _ in range(60)
    )
    assert sum(report["threshold"].value is not None for report in reports) <= 7


def test_a_hopeless_promise_ends_soon():
    loop = calibration.labelling(sample(20_000)[0], max_error=0.05)
    assert labelled(loop, np.random.default_rng(0).random(20_000) < 0.6) < 800
    assert (loop.report()["threshold"].verdict, loop.state) == ("INCONCLUSIVE", "settled")


def test_the_promises_about_flagging_are_kept_and_reach_a_policy():
    stated, yes = trials.fraud(np.random.default_rng(6), 20_000)
    loop = calibration.labelling(stated, min_precision=0.9, min_recall=0.9, max_fpr=0.02)
    labelled(loop, yes, 1_200)
    report = loop.report()
    allow, block = report["recall"].value, report["precision"].value
    low, top = (special.logit([allow, block]) + 3.125 - special.logit(0.2)) / 2.5
    assert 0.9 <= stats.norm.sf(low - 2.5) < 0.99
    assert stats.norm.sf(top - 2.5) / (stats.norm.sf(top - 2.5) + 4 * stats.norm.sf(top)) >= 0.9
    assert (report["fpr"].value, stats.norm.sf(top) <= 0.02) == (block, True)
    flags = [calibration.policy_of(report).apply(p).flag for p in (allow / 2, allow, block)]
    assert flags == ["no", "review", "yes"]


def test_a_judge_gets_bounds_around_its_true_figures():
    rng = np.random.default_rng(7)
    failed = rng.random(10_000) < 0.1
    says = rng.random(10_000) < np.where(failed, 0.85, 0.08)
    report = finished(says, failed, rng)
    for id_, true in {"sensitivity": 0.85, "specificity": 0.92, "true_rate": 0.1}.items():
        assert true - 0.08 < report[id_].interval[0] < true < report[id_].interval[1] < true + 0.08
    assert report
    assert finished(0.2 + 0.6 * says, failed, rng, trust=0.95)["trust"].verdict == "FAILS"


def test_the_state_follows_from_the_stored_pool_and_the_events_alone():
    stated, correct = sample(3_000)
    first = calibration.labelling(stated, max_error=0.1, by=np.arange(3_000) % 2)._loop
    events = []
    for _ in range(5):
        *rows, last = first.choose(60)
        events += [
            Event(kind="hand", rows=(*rows, last)),
            Event(kind="label", rows=rows, correct=correct[rows].tolist()),
            Event(kind="undo", rows=rows[:1]),
        ]
        for event in events[-3:]:
            first.apply(event)
        loop_findings(first)
    again = Loop(Pool.from_files(first.pool.to_files()), first.settings, events)
    assert (loop_findings(again), again.choose(20)) == (loop_findings(first), first.choose(20))


def test_two_labels_that_disagree_count_as_none():
    loop = calibration.labelling(sample(200)[0])._loop
    rows = loop.choose(1)
    for right in (False, True, True):
        loop.apply(Event(kind="label", rows=rows, correct=[right]))
    claim, standing = loop_findings(loop)
    assert (claim.n, claim.details["lost"], standing.details["disputed"]) == (0, 1, 1)
