import json

import numpy as np
import pytest

from benchmarks.calibration.real_files import real_files
from trueplumb.calibration import measure, policy_of


@pytest.mark.parametrize("case", range(8))
def test_real_predictions_give_the_figures_computed_apart(data, measure_file, monkeypatch, case):
    # No figure here depends on the map, which the last test fits on these files.
    monkeypatch.setattr("trueplumb.metrics.recalibration._MOST_ROWS", 200)
    folder = data / "predictions"
    cases = json.loads((folder / "expected.json").read_text())
    assert len(cases) == 8
    expected = cases[case]
    flags = ["--gold", folder / expected["gold"]] if "gold" in expected else []
    result = measure_file(folder / expected["file"], *flags)
    found = {f["id"]: f for f in result.findings if f["scope"] == {"type": expected["type"]}}
    assert found["ece"]["n"] == expected["n"]
    for name in {"accuracy", "ece", "brier", "brier_multiclass"} & expected.keys():
        assert found[name]["value"] == pytest.approx(expected[name], abs=1e-6), name
    assert result["rows"]["details"]["set_aside"] == 0


@pytest.mark.usefixtures("minilm")
def test_banking77_runs_to_a_verdict_and_a_report(data, run, tmp_path):
    result = run("calibration", data / "labelled" / "banking77-test.csv", "--json")
    assert result["calibration"]["n"] == 3_080
    assert result["accuracy"]["value"] == pytest.approx(0.625, abs=0.02)
    assert result["departure"]["details"]["direction"] == "overconfident"
    (report,) = tmp_path.glob("results/*/report.html")
    assert result["calibration"]["verdict"] in report.read_text(encoding="utf-8")


@pytest.mark.usefixtures("minilm")
def test_examples_teach_the_model(data, measure_file, write):
    import csv

    with (data / "labelled" / "banking77-train.csv").open(newline="", encoding="utf-8") as file:
        examples = write("examples.jsonl", list(csv.DictReader(file))[::12])
    result = measure_file(
        data / "labelled" / "banking77-test.csv", "--examples", examples, "--limit", 400
    )
    assert result["accuracy"]["n"] == 400
    assert result["accuracy"]["value"] > 0.75


@pytest.mark.usefixtures("minilm")
def test_jevbench_rows_are_kept_apart_by_type(data, run):
    result = run("calibration", data / "labelled" / "jevbench-sample.jsonl", "--no-save")
    assert [
        line.split()[1] for line in result.out.splitlines() if line.startswith("INCONCLUSIVE")
    ] == ["Choice:", "Yes/no:", "Ordered"]
    assert "not comparable with JevBench's own" in result.words
    assert "only part of 1 long text" in result.words


@pytest.mark.usefixtures("data")
@pytest.mark.parametrize("at", range(4))
def test_a_policy_made_on_half_of_a_real_file_keeps_its_promise_on_the_other(at):
    file = list(real_files())[at]
    fit, test = np.array_split(np.random.default_rng(0).permutation(file.gold.size)[:12_000], 2)
    limit = 0.2 if file.name == "hpc_cv" else 0.06
    costs = {"escalation_cost": 1, "error_cost": 5}
    report = measure(**file.arguments(fit), max_error=limit, recalibrate=True, **costs)
    assert report["recalibration"].value < report["ece"].value
    assert report["cascade"].interval[0] > 0
    acts = np.array([d.act for d in file.decisions(policy_of(report), test)])
    assert acts.mean() > 0.3
    assert 1 - file.correct[test][acts].mean() <= limit
