"""Weights, through the library and the command."""

import numpy as np
import polars as pl
import pytest
from scipy import special, stats
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from benchmarks.calibration.scenarios import softmax_rows
from benchmarks.calibration.weights import drawn, model, rates
from trueplumb import TrueplumbError
from trueplumb.calibration import compare, measure, threshold
from trueplumb.stats.recalibration.fits import fit_platt, fit_temperature
from trueplumb.stats.recalibration.steps import Rows

RNG = np.random.default_rng(0)
P = RNG.uniform(0.02, 0.98, 400).round(3)
Y = (RNG.random(400) < P).astype(int)
W = RNG.lognormal(0, 0.7, 400) * np.where(Y, 1, 3)
COUNTS = RNG.integers(0, 4, 400)
CLASSES, LABELS = softmax_rows(RNG, 400, 1.5)
COMPARED = ("id", "scope", "value", "interval", "floor", "p_value", "verdict", "n", "rows_needed")


def numbers(report):
    """List every number of every finding but that on how the rows were read."""

    def flat(value):
        if isinstance(value, dict):
            return [x for key, own in value.items() if key != "line" for x in flat(own)]
        return (
            [x for own in value for x in flat(own)] if isinstance(value, list | tuple) else [value]
        )

    kept = [f.model_dump(include={*COMPARED, "details"}) for f in report if f.id != "rows"]
    return [value for value in flat(kept) if not isinstance(value, str) or len(value) < 20]


def notes(report):
    return " ".join(report["rows"].details["notes"])


def binned_ece(p, came, weight):
    return (
        np.abs(np.bincount(np.ceil(p * 10 - 1e-6).astype(int), weight * (came - p))).sum()
        / weight.sum()
    )


def saved(path, **columns):
    pl.DataFrame(columns, strict=False).write_csv(path)
    return path


def test_yes_no_figures_are_scikit_learns():
    report, by = measure(P, Y, sample_weight=W), {"sample_weight": W}
    right, sure = (P >= 0.5) == Y, np.maximum(P, 1 - P)
    expected = {
        "accuracy": metrics.accuracy_score(Y, P >= 0.5, **by),
        "brier": metrics.brier_score_loss(Y, P, **by),
        "nll": metrics.log_loss(Y, P, **by),
        "auroc": metrics.roc_auc_score(Y, P, **by),
        "ece": binned_ece(P, Y, W),
        "ece_top_label": binned_ece(sure, right, W),
        "events": 400 * np.average(Y, weights=W),
        "mistakes": 400 * metrics.zero_one_loss(Y, P >= 0.5, **by),
        "weights": W.sum() ** 2 / (W**2).sum(),
    }
    assert {id_: report[id_].value for id_ in expected} == pytest.approx(expected)
    assert f"effective number of rows is {expected['weights']:.0f}, of 400" in str(report)


def test_figures_of_several_classes_are_scikit_learns():
    signal, by = RNG.normal(size=400), {"sample_weight": W}
    report = measure(CLASSES, LABELS, confidence=special.expit(signal), ordered=True, **by)
    right, below = CLASSES.argmax(axis=1) == LABELS, CLASSES.cumsum(axis=1)[:, :-1]
    at_most = LABELS[:, None] <= np.arange(4)
    expected = {
        "accuracy": metrics.accuracy_score(LABELS, CLASSES.argmax(axis=1), **by),
        "brier_multiclass": metrics.brier_score_loss(LABELS, CLASSES, **by),
        "nll": metrics.log_loss(LABELS, CLASSES, **by),
        "auroc": metrics.roc_auc_score(right, CLASSES.max(axis=1), **by),
        "auroc_confidence": metrics.roc_auc_score(right, signal, **by),
        "mae": metrics.mean_absolute_error(LABELS, CLASSES @ np.arange(5), **by),
        "rps": metrics.mean_squared_error(at_most * 1, below, **by),
        "cumulative_ece": binned_ece(below.ravel().clip(1e-6), at_most.ravel(), np.repeat(W, 4)),
    }
    assert {id_: report[id_].value for id_ in expected} == pytest.approx(expected)


@pytest.mark.parametrize("equal_count", [False, True])
def test_whole_sampling_weights_give_the_repeated_figures_and_not_their_evidence(equal_count):
    weight, options = COUNTS + 1, {"equal_count": equal_count, "bins": 5}
    weighted = measure(P, Y, sample_weight=weight, **options)
    repeated = measure(np.repeat(P, weight), np.repeat(Y, weight), **options)
    for id_ in ("ece", "mce", "smooth_ece"):
        assert weighted[id_].value == pytest.approx(repeated[id_].value)
        assert weighted[id_].floor.mean > 1.25 * repeated[id_].floor.mean
    assert weighted["aurc"].value == pytest.approx(repeated["aurc"].value, abs=0.003)
    assert np.ptp(weighted["accuracy"].interval) > 1.5 * np.ptp(repeated["accuracy"].interval)
    assert "weights_are=" in notes(weighted)


