"""What `compare --gate` and `show --gate` let through."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from trueplumb import calibration

N = 3_000


def model(accuracy, stated=None, *, rows=range(N), language=lambda _: "en"):
    """The models share their luck: a row that one gets right, a more accurate one does too."""
    luck = np.random.default_rng(0).permutation(N) / N
    share = accuracy if callable(accuracy) else lambda _: accuracy
    lines = (
        f"{at},{language(at)},{int(luck[at] < share(at))},{stated or share(at)}" for at in rows
    )
    return "\n".join(["id,language,correct,confidence", *lines])


@pytest.mark.parametrize(
    ("old", "new", "code"),
    [
        (model(0.8), model(0.8), 0),
        (model(0.998), model(0.998), 0),
        (model(0.8), model(0.78), 0),
        (model(0.6, 0.95), model(0.8), 0),
        (model(0.8), model(0.7), 3),
        (model(0.8), model(0.8, 0.95), 3),
        (model(0.99), model(0.96), 3),
        (model(0.8), model(0.75), 4),
        (model(0.8), model(0.8, rows=range(2_500)), 4),
        (model(0.8, rows=range(2_500)), model(0.8), 0),
        (model(0.8, rows=range(20)), model(0.8, rows=range(20)), 4),
    ],
    ids=[
        *(
            "same",
            "same, with few mistakes",
            "a little worse",
            "better than a dishonest one",
            "honestly worse",
            "dishonest",
        ),
        *("four times the mistakes", "at the limit", "rows left out", "rows added", "few rows"),
    ],
)
def test_compare_passes_only_a_new_model_that_is_shown_no_worse(run, write, old, new, code):
    result = run("compare", write("old.csv", old), write("new.csv", new), "--gate", "--no-save")
    assert result.code == code
    assert result.words.startswith({0: "HOLDS", 3: "FAILS", 4: "INCONCLUSIVE"}[code])


def test_rows_that_the_old_model_failed_on_hide_no_loss():
    at = np.arange(N)
    old = {"id": at, "confidence": np.where(at % 2, 0.8, np.nan), "correct": at % 5 > 0}
    new = {"id": at, "confidence": np.full(N, 0.8), "correct": (at % 5 > 0) & (at % 2 > 0)}
    with pytest.warns(match="set aside"):
        assert calibration.compare({"old": old, "new": new})["no_worse"].verdict == "INCONCLUSIVE"


def test_a_new_model_that_ignores_a_rare_outcome_is_worse():
    rng = np.random.default_rng(0)
    p = rng.beta(0.5, 20, 10_000)
    came = rng.random(10_000) < p
    for new, verdict in ((np.full(10_000, 1e-5), "FAILS"), (p * 1.05, "HOLDS")):
        assert calibration.compare({"old": p, "new": new}, came)["no_worse"].verdict == verdict


def test_a_given_tolerance_rules_alone(run, write):
    files = write("old.csv", model(0.99)), write("new.csv", model(0.96))
    assert run("compare", *files, "--gate", "--no-save", "--tolerance=0.05").code == 0


def test_a_loss_in_one_slice_fails_the_new_model(run, write):
    language = lambda at: "de" if at < 300 else "en"
    for accuracy in (0.8, lambda at: 0.5 if at < 300 else 0.83):
        run("calibration", write("rows.csv", model(accuracy, language=language)), "--by=language")
    result = run("compare", *sorted(Path("results").glob("2*")), "--gate")
    assert (result.code, 'where language is "de"' in result.words) == (3, True)
    result = run("compare", min(Path("results").glob("2*")), "rows.csv", "--gate")
    assert (result.code, "not sliced alike by language" in result.words) == (4, True)


def test_the_bound_on_lost_accuracy_is_the_paired_normal_one_on_many_rows():
    rng = np.random.default_rng(0)
    old, new = rng.random((2, 20_000)) < 0.8
    sides = {
        n: {"confidence": np.full(20_000, 0.8), "correct": c} for n, c in enumerate((old, new))
    }
    [found, *_] = calibration.compare(sides)["no_worse"].details["figures"]
    loss = old.astype(float) - new
    assert found["loss"][1] == pytest.approx(
        loss.mean() + 1.751 * loss.std() / 20_000**0.5, abs=1e-4
    )


@pytest.fixture
def passed(run, write):
    texts = "\n".join(["text,label", *(f"ticket {at},{'ab'[at % 5 == 0]}" for at in range(600))])
    write("steady.py", "def model(text):\n    return {'a': 0.8, 'b': 0.2}\n")
    assert (
        run("calibration", write("t.csv", texts), "--model=python:steady:model", "--gate").code == 0
    )
    assert run("show", "--gate").code == 0
    return next(Path("results").glob("2*"))


def cut_short(path):
    path.write_bytes(b"".join(path.read_bytes().splitlines(keepends=True)[:2]))


def edited(path):
    path.write_bytes(path.read_bytes() + b" ")


def test_an_edited_or_truncated_run_passes_nothing(run, passed, tmp_path):
    evidence = ["findings.json", "plan.json", "answers.jsonl"]
    for name in [*evidence, "inputs/rows.jsonl", "report.md", "SHA256SUMS"]:
        for at, damage in enumerate([cut_short, edited, Path.unlink]):
            if (name, damage) == ("SHA256SUMS", edited):
                continue
            copy = shutil.copytree(passed, tmp_path / f"{at}-{Path(name).stem}")
            damage(copy / name)
            commands = [("show", copy, "--gate"), ("show", copy, "--junit=junit.xml")]
            if name in evidence[1:]:
                commands += [("show", copy, "--tolerance=0.1"), ("resume", copy, "--gate")]
            if name in evidence:
                commands += [("show", copy), ("compare", passed, copy, "--gate")]
            for command in commands:
                result = run(*command)
                assert (result.code, "HOLDS" in result.out) == (1, False), (name, damage, command)
    assert not Path("junit.xml").exists()


def test_an_edited_run_is_listed_with_no_verdict(run, passed):
    edited(passed / "findings.json")
    [listed] = json.loads(run("runs", "--json").out)["runs"]
    assert (listed["status"], listed["verdict"]) == ("unreadable", None)


def test_a_pass_by_an_earlier_method_is_shown_and_gated_by_todays(run):
    frozen = Path(__file__).parents[1] / "calibration" / "frozen" / "format-1-blank-mistakes"
    shown = run("show", frozen)
    assert shown.words.startswith("HOLDS")
    assert "another release's method" in shown.err
    assert run("show", frozen, "--gate").code == 4
