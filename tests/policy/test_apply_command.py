"""`trueplumb apply`, on each layout that a policy can be made from."""

import csv
import io
import json

import numpy as np
import polars as pl
import pytest

from tests.policy.test_format_2 import EVERY_RULE, LABELS
from tests.policy.test_many_rows import PETS, on_a_grid
from tests.policy.test_policy import FROZEN

N = 600
P = on_a_grid(N) * 0.97 + 0.01 + np.random.default_rng(0).normal(0, 1e-3, (N, 1)) * [1, -1, 0]
GOLD = np.array(PETS)[(np.random.default_rng(1).random((N, 1)) > P.cumsum(1)[:, :-1]).sum(1)]
SAID = np.array(PETS)[P.argmax(axis=1)]
TOP = [{PETS[at]: row[at] for at in np.argsort(-row)[:2]} for row in P]
MAPS = [dict(zip(PETS, row, strict=True)) for row in P.tolist()]
LAYOUTS = {
    "columns": ({f"p_{pet}": P[:, at] for at, pet in enumerate(PETS)}, []),
    "unnamed columns": (
        dict(zip("xyz", P.T, strict=True)),
        ["--probability", "x,y,z", "--classes", "cat,dog,owl"],
    ),
    "percent": ({pet: 100 * P[:, at] for at, pet in enumerate(PETS)}, []),
    "logits": ({f"logit_{pet}": np.log(P[:, at]) + 3 for at, pet in enumerate(PETS)}, []),
    "lists": ({"probs": P.tolist()}, ["--classes", "cat,dog,owl"]),
    "options": ({"probs": P.tolist(), "options": [PETS] * N}, []),
    "maps": ({"probs": MAPS}, []),
    "top two": ({"probs": TOP}, []),
    "answers": ({"verdict": SAID, "confidence": P.max(axis=1)}, []),
    "mistakes": ({"predicted": SAID, "p_wrong": 1 - P.max(axis=1)}, []),
    "own answers": ({"probs": MAPS, "predicted": np.where(np.arange(N) % 9, SAID, "dog")}, []),
    "one class": ({"risk": P[:, 2]}, ["--positive", "owl"]),
    "one of maps": ({"probs": MAPS}, ["--positive", "owl"]),
}


def records(columns):
    plain = [np.asarray(c).tolist() if isinstance(c, np.ndarray) else c for c in columns.values()]
    return [dict(zip(columns, row, strict=True)) for row in zip(*plain, strict=True)]


def read(text):
    return list(csv.DictReader(io.StringIO(text)))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_it_acts_on_the_rows_that_the_report_counted(run, write, measure_file, layout):
    columns, flags = LAYOUTS[layout]
    labelled = records(columns | {"label": GOLD})
    flags = [*flags, "--max-error", "0.2", "--save-policy", "policy.json", "--no-recalibrate"]
    counted = measure_file(labelled, *flags)["threshold"]["details"]
    done = run("apply", "policy.json", write("new.jsonl", records(columns)))
    assert done.code == 0, done.err
    rows = read(done.out)
    acted = [
        (row["policy_answer"], gold)
        for row, gold in zip(rows, GOLD, strict=True)
        if row["policy_act"] == "true"
    ]
    is_wrong = (lambda a, g: (a == "owl") != (g == "owl")) if "owl" in flags else str.__ne__
    assert (len(acted), sum(is_wrong(*pair) for pair in acted)) == (
        counted["automated"],
        counted["errors"],
    )
    assert f"acts on {len(acted)} of 600 rows" in done.err
    # Neither the true labels nor the other rows have any say.
    for some in (labelled[:40], records(columns)[:1]):
        again = read(run("apply", "policy.json", write("some.jsonl", some)).out)
        for key in ("policy_answer", "policy_act", "policy_probability"):
            assert [row[key] for row in again] == [row[key] for row in rows[: len(some)]]


