import gzip
import json
import subprocess
import sys

import numpy as np
import pytest

from benchmarks.calibration.scenarios import Scenario, high
from trueplumb.calibration import measure
from trueplumb.report.terminal import render_terminal


def rows(n, size=0.0):
    stated, correct = Scenario(high, size=size).sample(np.random.default_rng(4), n)
    return "confidence,correct\n" + "".join(
        f"{p},{y}\n" for p, y in zip(stated, correct, strict=True)
    )


@pytest.mark.parametrize(
    ("n", "size", "verdict", "code"),
    [(3_000, 0, "HOLDS", 0), (3_000, 0.2, "FAILS", 3), (50, 0, "INCONCLUSIVE", 4)],
)
def test_the_verdict_comes_first_and_gates_only_when_asked(run, write, n, size, verdict, code):
    path = write("rows.csv", rows(n, size))
    result = run("calibration", path)
    assert (result.code, result.out.split()[0]) == (0, verdict)
    assert run("calibration", path, "--gate", "--no-save").code == code
    assert run("show", "latest", "--gate").code == code


def test_a_failure_of_one_type_outranks_the_rest(measure_file):
    few = [{"type": "choice", "confidence": 0.9, "correct": True}] * 5
    bad = [{"type": "score", "confidence": 0.9, "correct": False}] * 50
    assert measure_file(few + bad, "--gate").code == 3


def test_a_usual_result_fits_a_small_terminal():
    stated, correct = Scenario(high, size=0.06).sample(np.random.default_rng(4), 300)
    report = measure(confidence=stated.round(2), correct=correct)
    lines = render_terminal(report._sections(report.findings).screen, 80).plain.splitlines()
    assert len(lines) <= 23
    assert max(map(len, lines)) <= 80


def test_json_is_the_contract_and_the_saved_file(run, write, tmp_path):
    result = run("calibration", write("rows.csv", rows(100)), "--json")
    printed = json.loads(result.out)
    assert list(printed) == ["format", "run", "findings"]
    fields = [
        "id",
        "scope",
        "value",
        "n",
        "interval",
        "floor",
        "p_value",
        "verdict",
        "alpha",
        "gates",
        "rows_needed",
        "text",
        "details",
    ]
    assert all(list(finding) == fields for finding in printed["findings"])
    for name in ("accuracy", "ece", "mce", "smooth_ece", "brier", "nll", "auroc"):
        assert result[name]["floor"]["mean"] <= result[name]["floor"]["p95"]
    assert (tmp_path / "results" / printed["run"] / "findings.json").read_text() == result.out
    assert run("show", printed["run"], "--json").out == result.out


def test_no_save_writes_nothing(measure_file, tmp_path):
    assert json.loads(measure_file(rows(20)).out)["run"] is None
    assert [path.name for path in tmp_path.iterdir()] == ["rows.csv"]


def test_runs_lists_finished_unfinished_and_damaged_runs(run, write, tmp_path):
    assert "no runs" in run("runs").err
    first = run("calibration", write("rows.csv", rows(50)), "--results", "kept")
    for _ in range(2):
        run("calibration", "rows.csv", "--results", "kept")
    whole, unfinished, damaged = (
        tmp_path / "kept" / r["run"]
        for r in json.loads(run("runs", "--results", "kept", "--json").out)["runs"]
    )
    (unfinished / "findings.json").unlink()
    (damaged / "plan.json").write_text("{")
    listing = run("runs", "--results", "kept").out.splitlines()[1:]
    assert [
        word in line
        for word, line in zip(("INCONCLUSIVE", "unfinished", "unreadable"), listing, strict=True)
    ] == [True] * 3
    assert run("show", whole).out == first.out
    assert "has not finished" in run("show", unfinished).err
    assert "damaged" in run("show", damaged).err
    assert "no such run" in run("show", "nope").err


@pytest.mark.parametrize(
    ("args", "code", "cause"),
    [
        (["calibration", "absent.csv"], 1, "no such file"),
        (["calibration", "."], 1, "Name a file in it"),
        (["calibration", "rows.csv", "--gold", "nope"], 1, "neither a column nor a file"),
        (["calibration", "rows.csv", "--probability", "nope"], 1, 'no column "nope"'),
        (["calibration", "rows.csv", "--tolerance", "5"], 2, "such as 0.05"),
        (["calibration", "rows.csv", "--model", "gpt"], 2, "trueplumb models"),
        (["calibration"], 2, "FILE"),
        (["floor", "--rows", "0"], 2, "--rows"),
        (["floor", "--rows", "9", "--accuracy", "80"], 2, "such as 0.8"),
    ],
)
def test_errors_have_their_exit_code(run, write, args, code, cause):
    write("rows.csv", rows(5))
    result = run(*args)
    assert (result.code, result.out) == (code, "")
    assert cause in result.err


def test_a_results_folder_that_is_a_file_loses_no_verdict(run, write):
    write("rows.csv", rows(5))
    result = run("calibration", "rows.csv", "--results", "rows.csv")
    assert (result.code, result.out.split()[0]) == (1, "INCONCLUSIVE")
    assert "--results DIR" in result.err


def test_floor_matches_redrawing_rows_of_its_stated_spread(run):
    rng, drawn = np.random.default_rng(0), []
    for _ in range(2_000):
        p = rng.beta(0.85 * 6, 0.15 * 6, 300)
        drawn.append(
            np.abs(np.bincount((p * 10).astype(int), (rng.random(300) < p) - p)).sum() / 300
        )
    result = run("floor", "--rows", 300, "--accuracy", 0.85, "--ece", 0.12, "--json")
    assert result["ece"]["floor"] == pytest.approx(
        {"mean": np.mean(drawn), "p95": np.quantile(drawn, 0.95)}, rel=0.04
    )
    assert result["departure"]["verdict"] == "FAILS"
    assert run("floor", "--rows", 105, "--ece", 0.074).out.startswith("INCONCLUSIVE")


def command(*args, **more):
    return subprocess.run([sys.executable, *args], capture_output=True, check=True, **more).stdout


def test_standard_input():
    packed = gzip.compress(b'{"p": 0.9, "y": 1}\n{"p": 0.7, "y": 1}\n')
    printed = command("-m", "trueplumb", "calibration", "-", "--json", "--no-save", input=packed)
    brier = next(f for f in json.loads(printed)["findings"] if f["id"] == "brier")
    assert brier["value"] == pytest.approx(0.05)


def test_the_command_line_loads_nothing_heavy_until_it_runs():
    code = "import sys, trueplumb.cli as c; c.command_line(['-h'], standalone_mode=False); print(*sys.modules)"
    loaded = set(command("-c", code).decode().split())
    assert "trueplumb.judge.commands" in loaded
    assert not {"numpy", "polars", "scipy"} & loaded


def test_the_version_is_a_flag_too(run):
    assert run("--version") == run("version")
    assert run("--version").out.startswith("trueplumb 0.")
