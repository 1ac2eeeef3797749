"""The frozen policies of format 2 decide as they always did, and a damaged one never decides."""

import json
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.policy.test_policy import places_in
from trueplumb import policy

EVERY_RULE = Path(__file__).parent / "frozen" / "format-2.json"
LABELS = EVERY_RULE.with_name("format-2-labels.json")


@pytest.mark.parametrize(
    ("stated", "answer", "act", "chosen"),
    [
        # Squared, these are 0.64, 0.01 and 0.01 of 0.66, so that cat costs 0.76.
        ([0.8, 0.1, 0.1], "cat", True, ("cat", "owl")),
        ([0.5, 0.5, 0.0], "vet", True, ("cat", "dog")),
        # The vet costs (0.32 * 2.5 + 0.04 * 9) / 0.36 = 3.2, and an escalation 3.
        ([0.4, 0.4, 0.2], "vet", False, ("cat", "dog", "owl")),
    ],
)
def test_costs_and_sets(stated, answer, act, chosen):
    decision = policy.load(EVERY_RULE).apply(stated, type="choice")
    assert (decision.answer, decision.act, decision.set) == (answer, act, chosen)
    assert (decision.model_answer, decision.cheapest) == ("cat", answer if act else None)


@pytest.mark.parametrize(
    ("p", "amount", "flag"),
    [
        (0.9, 10, "yes"),
        (0.89, 10, "review"),
        (0.3, -5, "review"),
        (0.29, "7.5", "no"),
        (0.6, 10.01, "yes"),
        (0.59, 100, "no"),
        (1.0, 101, "review"),
        (0.04, 1e9, "no"),
        (0.0, None, "review"),
        (1.0, float("nan"), "review"),
        (1.0, "many", "review"),
    ],
)
def test_a_band_for_each_range(p, amount, flag):
    shipped = policy.load(EVERY_RULE)
    answer = {"yes": "fraud", "no": "not fraud", "review": None}[flag]
    for stated in (p, [p, 0, 1 - p], {"fine": 1 - p, "FRAUD": p}):
        decision = shipped.apply(stated, slice=amount, type="noul")
        assert (decision.flag, decision.answer, decision.act) == (flag, answer, flag != "review")


def test_a_slice_is_neither_guessed_nor_passed_over():
    shipped = policy.load(EVERY_RULE)
    for stated in (0.5, np.full((2, 3), 1 / 3)):
        with pytest.raises(ValueError, match="a threshold for each 'amount'"):
            shipped.apply(stated, type="noul")
        with pytest.raises(ValueError, match="Leave out slice="):
            shipped.apply(stated, type="choice", slice="eu")


def test_thresholds_and_flags_for_each_class():
    rows = [[0.5, 0.4, 0.1], [0, 1, 0], [0.15, 0.1, 0.75]]
    decisions = [policy.load(EVERY_RULE).apply(row, type="score") for row in rows]
    assert [(d.answer, d.act) for d in decisions] == [("1", True), ("2", False), ("3", False)]
    assert decisions[0].flags == {"1": "review", "2": "review", "3": "review"}
    assert decisions[2].flags == {"1": "no", "2": "no", "3": "yes"}


def test_a_rule_for_each_label():
    shipped = policy.load(LABELS)
    decision = shipped.apply({"spam": 0.5, "toxic": 0.25})
    assert (decision.set, decision.act) == (("toxic",), False)
    assert decision == shipped.apply([0.25, 0.5])
    assert decision.labels["spam"] == shipped.apply(0.5, label="spam")
    assert decision.labels["spam"].flag == "review"
    assert shipped.apply([0.1, 0.9]).act
    for stated in (0.5, {"spam": 0.5}, {"spam": 0.5, "rude": 0.5}):
        with pytest.raises(ValueError, match="name one label"):
            shipped.apply(stated)


def test_a_copy_of_the_module_applies_every_rule_on_the_standard_library(tmp_path):
    (tmp_path / "alone.py").write_bytes(Path(policy.__file__).read_bytes())
    script = """import sys, alone
every, labels = map(alone.load, sys.argv[1:])
print(every.apply([.5, .5, 0], type="choice").answer, every.apply(.9, slice=3, type="noul").flag)
print(labels.apply([.3, .1]).set)
try: labels.apply([[.3, .1]])
except ValueError as error: print(error)"""
    command = [sys.executable, "-E", "-S", "-c", script, EVERY_RULE, LABELS]
    said = subprocess.check_output(command, cwd=tmp_path, text=True)
    assert said == "vet yes\n('toxic',)\nGive one row at a time, or install trueplumb.\n"


def test_a_new_rule_cannot_pass_for_format_1():
    with pytest.raises(ValueError, match="`costs` of rule 1 is damaged"):
        policy.Policy(json.loads(EVERY_RULE.read_bytes()) | {"format": 1})


@settings(max_examples=300)
@given(
    st.sampled_from(list(places_in(json.loads(EVERY_RULE.read_bytes())))[1:]),
    st.sampled_from([None, True, 0, -1, 1e308, np.nan, "", "noul", [], {}, [[1]], {"a": "b"}]),
)
def test_a_policy_with_any_part_changed_is_refused_or_decides(path, value):
    content = part = json.loads(EVERY_RULE.read_bytes())
    for key in path[:-1]:
        part = part[key]
    part[path[-1]] = value
    for more in ({"type": "choice"}, {"type": "score"}, {"type": "noul", "slice": 50}):
        with suppress(ValueError):
            assert 0 <= policy.Policy(content).apply([0.7, 0.2, 0.1], **more).probability <= 1
        with suppress(ValueError):
            assert len(policy.Policy(content).apply([[0.7, 0.2, 0.1]], **more)) == 1
