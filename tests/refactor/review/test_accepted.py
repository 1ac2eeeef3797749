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
        result = run("refactor", *files, "--seconds", 1, "--gate", "--json")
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


def test_a_number_that_an_accepted_drift_shows_passes_and_another_does_not(run, compare):
    old = "def tax(n: int, note: str):\n    note = note[:50_000]\n    return n * 20, len(note)\n"
    dearer = old.replace("20", "25")
    for new, code in ((dearer, 0), (dearer.replace("50_", "90_"), 4)):
        compare(old, new)
        run("accept", "--why", "A new rate.")
        assert (result := compare(old, new))[0] == code, result
    assert "but 50,000 became 90,000" in result[2]
    assert "50,000 became" in run("accept", "--why", "Longer notes.").words
    assert "1 accepted change" in compare(old, new)[2]


def test_a_drift_on_every_input_does_not_stand_for_a_slip_on_some(run, compare):
    old = "def fee(n: int):\n    fee = n + n\n    if n == 77:\n        fee += n\n    return fee\n"
    new = old.replace("n + n", "n + n + 1").replace("+= n", "-= n")
    assert compare(old, new)[1] == ["fee(0)", "fee(77)"]
    run("accept", "--drift", 1, "--why", "One more.")
    assert compare(old, new)[1] == ["fee(77)"]


def test_a_change_outside_the_functions_is_accepted_for_that_edit_alone(run, write):
    def code(new):
        old = "import os\nos.environ['A'] = 'a'\ndef f(): pass\n"
        files = write("old.py", old), write("new.py", old.replace("'a'", new))
        return run("refactor", *files, "--gate", "--seconds", 0.3).code

    assert code("'b'") == 4
    run("accept", "--why", "Another setting.")
    assert (code("'b'"), code("'c'")) == (0, 4)


def test_the_witness_is_a_usual_number_though_huge_ones_drift_too(compare):
    old = "def over(x: float) -> bool:\n    return x > 1e300 or x >= 123456.5\n"
    new = "def over(x: float) -> bool:\n    return 1e300 > x > 123456.5\n"
    assert compare(old, new)[1][0] == "over(123456.5)"


def test_a_logarithm_is_tried_just_under_each_power(compare):
    old = "import math\ndef digits(n: int): return len(str(n)) if 0 < n < 2**53 else 0\n"
    new = old.replace("len(str(n))", "int(math.log10(n)) + 1")
    assert compare(old, new)[1][0] == f"digits({10**15 - 1})"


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
