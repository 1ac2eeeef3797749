"""For every kind of rule, a policy decides on each row what the report counted."""

import json

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from tests.policy.test_many_rows import PETS, assert_same
from trueplumb import policy
from trueplumb.calibration import measure, policy_of

N = 1_500
COSTS = {
    "cat": {"cat": 0, "dog": 4, "owl": 4, "vet": 1},
    "dog": {"cat": 4, "dog": 0, "owl": 4, "vet": 1},
    "owl": {"cat": 16, "dog": 16, "owl": 0, "vet": 4},
}


@pytest.fixture(params=["exact", "single"])
def rows(request):
    """An overconfident model's rows. Rounded ones, in single precision, tie at thresholds and between decisions."""
    rng = np.random.default_rng(0)
    true = rng.dirichlet([0.25, 0.25, 0.15], N)
    gold = (rng.random((N, 1)) > true.cumsum(axis=1)[:, :-1]).sum(axis=1)
    p = true**2 / (true**2).sum(axis=1, keepdims=True)
    if request.param != "exact":
        p = p.round(2).astype(np.float32)
    frame = pd.DataFrame(p, columns=[f"p_{pet}" for pet in PETS])
    shop, amount = rng.choice(["north", "South", ""], N), rng.lognormal(size=N)
    return frame.assign(label=np.array(PETS)[gold], shop=shop, amount=amount)


def decided(rows, **options):
    """Return the report, and the saved policy's decisions, which every path must agree on."""
    report = measure(rows, **options)
    shipped = policy.Policy(json.loads(policy_of(report).to_json()))
    p, by = rows.iloc[:, :3].to_numpy(), options.get("threshold_per", "class")
    slices = [...] * N if by == "class" else rows[by].to_numpy()
    many = shipped.apply(p, slice=... if by == "class" else slices)
    assert_same(many, [shipped.apply(row, slice=at) for row, at in zip(p, slices, strict=True)])
    frame = shipped.apply(rows.iloc[:, ::-1])
    assert (frame["answer"].tolist(), frame["act"].tolist()) == (
        many.answer.tolist(),
        many.act.tolist(),
    )
    return report, many, shipped


@pytest.mark.parametrize("per", ["class", "shop", "amount"])
def test_a_threshold_for_each(rows, per):
    report, many, shipped = decided(rows, max_error=0.15, threshold_per=per)
    counted = report["threshold"].details
    errors = (many.answer != rows["label"])[many.act].sum()
    assert 0 < many.act.sum() == counted["automated"] < N
    assert errors == counted["errors"]
    # Other rows have other quantiles, and are still cut at the policy's.
    some = (rows["amount"] > 0.7).to_numpy()
    checked = measure(rows[some], policy=shipped)["threshold"].details
    assert checked["automated"] == many.act[some].sum()


def test_a_threshold_after_the_recalibration(rows):
    _, many, shipped = decided(rows, max_error=0.15, coverage=0.9, cut_after_map=True)
    checked = measure(rows, policy=shipped)
    assert checked["recalibration"].details["map"]
    assert 0 < many.act.sum() == checked["threshold"].details["automated"]
    assert np.mean([*map(len, many.set)]) == pytest.approx(checked["sets"].value, abs=1e-12)


@pytest.mark.parametrize("per", [None, "shop"])
def test_a_band_for_review(rows, per):
    promises = {"min_precision": 0.7, "min_recall": 0.9} | ({"threshold_per": per} if per else {})
    report, many, _ = decided(rows, positive="owl", **promises)
    assert set(many.flag) == {"yes", "review", "no"}
    for id_, flagged in (("precision", many.flag == "yes"), ("recall", many.flag != "no")):
        details = report[id_].details
        parts = (
            [own["flagged"] for own in details["each"] if own["threshold"]]
            if per
            else [details["flagged"]]
        )
        assert sum(part["rows"] for part in parts) == flagged.sum()
        assert sum(part["yes"] for part in parts) == (rows["label"][flagged] == "owl").sum()


def test_a_recall_for_each_class(rows):
    report, many, _ = decided(rows, min_recall=0.8, threshold_per="class")
    counted = {own["name"]: own["flagged"]["rows"] for own in report["recall"].details["each"]}
    assert counted == {pet: (many.flags[pet] == "yes").sum() for pet in PETS}


@pytest.mark.parametrize("fee", [None, 1.2])
@pytest.mark.parametrize("recalibrate", [False, True])
def test_costs(rows, fee, recalibrate):
    options = {"cost_matrix": COSTS, "escalation_cost": fee, "recalibrate": recalibrate}
    report, many, shipped = decided(rows, **options)
    costs = [COSTS[gold][answer] for gold, answer in zip(rows["label"], many.answer, strict=True)]
    spent = 10_000 * np.where(many.act, costs, fee or 0).mean()
    assert "vet" in many.answer
    assert many.act.all() == (fee is None)
    assert measure(rows, policy=shipped)["costs"].value == pytest.approx(spent, rel=1e-12)
    # The run prices each row under a recalibration that was fitted without it.
    assert report["costs"].value == pytest.approx(spent, rel=0.1 if recalibrate else 1e-12)


