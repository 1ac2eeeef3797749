import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.calibration.scenarios import Scenario, high, mid, softmax_rows, tempered
from trueplumb import TrueplumbError, policy
from trueplumb.calibration import measure, policy_of
from trueplumb.stats.recalibration.cross_fit import _fit_all
from trueplumb.stats.recalibration.steps import Rows, applied, normalised

FROZEN = Path(__file__).parent / "frozen" / "format-1.json"
EVERY_METHOD = FROZEN.with_name("format-1-every-method.json")
OVERCONFIDENT = Scenario(high, tempered, 1.5)


def with_rule(**changes):
    content = json.loads(FROZEN.read_text())
    content["rules"][0] |= changes
    return content


def test_the_frozen_policy_decides_as_it_always_did():
    shipped = policy.load(FROZEN)
    sure, unsure = (
        shipped.apply({"cat": 0.81, "dog": 0.1, "owl": 0.09}),
        shipped.apply([0.3, 0.5, 0.2]),
    )
    assert (sure.answer, sure.act, unsure.answer, unsure.act) == ("cat", True, "dog", False)
    assert sure.probability == pytest.approx(0.9 / (0.9 + 0.1**0.5 + 0.3))


def test_a_frozen_policy_of_every_method_decides_as_it_always_did():
    shipped = policy.load(EVERY_METHOD)
    assert json.loads(shipped.to_json()) == json.loads(EVERY_METHOD.read_bytes())
    # The steps turn the odds of a from 4 into 2, 4, 1/4, 1/2, 1/8 and, swapped back, 8.
    assert shipped.apply([0.8, 0.2], type="choice").probability == pytest.approx(8 / 9)
    # The odds of yes go from 4 to 16, to 4 and to 2.
    decision = shipped.apply(0.8, type="noul")
    assert (decision.answer, decision.act) == ("fraud", False)
    assert decision.probability == pytest.approx(2 / 3)


