"""What benchmarks/fuzz.py has broken. Each file gives a verdict or a message."""

import json
from pathlib import Path

import pytest

from trueplumb.stats.calibration.folding import Noise, folded_in

SAMPLES = Path(__file__).parent / "logs" / "samples"


@pytest.mark.parametrize(
    ("part", "key", "value"),
    [
        ("eval", "task", ["a"]),
        ("eval", "model", {}),
        ("results", "scores", 1),
        ("results", "scores", [1]),
    ],
)
def test_an_odd_header_leaves_an_inspect_log_as_it_was(run, write, part, key, value):
    log = json.loads((SAMPLES / "inspect.json").read_text("utf-8"))
    log[part][key] = value
    files = write("log.json", json.dumps(log)), SAMPLES / "inspect.json"
    odd, clean = (run("calibration", file, "--json", "--no-save")["accuracy"] for file in files)
    assert (odd["value"], odd["n"]) == (clean["value"], clean["n"])


def test_a_harness_log_whose_first_record_names_no_filter(run, write):
    (sample,) = SAMPLES.glob("harness/samples_choice_*")
    first, *others = map(json.loads, sample.read_text("utf-8").splitlines())
    lines = [first | {"filter": None}, *others]
    result = run("calibration", write("s.jsonl", "\n".join(map(json.dumps, lines))), "--no-save")
    assert "filter" in result.words + result.err


def test_labels_that_are_objects_and_numbers(run, write):
    rows = '{"label": -1}\n' + '{"label": {"label": {"": null}}}\n' * 39
    result = run("calibration", write("rows.jsonl", rows))
    assert (result.code, "rows.jsonl" in result.err) == (1, True)


def test_a_variance_that_rounds_below_zero_tightens_nothing():
    assert folded_in(0.1, 0.1, Noise(errors=0.0, variance=-1e-19, row=0.01), 0.05) == 0