ALL = {
    "recalibrate": True,
    "per_class": True,
    "max_error": 0.3,
    "escalation_cost": 1,
    "error_cost": 5,
}


@pytest.mark.filterwarnings("ignore:.*set aside")
@pytest.mark.parametrize(
    "more",
    [
        {},
        {"user": [None if at % 9 == 0 else at // 3 for at in range(400)]},
        {"text": [f"ticket number {at}" for at in range(400)]},
        {"age": np.arange(400) / 7},
    ],
    ids=",".join,
)
def test_counts_give_the_result_of_the_repeated_rows(more):
    frame = pl.DataFrame({"label": Y, "p": np.where(np.arange(400) % 150 == 5, np.nan, P), **more})
    options = ALL | {"by": ["age"] * ("age" in more), "group": "user" if "user" in more else None}
    counted = measure(frame, sample_weight=COUNTS, weights_are="counts", **options)
    assert numbers(counted) == numbers(measure(frame[np.repeat(np.arange(400), COUNTS)], **options))


def test_a_limit_samples_the_counted_rows():
    counted = measure({"label": Y, "p": P, "count": COUNTS}, sample_weight="count", limit=200)
    assert numbers(counted) == numbers(
        measure(np.repeat(P, COUNTS), np.repeat(Y, COUNTS), limit=200)
    )


@pytest.mark.parametrize("each", [10**7, 10**30])
def test_huge_counts_are_refused_or_sampled(each):
    frame = {
        "label": [0, 1, 0, 1],
        "p": [0.2, 0.2, 0.7, 0.7],
        "count": np.array([8.0, 2, 3, 7]) * each,
    }
    with pytest.raises(TrueplumbError, match="limit is 10,000,000"):
        measure(frame)
    report = measure(frame, limit=20_000)
    assert (report["calibration"].verdict, report["ece"].n) == ("HOLDS", 20_000)
    assert report["accuracy"].value == pytest.approx(0.75, abs=0.01)


@pytest.mark.parametrize("scale", [2.0**-900, 1e300])
def test_sampling_weights_have_no_scale(scale):
    one, other = (measure(CLASSES, LABELS, sample_weight=w, **ALL) for w in (W, W * scale))
    assert numbers(other) == pytest.approx(numbers(one), abs=1e-6)


def test_equal_weights_change_nothing_and_a_weight_of_0_leaves_a_row_out():
    kept = COUNTS > 0
    plain = numbers(measure(P[kept], Y[kept], **ALL))
    assert numbers(measure(P, Y, sample_weight=kept * 1e6, **ALL)) == plain
    assert numbers(measure(P, Y, sample_weight=kept, **ALL)) == plain
    assert "no verdict covers that kind" in notes(measure(P, Y, sample_weight=np.full(400, 3)))


@pytest.mark.parametrize("heavy", [1e6, 1e300])
def test_one_overwhelming_row_decides_nothing(heavy):
    weight = np.where(np.arange(400) == np.argmax(P * Y), heavy, 1)
    report = measure(P, Y, sample_weight=weight, by=COUNTS, **ALL)
    assert {finding.verdict for finding in report} == {None, "INCONCLUSIVE"}
    assert np.isfinite([x for x in numbers(report) if isinstance(x, float)]).all()
    assert "One row has" in report["weights"].text


@pytest.mark.parametrize(
    ("cell", "says"),
    [
        ("-1", 'line 5: "-1" in "sample_weight" is no weight'),
        ("inf", "line 5.*is no weight"),
        (None, 'line 5: there is no number in "sample_weight"'),
        ("heavy", "line 5: there is no number"),
        ("1,000", "line 5.*separators of thousands"),
        ("1.000", "line 5.*separators of thousands"),
        ("1 000,5", "line 5.*separators of thousands"),
    ],
)
def test_a_bad_weight_stops_the_run_at_its_line(tmp_path, cell, says):
    weights = [cell if at == 3 else str(1 + at % 2) for at in range(400)]
    with pytest.raises(TrueplumbError, match=says):
        measure(saved(tmp_path / "rows.csv", label=Y, p=P, sample_weight=weights))


def test_weights_may_have_a_decimal_comma(tmp_path):
    cells = [f"{1 + weight:.3f}".replace(".", ",") for weight in W]
    report = measure(saved(tmp_path / "rows.csv", label=Y, p=P, sample_weight=cells))
    expected = metrics.brier_score_loss(Y, P, sample_weight=(1 + W).round(3))
    assert report["brier"].value == pytest.approx(expected)


@pytest.mark.parametrize(
    ("columns", "options", "says"),
    [
        ({"w": W * 0}, {"sample_weight": "w"}, "no number above 0"),
        ({"w": W}, {"sample_weight": "w", "weights_are": "counts"}, "is no count"),
        ({"sample_weight": ["1,000.5"] * 400}, {}, "not a plain number"),
        ({}, {"weights_are": "counts"}, "none was found"),
        ({}, {"sample_weight": "p", "probability": "p"}, "another role"),
        ({}, {"sample_weight": W[1:]}, "399"),
        ({"sample_weight": W, "ipw": 1 / W}, {}, "they differ"),
        ({"n": COUNTS}, {}, "may weight the rows"),
        ({"count": 20 + COUNTS}, {}, "may weight the rows"),
        ({"weight": 60 + W}, {}, "may weight the rows"),
        ({"class_weight": 1 + Y}, {}, "may weight the rows"),
        ({"weight": 60 + W, "age": 30 + COUNTS}, {}, "may weight the rows"),
    ],
)
def test_what_is_unclear_stops_the_run(columns, options, says):
    with pytest.raises(TrueplumbError, match=says):
        measure({"label": Y, "p": P, **columns}, **options)


@pytest.mark.parametrize(
    ("name", "options", "rows"),
    [
        ("sample_weight", {}, 400),
        ("Weight", {}, 400),
        ("n", {"sample_weight": "n"}, 400),
        ("count", {"weights_are": "sampling"}, 400),
        ("count", {"sample_weight": "count"}, (1 + 9 * Y).sum()),
        ("frequency_weight", {}, (1 + 9 * Y).sum()),
        ("n", {"weights_are": "counts"}, (1 + 9 * Y).sum()),
    ],
)
def test_whole_numbers_are_counts_only_if_that_is_said(name, options, rows):
    accuracy = measure({"label": Y, "p": P, name: 1 + 9 * Y}, **options)["accuracy"]
    assert accuracy.n == rows
    assert accuracy.value == pytest.approx(np.average((P >= 0.5) == Y, weights=1 + 9 * Y))


def test_a_count_is_used_unasked_only_in_a_tally():
    rows = pl.DataFrame({"label": Y, "p": P.round(1)})
    tally = rows.group_by("label", "p", maintain_order=True).len("count")
    assert measure(tally)["ece"].n == 400
    named = tally.with_columns(ticket=pl.format("t{}", pl.int_range(pl.len())))
    for items in (rows.with_columns(count=20 + COUNTS), named):
        with pytest.raises(TrueplumbError, match="may weight the rows"):
            measure(items)


@pytest.mark.parametrize("weight", [W / W.mean(), W / W.sum(), 1 / P, 250 + 40 * COUNTS])
def test_a_bare_weight_is_used_if_it_shows_a_design(weight):
    report = measure({"label": Y, "p": P, "weight": weight})
    assert report["brier"].value == pytest.approx(np.average((P - Y) ** 2, weights=weight))
    assert 'sample_weight="none"' in notes(report)


@pytest.mark.parametrize("name", ["weight", "count", "sample_weight"])
def test_weights_can_be_turned_off(name):
    report = measure({"label": Y, "p": P, name: 60 + COUNTS}, sample_weight="none")
    assert numbers(report) == numbers(measure(P, Y))


def test_unlabelled_rows_weights_are_never_ignored(tmp_path):
    rows, traffic = {"label": Y, "p": P, "w": W}, saved(tmp_path / "traffic.csv", p=P, w=W)
    with pytest.raises(TrueplumbError, match="weights cannot be used"):
        measure(rows, sample_weight="w", unlabelled=traffic)


def test_the_report_says_when_it_trusts_an_outcomes_rows_to_be_a_fair_sample():
    by_outcome = measure(P, Y, sample_weight=np.where(Y, 1, 10))
    assert 'The rows of "1" all have one weight' in by_outcome["weights"].text
    assert "fair sample" not in measure(P, Y, sample_weight=W)["weights"].text


@pytest.mark.filterwarnings("ignore:.*set aside")
@pytest.mark.parametrize(
    ("name", "options"), [("sample_weight", {}), ("w", {"sample_weight": "w"})]
)
def test_a_labels_file_brings_its_weights(tmp_path, name, options):
    rows, chosen = saved(tmp_path / "rows.csv", id=range(400), p=P), np.arange(399, 99, -1)
    labels = saved(tmp_path / "labels.csv", id=chosen, label=Y[chosen], **{name: W[chosen]})
    expected = metrics.brier_score_loss(Y[chosen], P[chosen], sample_weight=W[chosen])
    assert measure(rows, labels, **options)["brier"].value == pytest.approx(expected)


@pytest.mark.filterwarnings("ignore:.*set aside")
@pytest.mark.parametrize(("weight", "verdict"), [(1, "HOLDS"), (600, "INCONCLUSIVE")])
def test_an_unscored_row_counts_by_its_weight(tmp_path, weight, verdict):
    p, came, _ = drawn(np.random.default_rng(1), model("shift", 0), "log-normal", 5_000)
    weights, lost = np.where(np.arange(5_000) == 9, weight, 1 + (p > 0.8)), np.arange(5_000) == 9
    blank = measure(np.where(lost, np.nan, p), came, sample_weight=weights)
    rows = saved(tmp_path / "rows.csv", id=np.flatnonzero(~lost), p=p[~lost])
    labels = saved(tmp_path / "labels.csv", id=range(5_000), label=came, sample_weight=weights)
    for report in (blank, measure(rows, labels)):
        assert report["calibration"].verdict == verdict
        assert report["calibration"].details["unscored"] == 1


def test_a_slice_with_one_weight_is_measured_as_an_even_sample():
    stratum = np.where(np.arange(400) % 2, "a", "b")
    weighted = measure(P, Y, by=stratum, sample_weight=np.where(stratum == "a", 1, 50))
    slices = [
        [f for f in report if "slice" in f.scope]
        for report in (weighted, measure(P, Y, by=stratum))
    ]
    assert numbers(slices[0]) == numbers(slices[1]) != []


def test_a_slice_of_light_rows_cannot_vouch_for_the_heavy_ones_that_it_lacks():
    p, came = np.append(P, np.full(300, 0.99)), np.append(Y, np.ones(300, int))
    options = {"by": np.arange(700) >= 400, "tolerance": 0.05}

    def verdict(**more):
        report = measure(p, came, **options, **more)
        return [f.verdict for f in report if f.id == "calibration"][-1]

    assert (verdict(), verdict(sample_weight=np.where(came, 1, 100))) == ("HOLDS", "INCONCLUSIVE")


def test_a_base_rate_undoes_a_rebalanced_sample():
    p, came, _ = drawn(np.random.default_rng(2), model("rare", 1), "rebalanced", 3_000)
    rate = 0.5 / 20.5
    assert measure(p, came)["calibration"].verdict == "FAILS"
    report = measure(p, came, base_rate=rate)
    weight = np.where(came, rate / came.mean(), (1 - rate) / (1 - came.mean()))
    assert report["calibration"].verdict == "HOLDS"
    assert report["nll"].value == pytest.approx(metrics.log_loss(came, p, sample_weight=weight))
    assert measure(p, came, base_rate=2.5 * rate)["calibration"].verdict == "FAILS"


@pytest.mark.parametrize(
    "options",
    [{"sample_weight": W}, {"sample_weight": COUNTS, "weights_are": "counts"}, {"limit": 100}],
)
def test_a_base_rate_is_met_after_other_weights_and_a_limit(options):
    events = measure(P, Y, base_rate=0.03, **options)["events"]
    assert events.details["base_rate"] == pytest.approx(0.03)


def test_a_base_rate_needs_yes_and_no():
    with pytest.raises(TrueplumbError, match="which class is yes"):
        measure(CLASSES, LABELS, base_rate=0.1)
    with pytest.raises(TrueplumbError, match="all yes"):
        measure(P, np.ones(400, bool), base_rate=0.1)
    columns = measure(np.c_[1 - P, P], Y, base_rate=0.1)
    assert columns["lean"].details["observed_rate"] == pytest.approx(0.1)
    events = measure(CLASSES, LABELS, positive=2, base_rate=0.1)["events"]
    assert events.details["base_rate"] == pytest.approx(0.1)


def test_weighted_fits_are_scikit_learns():
    ones, logit = np.ones(400, int), special.logit(P)
    rows = Rows(np.log([1 - P, P]), Y, ones, ones, ("no", "yes"), False, W)
    line = LogisticRegression(C=1e9).fit(logit[:, None], Y, sample_weight=W)
    platt = fit_platt(rows)
    assert [platt["slope"], platt["offset"]] == pytest.approx(
        [*line.coef_[0], *line.intercept_], abs=0.01
    )
    line = LogisticRegression(C=1e9, fit_intercept=False).fit(logit[:, None], Y, sample_weight=W)
    assert 1 / fit_temperature(rows)["temperature"] == pytest.approx(line.coef_[0, 0], abs=0.01)


def test_recalibration_is_for_the_population_and_not_the_sample():
    p, came, weight = drawn(np.random.default_rng(3), model("rare", 1), "rebalanced", 1_500)
    advice = measure(p, came, sample_weight=weight, recalibrate=True)["recalibration"]
    assert not advice.details["recommended"]
    # A model that was fitted to the rebalanced sample is far too high for the population.
    fitted = special.expit(special.logit(p) + np.log(40))
    advice = measure(fitted, came, sample_weight=weight, recalibrate=True)["recalibration"]
    assert advice.details["recommended"]
    assert advice.details["nll_after"] == pytest.approx(
        metrics.log_loss(came, p, sample_weight=weight), 0.03
    )


def test_models_are_compared_by_weight():
    rng = np.random.default_rng(4)
    heavy, luck = rng.random(3_000) < 0.2, rng.random(3_000)
    old, new = luck < 0.8, luck < np.where(heavy, 0.6, 0.88)
    models = {
        n: {"confidence": np.full(3_000, 0.8), "correct": c}
        for n, c in (("old", old), ("new", new))
    }
    weight = np.where(heavy, 20, 1)
    assert compare(models)["no_worse"].verdict == "HOLDS"
    report = compare(models, sample_weight=weight)
    accuracy = next(f for f in report if f.id == "difference")
    assert accuracy.value == pytest.approx(np.average(old * 1 - new, weights=weight))
    assert (accuracy.details["better"], report["no_worse"].verdict) == ("old", "FAILS")


def test_counted_models_compare_as_their_repeated_rows():
    models, again = {"a": P, "b": P**1.3}, np.repeat(np.arange(400), COUNTS)
    counted = compare(models, Y, sample_weight=COUNTS, weights_are="counts")
    assert numbers(counted) == numbers(compare({n: p[again] for n, p in models.items()}, Y[again]))


def test_compared_models_need_the_same_weights_on_any_scale():
    def sides(other):
        return {n: {"label": Y, "p": P, "sample_weight": w} for n, w in (("a", W), ("b", other))}

    assert compare(sides(7 * W))["difference"].value == 0
    with pytest.raises(TrueplumbError, match="different weights"):
        compare(sides(W[::-1]))


def test_a_threshold_is_promised_by_weight():
    sure, right = np.linspace(0.5, 1, 1_000), np.arange(1_000) % 50 != 0
    assert threshold(sure, right, 0.05).value is not None
    assert threshold(sure, right, 0.05, sample_weight=np.where(right, 1, 10)).value is None


@pytest.mark.parametrize("name", ["sample_weight", "count"])
def test_texts_are_asked_once_and_weighted(tmp_path, name):
    texts, weight = [f"message number {at}" for at in range(400)], COUNTS + 1
    path = saved(
        tmp_path / "texts.csv", text=texts, label=np.where(Y, "spam", "ham"), **{name: weight}
    )
    report = measure(path, model="mock", sample_weight=name)
    assert report["answered"].n == 400
    assert report["accuracy"].n == (weight.sum() if name == "count" else 400)
    share = np.average(Y, weights=weight)
    assert report["accuracy"].details["commonest_label"] == pytest.approx(max(share, 1 - share))


def test_a_weighted_run_is_stored_and_verified(tmp_path, run):
    rows = {"correct": [0, 1] * 20, "confidence": [0.9] * 40, "sample_weight": [9, 1] * 20}
    path, results = saved(tmp_path / "rows.csv", **rows), tmp_path / "runs"
    result = run("calibration", path, "--results", results, "--json")
    assert result["accuracy"]["value"] == pytest.approx(0.1)
    (findings,) = results.glob("*/findings.json")
    assert run("verify", findings.parent).code == 0


@pytest.mark.parametrize("design", ["score", "outcome, the other way", "both", "log-normal"])
def test_verdicts_keep_their_level_and_sound_models_pass(design):
    wrong = rates(model("shift", 0.05), design, 3_000, 100)
    assert wrong.max() * 100 <= stats.binom.ppf(0.99, 100, 0.05)
    assert rates(model("shift", 0), design, 10_000, 5).tolist() == [1, 0]