def test_every_row_and_column_is_kept_and_no_cell_is_a_formula(run, write):
    text = "id,=note,p_dog,p_cat,p_owl\n007,=1+1,0.10,0.90,0\n8,a;@b,,1,0\n9,too,0.1,0.9,0,long\n10,-3,0.5,0.3,0.2\n"
    done = run("apply", FROZEN, write("new.csv", text))
    rows = read(done.out)
    assert list(rows[0])[:6] == ["id", "'=note", "p_dog", "p_cat", "p_owl", "policy_answer"]
    assert [list(row.values())[:3] for row in rows] == [
        ["007", "'=1+1", "0.10"],
        ["8", "a;'@b", ""],
        ["", "", ""],
        ["10", "-3", "0.5"],
    ]
    assert [row["policy_act"] for row in rows] == ["true", "false", "false", "false"]
    assert [bool(row["policy_problem"]) for row in rows] == [False, True, True, False]
    assert "2 rows. First, line 3" in done.err
    strict = run("apply", FROZEN, "new.csv", "--strict")
    assert (strict.code, strict.out) == (1, "")


def test_rows_in_a_slice_that_it_never_met_are_counted(run, write):
    text = 'price,p_fraud\n50,0.7\n"1,500.5",0.01\n,0.01\n'
    done = run("apply", EVERY_RULE, write("new.csv", text), "--type", "noul", "--slice", "price")
    assert [row["policy_flag"] for row in read(done.out)] == ["yes", "review", "review"]
    assert 'no threshold for their "price": 2 rows. The first has "1,500.5"' in done.err


def test_nothing_is_overwritten_unasked(run, write, tmp_path):
    file, old = write("new.csv", "cat,dog,owl\n0.9,0.1,0\n"), write("old.csv", "mine")
    before = file.read_bytes()
    assert "--force" in run("apply", FROZEN, file, "--out", old).err
    assert "read by this command" in run("apply", FROZEN, file, "--out", "new.csv", "--force").err
    assert "must end in" in run("apply", FROZEN, file, "--out", "new.xlsx").err
    assert (old.read_text(), file.read_bytes()) == ("mine", before)
    assert run("apply", FROZEN, file, "--out", old, "--force").code == 0
    assert "holds decisions already" in run("apply", FROZEN, old).err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["new.csv", "old.csv"]


def test_json_lines_and_parquet_keep_their_types(run, write):
    file = write(
        "new.jsonl",
        [{"n": 1.5, "scores": {"toxic": 0.3, "spam": 0.9}}, {"n": None, "scores": None}],
    )
    for name, reader in (("out.jsonl", pl.read_ndjson), ("out.parquet", pl.read_parquet)):
        assert run("apply", LABELS, file, "--out", name).code == 0
        found = reader(name).select("n", "policy_act", "policy_set", "policy_flag_spam").rows()
        assert found == [(1.5, True, ["toxic", "spam"], "yes"), (None, False, [], "review")]


def test_each_row_gets_the_rule_of_its_own_type(run, write):
    rows = [
        {"type": "score", "probs": {"1": 0.6, "2": 0.2, "3": 0.2}},
        {"type": "choice", "probs": {"cat": 0.5, "dog": 0.5, "owl": 0.0}},
        {"type": "noul", "probs": {"fraud": 0.7, "dispute": 0.1, "fine": 0.2}, "amount": 50},
        {"type": "choice", "probs": {"cat": 0.5, "dog": 0.2, "cow": 0.3}},
    ]
    found = read(run("apply", EVERY_RULE, write("new.jsonl", rows)).out)
    assert [row["policy_answer"] for row in found] == ["1", "vet", "fraud", ""]
    assert json.loads(found[1]["policy_set"]) == ["cat", "dog"]
    assert "has not met ['cow']" in found[3]["policy_problem"]
    found = read(run("apply", FROZEN, "new.jsonl").out)
    assert "no rule for its type" in found[0]["policy_problem"]


@pytest.mark.parametrize(
    ("policy", "text", "says"),
    [
        (FROZEN, "cat,dog,owl\n3,-1,0\n", "--scale logit"),
        (FROZEN, "id,name\n1,Tom\n", "no probabilities"),
        (FROZEN, "p_a,p_b\n0.3,0.7\n", "has not met"),
        (EVERY_RULE, "cat,dog,owl\n1,0,0\n", "--type"),
        ("new.csv", "cat,dog,owl\n1,0,0\n", "not a policy"),
    ],
)
def test_what_cannot_be_applied_is_refused_with_its_cause(run, write, policy, text, says):
    done = run("apply", policy, write("new.csv", text))
    assert (done.code, done.out) == (1, "")
    assert says in done.err
