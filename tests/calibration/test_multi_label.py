"""Multi-label rows, from a verdict for each label to a policy for each."""

import numpy as np
import polars as pl
import pytest
from scipy import special
from sklearn.metrics import brier_score_loss, roc_auc_score

from trueplumb import TrueplumbError
from trueplumb.calibration import compare, measure, policy_of

LABELS = ["hate", "spam", "scam"]


def drawn(n=3_000, k=3, seed=0):
    rng = np.random.default_rng(seed)
    chance = special.expit(rng.normal(-0.5, 1.5, (n, k)) + rng.normal(size=(n, 1)))
    return chance, (rng.random((n, 1)) < chance) * 1


P, Y = drawn()
OFF = np.c_[P[:, :2], P[:, 2] ** 2]


def table(stated, marks=Y, **more):
    labels = [*LABELS, *(f"tag{at}" for at in range(3, marks.shape[1]))]
    columns = {f"y_{name}": mark for name, mark in zip(labels, marks.T, strict=True)}
    columns |= {f"p_{name}": own for name, own in zip(labels, stated.T, strict=True)}
    return pl.DataFrame(columns | more)


def each(report, id_):
    own = (f for f in report if f.id == id_ and "label" in f.scope and "slice" not in f.scope)
    return {finding.scope["label"]: finding for finding in own}


def test_each_label_has_its_figures_and_one_bad_label_fails_them_all():
    report = measure(OFF, Y, classes=LABELS)
    for at, label in enumerate(LABELS):
        assert each(report, "brier")[label].value == pytest.approx(
            brier_score_loss(Y[:, at], OFF[:, at])
        )
        assert each(report, "auroc")[label].value == pytest.approx(
            roc_auc_score(Y[:, at], OFF[:, at])
        )
    verdicts = each(report, "calibration").values()
    assert [f.verdict for f in verdicts] == ["HOLDS", "HOLDS", "FAILS"]
    assert [f.alpha for f in verdicts] == pytest.approx([0.05 / 3] * 3)
    assert (report["calibration"].verdict, bool(report)) == ("FAILS", False)
    assert report["calibration"].details["failing"] == ["scam"]
    assert measure(P, Y)


def test_labels_that_all_pass_alone_pass_together_and_not_beside_an_open_one():
    stated, marks = (np.repeat(own[:1_500, :1], 3, axis=1) for own in (P, Y))
    alone = measure(stated[:, 0], marks[:, 0])["calibration"].interval[1]
    report = measure(stated, marks, tolerance=alone + 1e-4)
    assert report["calibration"].verdict == "HOLDS"
    assert [f.interval[1] for f in each(report, "ece").values()] == pytest.approx([alone] * 3)
    marks[50:, 2] = -1
    verdicts = each(measure(stated, marks, tolerance=alone + 1e-4), "calibration").values()
    assert {finding.verdict for finding in verdicts} == {"INCONCLUSIVE"}


def test_no_pass_covers_a_label_that_has_no_probability():
    truths = [[*np.array(LABELS)[row == 1], *["fraud"] * (at < 9)] for at, row in enumerate(Y)]
    frame = {"labels": truths} | dict(zip(LABELS, P.T, strict=True))
    report = measure(frame)
    assert report["calibration"].verdict == "INCONCLUSIVE"
    assert '"fraud"' in report["calibration"].unseen[0]
    assert measure(frame, classes=LABELS)
    assert measure(table(P).drop("p_scam"))["calibration"].details["unmeasured"] == ["scam"]
    lost = np.where((Y == 1) & (P < 0.4) & (np.arange(3) == 1), np.nan, P)
    assert each(measure(lost, Y), "calibration")["1"].verdict != "HOLDS"


