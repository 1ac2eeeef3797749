"""Arrays and frames get, row for row, what one row at a time gets."""

import json
from dataclasses import asdict

import numpy as np
import pandas as pd
import polars as pl
import pytest

from benchmarks.calibration.scenarios import softmax_rows
from tests.policy.test_format_2 import EVERY_RULE, LABELS
from tests.policy.test_policy import EVERY_METHOD, FROZEN, with_rule
from trueplumb import calibration, policy
from trueplumb.calibration import measure, policy_of
from trueplumb.stats.recalibration.cross_fit import _fit_all
from trueplumb.stats.recalibration.steps import Rows, normalised

PETS = ["cat", "dog", "owl"]


def assert_same(many, ones):
    """Every decision is equal, and the probabilities to the last digits that exp() can give."""

    def parts(value, numbers):
        if isinstance(value, float):
            return numbers.append(value)
        return (
            {k: parts(value[k], numbers) for k in sorted(value)}
            if isinstance(value, dict)
            else value
        )

    ours, theirs = [], []
    assert [parts(asdict(d), ours) for d in many] == [parts(asdict(d), theirs) for d in ones]
    np.testing.assert_allclose(ours, theirs, rtol=1e-11)


def on_a_grid(n, k=3, seed=0):
    """Rows in twentieths, which are full of ties."""
    rng = np.random.default_rng(seed)
    return np.array([rng.multinomial(20, p) for p in rng.dirichlet(np.full(k, 0.5), n)]) / 20


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.float16])
@pytest.mark.parametrize("type_", ["choice", "noul", "score"])
def test_every_rule_decides_alike(type_, dtype):
    shipped, p = policy.load(EVERY_RULE), on_a_grid(300).astype(dtype)
    amounts = np.resize([3, 10, 50, 100, 1e4, np.nan], 300)
    more = [{"slice": amount} if type_ == "noul" else {} for amount in amounts]
    many = shipped.apply(p, type=type_, **({"slice": amounts} if type_ == "noul" else {}))
    assert_same(many, [shipped.apply(r, type=type_, **m) for r, m in zip(p, more, strict=True)])
    assert 0 < many.act.sum() < 300


@pytest.mark.parametrize("whole", [True, False])
def test_every_recalibration_decides_alike_where_its_values_tie(whole):
    p, gold = softmax_rows(np.random.default_rng(0), 600, 2)
    top, classes, rows = p.argmax(axis=1), tuple("abcde"), on_a_grid(150, 5)
    fitted = _fit_all(Rows(normalised(np.log(p.T)), gold, top, top, classes, shared=True), 600)
    for steps in fitted:
        if not whole and any(step.keys() & {"offsets", "curves"} for step in steps):
            continue
        rule = {"map": steps, "classes": [*classes], "after_map": True, "needs_distribution": whole}
        middle = np.sort(policy.Policy(with_rule(**rule)).apply(rows).probability)[75]
        shipped = policy.Policy(with_rule(**rule, threshold=policy.shortened(float(middle))))
        assert_same(shipped.apply(rows), map(shipped.apply, rows))


def test_answers_logits_and_lone_numbers_decide_alike():
    rng, shipped = np.random.default_rng(0), policy.load(FROZEN)
    logits, said = rng.normal(0, 5, (100, 3)), rng.choice(["CAT", "dog", "owl"], 100)
    ones = [shipped.apply(*row, logits=True) for row in zip(logits, said, strict=True)]
    assert_same(shipped.apply(logits, said, logits=True), ones)
    shipped, p = policy.load(EVERY_METHOD), np.linspace(0, 1, 21)
    assert_same(shipped.apply_many(p, type="noul"), [shipped.apply(x, type="noul") for x in p])
    step = {"method": "temperature_per_label", "temperature": 2.0, "labels": {"cat": 0.5}}
    shipped = policy.Policy(with_rule(classes=[], map=[step], needs_distribution=False))
    assert_same(shipped.apply(p, said[:21]), map(shipped.apply, p, said))
    with pytest.raises(ValueError, match="needs the model's answer"):
        shipped.apply_many(p)


def test_a_flat_array_is_a_column_where_it_cannot_be_one_row():
    lone = with_rule(classes=[], map=[], needs_distribution=False)
    yes_no = with_rule(type="noul", classes=["not owl", "owl"], map=[], needs_distribution=False)
    for shipped in map(policy.Policy, (lone, yes_no)):
        assert shipped.apply(np.array([0.9, 0.5, 0.85])).act.tolist() == [True, False, True]
        assert shipped.apply(np.array([0.1, 0.9])).act is True
    assert shipped.apply(pd.Series({"cat": 0.1, "dog": 0.0, "owl": 0.9})).answer == "owl"


def test_labels_decide_alike_in_every_form():
    shipped, p = policy.load(LABELS), np.random.default_rng(0).random((50, 2)).round(1)
    many, maps = shipped.apply(p), [{"spam": spam, "toxic": toxic} for toxic, spam in p]
    assert_same(many, map(shipped.apply, p))
    assert_same(many, shipped.apply(maps))
    frame = shipped.apply(pl.DataFrame({"spam": [1] * 50, "p_spam": p[:, 1], "p_toxic": p[:, 0]}))
    assert frame["set"].to_list() == list(map(list, many.set))
    assert frame["flag_spam"].to_list() == many.labels["spam"].flag.tolist()