def test_costs_follow_the_classes_into_another_order(rows, tmp_path):
    content = json.loads(policy_of(measure(rows, cost_matrix=COSTS, escalation_cost=1.2)).to_json())
    step = {"method": "vector", "slopes": [0.5] * 3, "offsets": [2.0, 0.0, -1.0]}
    content["rules"][0] |= {"map": [step], "needs_distribution": True}
    content["rules"][0]["costs"]["after_map"] = True
    shipped, turned = policy.Policy(content), rows.iloc[:, ::-1]
    turned.drop(columns="label").to_csv(tmp_path / "new.csv", index=False)
    checked = measure(turned, policy=shipped, unlabelled=tmp_path / "new.csv")
    assert checked["unlabelled"].details["automated"] == shipped.apply(rows)["act"].sum()


def test_a_cascade(rows):
    costs = {"escalation_cost": 1, "error_cost": 5}
    _, many, shipped = decided(rows, recalibrate=True, **costs)
    spent = np.where(many.act, 5.0 * (many.answer != rows["label"]), 1).mean()
    assert 0 < many.act.sum() < N
    assert measure(rows, policy=shipped, **costs)["cascade"].details["cost"] == pytest.approx(spent)


def test_costs_of_a_yes_or_no(rows):
    costs = {"owl": {"owl": 0, "not owl": 9}, "not owl": {"owl": 1, "not owl": 0}}
    report, many, _ = decided(rows, positive="owl", cost_matrix=costs)
    # At one in ten the two decisions cost the same, and the first is taken.
    assert ((many.answer == "owl") == (rows["p_owl"] > 0.100001)).all()
    truths = np.where(rows["label"] == "owl", "owl", "not owl")
    spent = [costs[gold][answer] for gold, answer in zip(truths, many.answer, strict=True)]
    assert report["costs"].value == pytest.approx(10_000 * np.mean(spent), rel=1e-12)


@pytest.mark.parametrize("option", ["coverage", "class_coverage"])
def test_sets(rows, option):
    report, many, _ = decided(rows, **{option: 0.85})
    held = [gold in chosen for gold, chosen in zip(rows["label"], many.set, strict=True)]
    assert np.mean(held) == pytest.approx(report["sets"].details["covered"], abs=1e-12)
    assert np.mean([*map(len, many.set)]) == pytest.approx(report["sets"].value, abs=1e-12)


def test_each_label():
    rng, labels = np.random.default_rng(0), ["toxic", "spam"]
    p = rng.beta(0.3, 0.9, (N, 2)).round(2)
    marks = pd.DataFrame((rng.random((N, 2)) < p).astype(int), columns=labels)
    scores = pd.DataFrame(p, columns=labels).add_prefix("p_")
    report = measure(marks.join(scores), min_recall=0.9)
    shipped = policy_of(report)
    many, frame = shipped.apply(p), shipped.apply(scores.iloc[:, ::-1])
    assert_same(many, map(shipped.apply, p))
    counted = {
        f.scope["label"]: f.details["flagged"]["rows"]
        for f in report
        if f.id == "recall" and "label" in f.scope
    }
    assert counted == {label: (frame[f"flag_{label}"] == "yes").sum() for label in labels}
    assert counted == {label: sum(label in chosen for chosen in many.set) for label in labels}
    checked = measure(marks.join(scores), policy=shipped)
    assert [f.value for f in checked if f.id == "recall"] == [
        f.value for f in report if f.id == "recall"
    ]


def test_only_a_policy_that_an_older_reader_would_misapply_has_format_2(rows):
    def format_of(**options):
        return json.loads(policy_of(measure(rows, **options)).to_json())["format"]

    assert format_of(max_error=0.15) == 1
    assert format_of(max_error=0.15, cost_matrix=COSTS) == 2


def test_a_spam_filters_policy_keeps_its_recall_on_messages_that_it_never_saw(run, data):
    lines = (data / "labelled" / "sms-spam.tsv").read_text(encoding="utf-8").splitlines()
    sms = pd.DataFrame([line.split("\t", 1) for line in lines], columns=["label", "text"])
    fitting, labelled, today = (sms[at::3] for at in range(3))
    model = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(
        fitting["text"], fitting["label"]
    )
    for name, part in (("predictions.csv", labelled), ("today.csv", today[["text"]])):
        part.assign(p_spam=model.predict_proba(part["text"])[:, 1]).to_csv(name, index=False)

    made = run(
        "calibration", "predictions.csv", "--min-recall", "0.95", "--save-policy", "policy.json"
    )
    assert "Policy: policy.json" in made.err
    assert run("apply", "policy.json", "today.csv", "--out", "decided.csv").code == 0
    frame = pd.read_csv("today.csv").set_axis(today.index)
    decided = frame.join(policy.load("policy.json").apply(frame))

    is_spam, flagged = today["label"] == "spam", decided["answer"] == "spam"
    assert (
        flagged[is_spam].mean() >= 0.95 > 0.7 > (decided["model_answer"] == "spam")[is_spam].mean()
    )
    assert is_spam[flagged].mean() > 0.5
    assert pd.read_csv("decided.csv")["policy_answer"].tolist() == decided["answer"].tolist()
