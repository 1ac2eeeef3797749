"""A plan is checked when it is read back."""

import json

import pytest


@pytest.mark.parametrize(
    ("part", "name", "value"),
    [
        ("measure", "alpha", 0),
        ("measure", "bins", -1),
        ("measure", "seed", "x"),
        ("measure", "tolerance", None),
        ("asks", "max_error", 2),
        ("asks", "error_cost", -1),
    ],
)
def test_a_setting_edited_out_of_range_is_named(run, write, tmp_path, part, name, value):
    run("calibration", write("rows.csv", "p,y\n0.9,1\n0.2,0\n"))
    (path,) = tmp_path.glob("results/*/plan.json")
    plan = json.loads(path.read_text())
    plan["settings"][part][name] = value
    path.write_text(json.dumps(plan))
    for unfinished in ("SHA256SUMS", "findings.json"):
        (path.parent / unfinished).unlink()
    result = run("resume", path.parent)
    assert result.code == 1
    assert f"`{name}` has a value that is not allowed" in " ".join(result.err.split())