@pytest.mark.parametrize("prefix", ["", "p_", "Prob "])
def test_a_frame_keeps_its_index_and_is_read_by_name(prefix):
    shipped, p = policy.load(FROZEN), on_a_grid(40)
    index = pd.MultiIndex.from_arrays([np.arange(40)[::-1] // 2, np.resize(["a", "a", "b"], 40)])
    frame = pd.DataFrame(p, index, [prefix + pet for pet in PETS]).iloc[:, ::-1]
    frame = frame.assign(label="owl", weight=np.arange(40.0), ratio=0.5)
    decided, expected = shipped.apply(frame), shipped.apply(p)
    assert decided.index.equals(index)
    assert decided["answer"].tolist() == expected.answer.tolist()
    assert decided["act"].tolist() == expected.act.tolist()
    assert decided["recalibrated_owl"].tolist() == expected.probabilities["owl"].tolist()
    theirs = pl.DataFrame({name: frame[name].tolist() for name in frame})
    for given in (theirs, theirs.lazy()):
        assert shipped.apply(given)["answer"].to_list() == expected.answer.tolist()
    assert shipped.apply(frame[:1]).equals(decided[:1])
    assert shipped.apply(frame[:0]).shape == (0, decided.shape[1])


@pytest.mark.filterwarnings("ignore:Not acted on")
def test_a_faulty_row_is_never_acted_on_and_harms_no_other():
    shipped, sure = policy.load(EVERY_RULE), [0.9, 0.1, 0.0]
    rows = [sure, [np.nan, 1, 0], [None, 1, 0], [2, -1, 0], [0.9, 0.9, 0], [np.inf, 0, 0], sure]
    many = shipped.apply(rows, type="choice")
    assert many.act.tolist() == [True, *[False] * 5, True]
    assert [problem is None for problem in many.problem] == many.act.tolist()
    assert (many[1].answer, many[1].set, many[6]) == (None, tuple(PETS), many[0])
    for frame in (
        pd.DataFrame(rows, columns=PETS, dtype="Float64"),
        pd.DataFrame(rows, columns=PETS).astype(str),
    ):
        assert shipped.apply(frame, type="choice")["act"].tolist() == many.act.tolist()
        assert not shipped.apply(frame[1:6], type="choice")["act"].any()
    flagged = shipped.apply_many([np.nan, 0.0], type="noul", slice=5)
    assert flagged.flag.tolist() == ["review", "no"]
    assert "not one of" in shipped.apply([sure], ["cow"], type="choice").problem[0]


def test_logits_that_are_not_called_so_are_warned_of():
    with pytest.warns(UserWarning, match="2 rows. First, position 0: .* logits=True"):
        assert not policy.load(FROZEN).apply([[3, -1, 0], [0, 5, 1]]).act.any()


def test_a_frame_of_another_kind_is_refused():
    shipped = policy.load(FROZEN)
    for columns in ({"p_a": 0.5, "p_b": 0.3, "p_c": 0.2}, {"confidence": 0.9}, {"p_cat": 0.9}):
        with pytest.raises(ValueError, match=r"policy|probabilit"):
            shipped.apply(pd.DataFrame(columns, index=range(9)))
    with pytest.raises(ValueError, match="2 probabilities"):
        shipped.apply(np.full((4, 2), 0.5))


def test_a_frame_gives_its_slices_and_a_series_its_index():
    content = json.loads(EVERY_RULE.read_bytes())
    shipped = policy.Policy({"format": 2, "rules": content["rules"][1:2]})
    frame = pd.DataFrame({"Amount": [5, 50, None, 500], "p_fraud": 0.7}, index=[*"wxyz"])
    flags = {"w": "review", "x": "yes", "y": "review", "z": "review"}
    assert shipped.apply(frame)["flag"].to_dict() == flags
    assert shipped.apply(frame["p_fraud"], slice=frame["Amount"])["flag"].to_dict() == flags
    assert shipped.apply(frame["p_fraud"], slice=frame["Amount"][::-1])["flag"].to_dict() == flags
    assert (
        shipped.apply(frame.rename(columns={"Amount": "x"}), slice="x")["flag"].to_dict() == flags
    )
    with pytest.raises(ValueError, match='no column "amount"'):
        shipped.apply(frame[["p_fraud"]])


@pytest.mark.parametrize("classes", [["fraud", "fine"], ["fine", "fraud", "dispute"]])
def test_an_array_is_taken_in_the_order_that_made_the_policy(classes):
    p = on_a_grid(2_000, len(classes))
    gold = np.array(classes)[
        (np.random.default_rng(1).random((2_000, 1)) > p.cumsum(1)[:, :-1]).sum(1)
    ]
    report = measure(p, gold, classes=classes, positive="fraud", max_error=0.3)
    many = policy_of(report).apply(p)
    assert many.probability.tolist() == p[:, classes.index("fraud")].tolist()
    wrong = (many.answer == "fraud") != (gold == "fraud")
    counted = report["threshold"].details
    assert (many.act.sum(), wrong[many.act].sum()) == (counted["automated"], counted["errors"])
    assert_same(many, map(policy_of(report).apply, p))


def test_the_scale_that_made_the_policy_holds_for_the_smallest_batch():
    rng = np.random.default_rng(0)
    p = rng.random(500)
    rows = pd.DataFrame({"risk": 100 * p, "label": rng.random(500) < p, "ratio": rng.random(500)})
    shipped = policy_of(measure(rows, probability="risk", max_error=0.3))
    assert shipped.apply(pd.DataFrame({"ratio": [0.2], "risk": [0.9]}))["probability"][
        0
    ] == pytest.approx(0.009)


def test_a_missing_class_and_a_stray_cell_are_named(data):
    rows = pd.read_csv(data / "predictions" / "hpc_cv.csv")
    shipped = calibration.policy_of(calibration.measure(rows, positive="L", min_recall=0.8))
    with pytest.raises(ValueError, match='the policy needs the probability of "L"'):
        shipped.apply(rows.drop(columns="L"))
    with pytest.raises(ValueError, match="'obs' is no class"):
        shipped.apply(rows.iloc[0])