def places_in(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from places_in(value[key], (*path, key))


@settings(max_examples=100)
@given(
    st.sampled_from(list(places_in(json.loads(EVERY_METHOD.read_bytes())))[1:]),
    st.sampled_from([None, True, 0, -1, 1e-320, 1e308, 10**400, np.nan, "", "noul", [], {}, [[1]]]),
)
def test_a_policy_with_any_part_changed_is_refused_or_decides(path, value):
    content = part = json.loads(EVERY_METHOD.read_bytes())
    for key in path[:-1]:
        part = part[key]
    part[path[-1]] = value
    for type_ in ("choice", "noul"):
        with suppress(ValueError):
            assert 0 <= policy.Policy(content).apply([0.8, 0.2], type=type_).probability <= 1


def test_the_module_runs_alone_on_the_standard_library(tmp_path):
    (tmp_path / "alone.py").write_bytes(Path(policy.__file__).read_bytes())
    check = (
        "import sys; print(p.load(sys.argv[1]).apply([.9, .05, .05]).act, 'numpy' in sys.modules)"
    )
    for flags, name in ((["-S"], "alone"), ([], "trueplumb.policy")):
        command = [sys.executable, *flags, "-c", f"import {name} as p; {check}", FROZEN]
        assert subprocess.check_output(command, cwd=tmp_path, text=True) == "True False\n"


def test_every_method_gives_in_production_what_it_gave_when_judged():
    p, gold = softmax_rows(np.random.default_rng(0), 600, 2)
    p[0] = [1, 0, 0, 0, 0]
    top, classes = p.argmax(axis=1), tuple("abcde")
    rows = Rows(normalised(np.log(p.T.clip(1e-6))), gold, top, top, classes, shared=True)
    fitted = _fit_all(rows, 600)
    assert len({step["method"] for steps in fitted for step in steps}) == 8
    for steps in fitted:
        shipped = policy.Policy(with_rule(map=steps, classes=list(classes), least=1e-6, grid=None))
        backwards = [dict(zip(classes[::-1], row[::-1], strict=True)) for row in p[:50]]
        found = [[shipped.apply(row).probabilities[c] for c in classes] for row in backwards]
        np.testing.assert_allclose(found, np.exp(applied(steps, rows).log.T[:50]), atol=1e-9)


@pytest.mark.parametrize("yes_no", [False, True])
@pytest.mark.parametrize("decimals", [2, None])
def test_production_acts_on_the_very_rows_that_were_certified(yes_no, decimals):
    draw = (lambda rng, n: rng.beta(0.5, 0.5, n)) if yes_no else high
    p, y = Scenario(draw, tempered, 1.5, decimals).sample(np.random.default_rng(0), 3_000)
    p = p.astype(np.float32)
    given = {"probabilities": p, "labels": y} if yes_no else {"confidence": p, "correct": y}
    report = measure(**given, max_error=0.15, recalibrate=True)
    shipped = policy.Policy(json.loads(policy_of(report).to_json()))
    decisions = list(map(shipped.apply, p))
    assert sum(d.act for d in decisions) == report["threshold"].details["automated"] > 0
    checked = measure(**given, policy=shipped)
    assert checked["brier"].value == pytest.approx(
        np.mean(([d.probability for d in decisions] - y * 1.0) ** 2)
    )
    assert "very rows that made the policy" in repr(checked)
    assert checked["ece"].interval[1] < 0.05
    assert checked["calibration"].verdict == "INCONCLUSIVE"


@pytest.mark.parametrize(
    ("temperature", "n", "verdict"),
    [(1.2, 20_000, "HOLDS"), (1.5, 60, "INCONCLUSIVE"), (2.5, 3_000, "FAILS")],
)
def test_later_rows_say_whether_the_promise_still_holds(temperature, n, verdict):
    rng = np.random.default_rng(0)
    p, y = OVERCONFIDENT.sample(rng, 4_000)
    shipped = policy_of(measure(confidence=p, correct=y, max_error=0.15, recalibrate=True))
    p, y = Scenario(high, tempered, temperature).sample(rng, n)
    found = measure(confidence=p, correct=y, policy=shipped)["threshold"]
    assert (found.verdict, found.gates) == (verdict, True)
    assert found.details["observed_error"] == pytest.approx(1 - y[p >= found.value].mean())
    assert (found.rows_needed is not None) == (verdict == "INCONCLUSIVE")


def test_a_check_follows_the_classes_into_another_order():
    rng = np.random.default_rng(0)
    p, gold = softmax_rows(rng, 3_000)
    names, gold = np.array(list("abcde")), np.where(rng.random(3_000) < 0.3, 0, gold)
    shipped = policy_of(measure(p, names[gold], classes=names, recalibrate=True))
    same = measure(p, names[gold], classes=names, policy=shipped)
    turned = measure(p[:, ::-1], names[gold], classes=names[::-1], policy=shipped)
    assert turned["nll"].value == pytest.approx(same["nll"].value)
    assert same["nll"].value < measure(p, gold)["nll"].value - 0.1
    with pytest.raises(TrueplumbError, match="is for the classes a, b"):
        measure(p, gold, policy=shipped)
    with pytest.raises(TrueplumbError, match="is for choice questions"):
        measure(*Scenario(mid).sample(rng, 50), policy=shipped)


def test_with_no_threshold_a_policy_never_acts():
    shipped = policy_of(measure(confidence=[1.0] * 10, correct=[1] * 10, max_error=0.01))
    assert shipped.apply(1.0).act is False


@pytest.mark.parametrize(
    ("given", "says"),
    [
        (0.9, "every option's probability"),
        ([0.5, 0.5], "2 probabilities"),
        ([3.0, -1.0, 0.2], "logits=True"),
        ([float("nan"), 0.5, 0.5], "not a number from 0 to 1"),
        ([0.9, 0.9, 0.9], "add up to 2.7"),
        ({"spam": 0.99, "ham": 0.01}, "has not met"),
        ([0.9, None, 0.1], "as numbers"),
    ],
)
def test_a_prediction_of_another_kind_is_refused(given, says):
    with pytest.raises(ValueError, match=says):
        policy.load(FROZEN).apply(given)


@pytest.mark.parametrize(
    ("content", "says"),
    [
        ("p,y\n", "not a policy"),
        ('{"format": 3}', "Upgrade"),
        ('{"format": true}', "not a policy"),
        ('{"format": 1,\n"rules": [', "line 2: it is not valid JSON"),
        (json.dumps(with_rule(max_error=0)), "`max_error` of rule 1"),
        (json.dumps(with_rule(classes="abc")), "`classes` of rule 1"),
        ('{"format": 1, "rules": []}', "damaged"),
        (json.dumps(with_rule(threshold="high")), "damaged"),
        (json.dumps(with_rule(map=[{"method": "temperature", "temperature": 0}])), "damaged"),
        (
            json.dumps(with_rule(map=[{"method": "vector", "slopes": [1], "offsets": [0]}])),
            "damaged",
        ),
    ],
)
def test_a_file_that_is_no_sound_policy_is_named(write, content, says):
    with pytest.raises(ValueError, match=rf"bad\.json[:,] .*{says}"):
        policy.load(write("bad.json", content))


def test_a_threshold_after_the_recalibration_automates_more_where_the_recalibration_ranks_better():
    def rows(seed, n):
        p, gold = softmax_rows(rng := np.random.default_rng(seed), n)
        return p, np.where((p.argmax(axis=1) == 0) & (rng.random(n) < 0.7), 1, gold)

    plain = measure(*rows(0, 6_000), max_error=0.25, recalibrate=True)
    assert "cut_after_map=True" in repr(plain)
    report = measure(*rows(0, 6_000), max_error=0.25, cut_after_map=True)
    assert report["threshold"].n + report["recalibration"].n == 6_000
    shipped, (p, gold) = policy_of(report), rows(1, 10_000)
    acts = np.array([shipped.apply(row).act for row in p])
    assert acts.mean() > plain["threshold"].details["coverage"] + 0.1
    assert np.mean(p.argmax(axis=1)[acts] != gold[acts]) <= 0.25
    assert measure(p, gold, policy=shipped)["threshold"].details["automated"] == acts.sum()
