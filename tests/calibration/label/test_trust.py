"""The verdict on a judge's run, after every label."""

import json

import numpy as np
import polars as pl
import pytest

from tests.calibration.label.conftest import as_csv, rows_of
from trueplumb.calibration.label.run.book import Book
from trueplumb.calibration.label.run.trust import DRAW, trust_findings
from trueplumb.evidence.ledger import Ledger

CHECK = """
name: No rudeness
questions:
  rude: {ask: "Is the reply rude?"}
fail_if: rude
"""
JUDGE = "def ask(text):\n    return 0.99 if 'fool' in str(text) else 0.01\n"


def ruled(cases):
    """Each case is a label, and what the judge could have meant."""
    rows = [("c", None, label, "F" in said, said == "F", 1.0) for label, said in cases]
    findings = trust_findings(pl.DataFrame(rows, DRAW, orient="row"), Book(Ledger()), 0.7, 0.05)
    return {finding.id: finding for finding in findings}


def test_open_verdicts_unsure_labels_and_idle_checks_buy_no_pass():
    right = [("fail", "F"), ("pass", "P")]
    assert ruled(right * 30)["trust"].verdict == "HOLDS"
    for other in (("fail", "FP"), ("unsure", "P"), ("n/a", "F")):
        assert ruled([*right, other] * 30)["trust"].verdict != "HOLDS"
    assert ruled([*right, ("pass", "FP")])["specificity"].value == 0.5
    idle = ruled([*right, ("pass", "F"), *[("n/a", "P")] * 9] * 30)["specificity"]
    assert (idle.value, idle.n) == (0.5, 60)
    assert ruled([("n/a", "P")])["trust"].verdict == "INCONCLUSIVE"
    # A label counts only once those before it are in.
    assert ruled([(None, "P"), *right * 30])["trust"].n == 0


def test_a_judge_at_the_limit_is_seldom_ruled_on_at_any_look():
    rng, verdicts = np.random.default_rng(0), []
    for _ in range(60):
        pairs = zip(rng.random(200) < 0.5, rng.random(200) < 0.7, strict=True)
        cases = [
            ("fail", "F" if caught else "P") if bad else ("pass", "P") for bad, caught in pairs
        ]
        verdicts.append(ruled(cases)["trust"].verdict)
    assert max(verdicts.count("HOLDS"), verdicts.count("FAILS")) <= 4


@pytest.fixture
def judge(run, write):
    """Judge 240 conversations, of which each `every`th is rude, and return the run's name."""

    def judge(every, *flags):
        def messages(at):
            reply = f"Reply {at}" + ", you fool" * (at % every == 0)
            return [
                {"role": "user", "content": f"Hi {at}"},
                {"role": "assistant", "content": reply},
            ]

        chats = [{"id": at, "team": at // 3, "messages": messages(at)} for at in range(240)]
        model = f"--model=python:{write('judge.py', JUDGE)}:ask"
        files = write("chats.jsonl", chats), "--checks", write("rude.yaml", CHECK)
        result = run("judge", "run", *files, model, "--json", *flags)
        assert result.code == 0, result.err
        return json.loads(result.out)["run"]

    return judge


def labelled(run, tmp_path, name, is_bad, rows=100):
    run("label", name, "--rows", rows)
    sheet = max(tmp_path.glob("results/*/sheets/*"), key=lambda path: path.stat().st_mtime_ns)
    given = [r | {"label": "fail" if is_bad(int(r["id"])) else "pass"} for r in rows_of(sheet)]
    sheet.write_text(as_csv(given), "utf-8")
    return run("label", name, "--json"), given, sheet.parents[1] / "labels.csv"


def test_a_judge_that_misses_most_failures_fails_before_the_sheet_is_done(run, tmp_path, judge):
    result, given, _ = labelled(run, tmp_path, name := judge(8), lambda at: at % 2 == 0, rows=60)
    bad = [int(row["id"]) for row in given if row["label"] == "fail"]
    assert result["sensitivity"]["value"] == pytest.approx(np.mean([at % 8 == 0 for at in bad]))
    assert run("label", name, "--gate").code == 3
    assert "at least 90% on rude" in run("label", name, "--trust", 0.9).words
    assert run("verify").code == 0


def test_the_labelling_of_a_validation_goes_on_with_the_same_test(run, tmp_path, judge):
    first, _, labels = labelled(run, tmp_path, name := judge(12), lambda at: at % 12 == 0)
    assert first["trust"]["verdict"] == "INCONCLUSIVE"
    name = json.loads(run("judge", "validate", name, "--labels", labels, "--json").out)["run"]
    second, given, _ = labelled(run, tmp_path, name, lambda at: at % 12 == 0, rows=140)
    assert (second["trust"]["verdict"], second["trust"]["n"]) == ("HOLDS", 100 + len(given))


def test_a_models_labels_are_named_in_the_ruling_and_not_in_each_figure(run, judge):
    said = run("label", judge(2), "--model=random", "--limit=10").words
    assert (said.count("Against the labels of random"), "rude: Sensitivity" in said) == (1, True)


def test_a_group_counts_once(run, tmp_path, judge):
    result, given, _ = labelled(run, tmp_path, judge(2, "--group=team"), lambda at: at % 2 == 0)
    assert result["trust"]["n"] == len({int(row["id"]) // 3 for row in given}) < len(given)
