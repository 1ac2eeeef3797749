import json
from pathlib import Path

import pytest

from tests.refactor.parts import by_function
from trueplumb.errors import InputError
from trueplumb.refactor.review.accepted import Entry, add_accepted, read_accepted, tolerance_of

FILE = Path("trueplumb-accepted.yaml")
FROZEN = Path(__file__).parents[1] / "frozen" / "accepted-1.yaml"
SHIPPING = """\
def shipping(total: int) -> int:
    if total >= 5000:
        return 0
    return 495
"""
LATER = SHIPPING.replace(">=", ">")
TWICE = LATER.replace("return 495", "return 499 if total == 0 else 495")
SCALE = "def scale(x: int) -> list[float]:\n    return [i * (x % 900) / 7 for i in range(200)]\n"


@pytest.fixture
def compare(run, write):
    def compare(old, new):
        files = write("old.py", old), write("new.py", new)
        result = run("refactor", *files, "--seconds", 2, "--gate", "--json")
        (finding,) = by_function(json.loads(result.out)["findings"]).values()
        return (
            result.code,
            [own["witness"] for own in finding["details"]["drifts"]],
            finding["text"],
        )

    return compare


def test_one_drift_is_accepted_and_the_other_still_fails(run, compare):
    assert compare(SHIPPING, TWICE)[:2] == (3, ["shipping(0)", "shipping(5000)"])
    assert run("accept", "--drift", 2, "--why", "The limit is exclusive.").code == 0
    assert compare(SHIPPING, TWICE)[:2] == (3, ["shipping(0)"])
    run("accept", "--why", "An empty order.")
    code, drifts, text = compare(SHIPPING, TWICE)
    assert (code, drifts, "2 accepted drifts" in text) == (0, [], True)
    assert run("verify").code == 0


def test_an_acceptance_ends_with_the_next_edit(compare, run):
    FILE.write_bytes(FROZEN.read_bytes())
    assert compare(SHIPPING, f"# A comment is no edit.\n{LATER}")[0] == 0
    assert compare(SHIPPING, TWICE)[:2] == (3, ["shipping(0)", "shipping(5000)"])
    assert "edited since" in run("show").words


def test_a_tolerance_passes_rounding_in_a_long_result_and_nothing_more(run, compare):
    reordered = SCALE.replace("i * (x % 900) / 7", "i / 7 * (x % 900)")
    assert compare(SCALE, reordered)[0] == 3
    assert "--tolerance 1e-9" in run("show").words
    run("accept", "--function", "scale", "--tolerance", 1e-9, "--why", "Another order.")
    assert compare(SCALE, reordered)[0] == 0
    assert compare(SCALE, reordered.replace("/ 7", "/ (7 if i < 199 else 7.001)"))[0] == 3


def test_every_drift_of_an_edit_can_be_accepted(run, compare):
    compare(SHIPPING, TWICE)
    run("accept", "--drift", 1, "--every", "--why", "New prices.")
    assert compare(SHIPPING, TWICE)[:2] == (0, [])


def test_the_witness_is_a_usual_number_though_huge_ones_drift_too(compare):
    old = "def over(x: float) -> bool:\n    return x > 1e300 or x >= 123456.5\n"
    new = "def over(x: float) -> bool:\n    return 1e300 > x > 123456.5\n"
    assert compare(old, new)[1][0] == "over(123456.5)"


def test_adding_keeps_comments_and_indentation(tmp_path):
    path, text = (
        tmp_path / "a.yaml",
        "format: 1\naccepted:\n  # Ours.\n  - {why: a, tolerance: 0.1}",
    )
    path.write_text(text)
    entry = Entry(function="Report.mean", why="no: #1", tolerance=1e-9)
    assert (add_accepted(path, [entry]), add_accepted(path, [entry])) == ([entry], [])
    assert path.read_text().startswith(text)
    entries = read_accepted(path)
    assert [tolerance_of(entries, n).relative for n in ("pkg.Report.mean", "means")] == [1e-9, 0.1]


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("format: 2\nother: 1", "it has format 2"),
        ("format: 1\naccepted:\n- tolerance: 0.1", "line 3: `accepted.0.why` is missing"),
        ("format: 1\naccepted:\n- why: a\n  tolerance: -1", "line 4"),
        ("format: 1\naccepted:\n- why: a\n  function: f", "Give it a `tolerance`"),
        ("format: 1\naccepted:\n- {why: a, edit: b, probe: ['see(']}", "`probe` is damaged"),
    ],
)
def test_a_bad_file_is_refused(write, text, told):
    with pytest.raises(InputError, match=told):
        read_accepted(write("a.yaml", text))