def test_slices_groups_and_weights_are_each_labels_own():
    rows = np.arange(len(Y))
    options = {"by": rows % 2, "group": rows // 2, "sample_weight": 1.5 + Y[:, 0]}
    together = measure(P, Y, classes=LABELS, **options)
    alone = measure(P[:, 1], Y[:, 1], alpha=0.05 / 3, **options)
    ours = [f for f in together if f.id == "calibration" and f.scope.get("label") == "spam"]
    theirs = [f for f in alone if f.id == "calibration"]
    assert len(ours) == 3
    assert [(f.value, f.interval) for f in ours] == [(f.value, f.interval) for f in theirs]
    assert together["slices"].scope == {"by": "by", "labels": "all"}


def test_promises_hold_for_every_label_and_reach_the_policy():
    report = measure(P, Y, classes=LABELS, min_recall=0.9)
    assert (report["recall"].verdict, report["recall"].details["holding"]) == ("HOLDS", LABELS)
    stated, marks = drawn(20_000, seed=1)
    policy = policy_of(report)
    for at, (label, found) in enumerate(each(report, "recall").items()):
        assert (stated[marks[:, at] == 1, at] >= found.value).mean() >= 0.9
        assert policy.apply(found.value, label=label).flag == "yes"
        assert policy.apply(found.value - 0.01, label=label).flag == "no"
    checked = measure(stated[:6_000], marks[:6_000], classes=LABELS, policy=policy)
    assert "FAILS" not in {finding.verdict for finding in each(checked, "recall").values()}
    assert not measure(stated[:6_000, :2], marks[:6_000, :2], classes=LABELS[:2], policy=policy)


def test_a_promise_that_one_label_cannot_keep_is_not_kept():
    blind = np.c_[P[:, :2], np.random.default_rng(1).random(len(P))]
    report = measure(blind, Y, classes=LABELS, min_precision=0.8)
    assert each(report, "precision")["hate"].verdict == "HOLDS"
    assert not report["precision"]


def test_models_are_compared_on_each_label():
    worse = compare({"old": P, "new": OFF}, Y, classes=LABELS)["no_worse"]
    assert (worse.verdict, worse.details["failing"]) == ("FAILS", ["scam"])
    with pytest.raises(TrueplumbError, match="do not hold the same rows"):
        compare({"old": table(P), "new": table(P, Y[::-1])})
    both = pl.concat([table(P, model=["a"] * len(P)), table(OFF, model=["b"] * len(P))])
    verdicts = [f for f in measure(both) if f.id == "calibration" and "labels" in f.scope]
    assert {f.scope["model"]: f.verdict for f in verdicts} == {"a": "HOLDS", "b": "FAILS"}


def test_what_is_about_one_question_stops_the_run():
    with pytest.raises(TrueplumbError, match="positive="):
        measure(P, Y, escalate_to=Y[:, 0], escalation_cost=1, error_cost=5)
    with pytest.raises(TrueplumbError, match="predicted"):
        measure(P, Y, predicted=Y[:, 0])


def test_the_screen_stays_short_and_the_run_verifies(run, write, tmp_path):
    stated, marks = drawn(300, 20)
    stated[:, 17] = 1 - stated[:, 17]
    result = run("calibration", write("rows.csv", table(stated, marks).write_csv()), "--gate")
    assert result.code == 3
    assert result.words.startswith(
        'FAILS For 1 of 20 labels, the probabilities are not honest: "tag17"'
    )
    assert len(result.out.splitlines()) < 30
    folder = max(tmp_path.glob("results/2*"))
    assert all(f"tag{at}" in (folder / "report.html").read_text() for at in range(3, 20))
    assert run("verify", folder).code == 0


def test_unlabelled_rows_are_counted_for_each_label(measure_file, write):
    traffic = write("new.csv", table(P[:500], Y[:500]).select("^p_.*$").write_csv())
    result = measure_file(table(P).write_csv(), "--max-error", 0.1, "--unlabelled", traffic)
    thresholds = [f["value"] for f in result.all("threshold")[1:]]
    shares = (np.maximum(P, 1 - P)[:500] >= thresholds).mean(axis=0)
    assert [f["value"] for f in result.all("unlabelled")] == pytest.approx(shares)


def listed(stated, marks=Y):
    """Keep the scores above 0.3, as a service with a cut-off does."""
    return {
        "gold": [[name for name, y in zip(LABELS, row, strict=True) if y] for row in marks],
        "scores": [
            [{"label": name, "score": p} for name, p in zip(LABELS, row, strict=True) if p > 0.3]
            for row in stated.tolist()
        ],
        "lang": ["en", "de"] * (len(marks) // 2),
    }


def test_a_list_is_judged_on_what_it_states_and_decides_on_every_row():
    report = measure(listed(P), tolerance=0.1, by="lang", min_recall=0.95, min_auroc=0.7)
    assert (report["calibration"].verdict, report["slices"].verdict) == ("HOLDS", "HOLDS")
    for at, label in enumerate(LABELS):
        shown, true = P[:, at] > 0.3, Y[:, at]
        brier = brier_score_loss(true[shown], P[shown, at])
        assert each(report, "brier")[label].value == pytest.approx(brier)
        for id_ in ("auroc", "min_auroc"):
            area = roc_auc_score(true, P[:, at] * shown)
            assert each(report, id_)[label].value == pytest.approx(area)
        # The cut-off alone loses more than 5% of the true labels.
        assert each(report, "recall")[label].value == 0
    assert measure(listed(OFF))["calibration"].details["failing"] == ["scam"]
    assert measure(listed(P), positive="spam")["calibration"].verdict == "HOLDS"


def test_a_label_that_is_never_listed_gets_no_pass():
    verdict = measure(listed(P * [1, 1, 0]))["calibration"]
    assert (verdict.verdict, verdict.details["unmeasured"]) == ("INCONCLUSIVE", ["scam"])


def test_what_may_be_weights_is_not_passed_over():
    with pytest.raises(TrueplumbError, match="may weight the rows"):
        measure(table(P, class_weight=1 + Y[:, 0]))
