"""The mock and its stated skew."""

import pytest

PETS = "text,label\nMy kitten purrs all night,1\nThe puppy barks at the postman,2\nA tabby chased a mouse,1\nOur spaniel fetches sticks,2\n"


def test_the_mock_has_its_stated_skew_and_follows_its_seed(measure_file):
    content = "text,label\n" + "".join(f"text {at},{'abcd'[at % 4]}\n" for at in range(4_000))
    first, again, other = (measure_file(content, "--model", "mock", "--seed", s) for s in (1, 1, 2))
    means = first["departure"]["details"]
    assert means["mean_probability"] - means["observed_rate"] == pytest.approx(0.1, abs=0.02)
    assert first.out == again.out != other.out


def test_the_mock_is_called_a_mock_in_every_report(run, write, tmp_path):
    shown = run("calibration", write("pets.csv", PETS), "--model", "mock").words
    (bundle,) = tmp_path.glob("results/2*")
    saved = [
        (bundle / name).read_text("utf-8") for name in ("report.md", "report.html", "findings.json")
    ]
    assert all("This is a mock" in text for text in (shown, run("show").words, *saved))
