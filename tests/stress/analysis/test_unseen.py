"""However a bad model's run is damaged, it does not pass; a sound one passes a little damage."""

import json
import random

import pytest

from trueplumb import stress
from trueplumb.files.file import File
from trueplumb.questions import Answer
from trueplumb.runs.library import report_of
from trueplumb.stress.instrument import Stress
from trueplumb.stress.options import StressOptions

WORDS = "example " * 20
OTHER = {"spam": "ham", "ham": "spam"}


def labels_and_hits(rng, n):
    """Return labels of which few are spam, and the items of a fault: that class, or a fifth."""
    labels = ["spam"] * 50 + ["ham"] * (n - 50)
    return labels, set(range(50) if rng.random() < 0.5 else rng.sample(range(n), n // 5))


# Each takes a line that shows the fault, and returns the lines that stand in its place.
OF_A_LINE = {
    "kept": lambda line: [json.dumps(line)],
    "failed": lambda line: [json.dumps(line | {"error": "timeout"})],
    "no answer": lambda line: [json.dumps(line | {"argmax": None})],
    "unpaired": lambda line: [json.dumps(line)],
    "deleted": lambda _: [],
    "torn": lambda line: [json.dumps(line)[:-9]],
    "unlabelled": lambda line: [json.dumps(line | {"ground_truth": None})],
    "of an unknown arm": lambda line: [json.dumps(line | {"arm": "other"})],
    "cut short": lambda line: [
        json.dumps(line | {"argmax": line["ground_truth"], "truncated": True})
    ],
    "behind an older run's": lambda line: [
        json.dumps(own) for own in (line | {"argmax": line["ground_truth"]}, line)
    ],
}


def predictions_verdict(path, labels, hits, damage, *, bad):
    lines = []
    for at, label in enumerate(labels):
        line = {"task_id": at, "question_key": "q", "primitive": "choice", "argmax": label}
        line |= {"option_keys": list(OTHER), "ground_truth": label}
        reworded = line | {"framing_id": "para1"}
        if at not in hits:
            lines += map(json.dumps, (line, reworded))
        elif (way := damage()) == "wholly torn":
            lines += [json.dumps(own)[:-9] for own in (line, reworded)]
        else:
            lines += [] if way == "unpaired" else [json.dumps(line)]
            lines += OF_A_LINE[way](reworded | {"argmax": OTHER[label] if bad else label})
    path.write_text("\n".join(lines))
    return stress.measure(path, suites="framing")["stress"].verdict


@pytest.mark.parametrize("way", [*OF_A_LINE, "wholly torn", "any"])
def test_no_damage_to_a_file_of_predictions_passes_a_bad_model(way, tmp_path):
    rng, path = random.Random(way), tmp_path / "p.jsonl"

    def damage():
        return rng.choice([*OF_A_LINE, "wholly torn"]) if way == "any" else way

    for _ in range(8 if way == "any" else 2):
        labels, hits = labels_and_hits(rng, 1_200)
        verdict = predictions_verdict(path, labels, hits, damage, bad=True)
        assert verdict == "FAILS" if way == "kept" else verdict != "HOLDS"
    assert (
        predictions_verdict(path, labels, {rng.randrange(50, 1_200)}, damage, bad=False) == "HOLDS"
    )


@pytest.mark.parametrize(
    ("check", "changed"),
    [
        ("abstention", lambda line: {"task_id": f"{line['task_id']}-none_of_the_above"}),
        ("position_bias", lambda _: {"permutation_id": "p1"}),
    ],
)
def test_every_check_of_a_file_counts_the_lines_that_it_lacks(check, changed, tmp_path):
    def verdict(kept):
        lines = []
        for at in range(400):
            line = {"task_id": at, "question_key": "q", "primitive": "choice"}
            line |= {"option_keys": ["a", "b"]} | dict.fromkeys(
                ("argmax", "ground_truth"), "ab"[at % 2]
            )
            turned = {"option_keys": ["b", "a"]} if at % 4 < 2 else {}
            lines += [line, line | turned | changed(line)] if at < kept else [line]
        (path := tmp_path / "p.jsonl").write_text("\n".join(map(json.dumps, lines)))
        return stress.measure(path, suites="robustness,audits", tolerance=0.12)[check].verdict

    assert (verdict(400), verdict(320)) == ("HOLDS", "INCONCLUSIVE")


def run_of(labels, hits, way, *, bad):
    """Stress a filter that misreads some items in capitals, where something hides that."""
    lines = ["text,label"]
    for at, label in enumerate(labels):
        hidden = way if at in hits else None
        lines.append(
            {"no text": f",{label}", "bad label": f"{at},spma"}.get(hidden, f"{WORDS}{at},{label}")
        )

    def model(text):
        at = int("".join(filter(str.isdigit, text)))
        if at not in hits:
            return labels[at]
        if way == "never answers" or (way == "refuses" and "X" in text):
            return None
        if way == "cuts short" and "X" in text:
            return Answer(chosen=labels[at], truncated=True)
        return OTHER[labels[at]] if bad and "X" in text else labels[at]

    class Stopping(Stress):
        def next_requests(self, plan, ledger):
            requests = super().next_requests(plan, ledger)
            lost = hits if way == "stopped" else ()
            return [r for r in requests if int("".join(filter(str.isdigit, r.state))) not in lost]

    file = File("t.csv", "\n".join(lines).encode())
    options = StressOptions(
        sources=[file], model=model, suite="robustness", classes=("ham", "spam")
    )
    return {finding.id: finding.verdict for finding in report_of(Stopping(), options)}


@pytest.mark.parametrize(
    "way", ["as it is", "never answers", "refuses", "cuts short", "no text", "bad label", "stopped"]
)
def test_no_damage_to_a_run_passes_a_bad_model(way):
    labels = ["spam"] * 40 + ["ham"] * 160
    for hits in (set(range(9)), set(random.Random(way).sample(range(200), 40))):
        found = run_of(labels, hits, way, bad=True)
        assert "HOLDS" not in (found["stress"], found.get("case"))
    found = run_of(labels, {100}, way, bad=False)
    assert found["stress"] == ("INCONCLUSIVE" if way == "stopped" else "HOLDS")


def frame(n=200):
    return {"text": [f"{at % 2} {at}" for at in range(n)], "label": ["ham", "spam"] * (n // 2)}


def reading(text):
    return "spam" if text.startswith("1") else "ham"


def test_rows_that_only_lack_a_label_block_no_pass():
    own = frame(400)
    own["label"][200:] = [None] * 200
    assert stress.measure(own, reading, suites="decision")["stress"].verdict == "HOLDS"


@pytest.mark.parametrize("model", [lambda _: "ham", "random"])
def test_a_model_that_reads_nothing_is_steady_and_does_not_pass(model):
    report = stress.measure(frame(), model, suites="robustness", tolerance=0.3)
    assert report["distractor"].verdict == "HOLDS"
    assert report["stress"].verdict == "INCONCLUSIVE"
    assert "not shown to beat a guess" in report["stress"].unseen[0]


def test_a_named_suite_must_test_every_model(run, write):
    line = {"question_key": "q", "primitive": "choice", "option_keys": ["a", "b"]}
    lines = [
        line | {"task_id": at, "ground_truth": "ab"[at % 2], "argmax": "ab"[at % 2], **own}
        for at in range(150)
        for own in ({"model_id": "x"}, {"model_id": "x", "framing_id": "para1"}, {"model_id": "y"})
    ]
    file = write("p.jsonl", "\n".join(map(json.dumps, lines)))
    result = run("stress", file, "--suite=framing", "--gate", "--no-save")
    assert result.code == 4
    assert "y got no check of framing" in result.words


def test_giving_no_answer_to_the_unknowable_is_no_pass():
    def record(at):
        question = {"type": "noul", "ground_truth": bool(at % 2)}
        about = {"controls": {"unknowable": at >= 200}}
        return {"task_id": at, "state": str(at), "questions": {"q": question}, **about}

    def dodging(state, questions):
        return dict.fromkeys(questions, None if int(state) >= 200 else float(int(state) % 2))

    found = stress.measure(list(map(record, range(250))), dodging, suites="calibration")["stress"]
    assert found.verdict == "INCONCLUSIVE"
    assert "in the unknowable was not tested" in found.unseen[0]


def test_the_headline_names_what_was_not_tested():
    found = stress.measure(frame(), reading, suites="scaling,decision", limit=10)["stress"]
    assert "Not tested: the number of options" in found.text


def calibration_of(stated, spam, n=1_000, unanswered=0, **options):
    """Give each item the same probability of spam, and be right on so many."""

    def model(text):
        silent = text[5:].isdigit() and int(text[5:]) >= n - unanswered
        return None if silent else {"spam": stated, "ham": 1 - stated}

    own = {
        "text": [f"note {at}" for at in range(n)],
        "label": ["spam"] * spam + ["ham"] * (n - spam),
    }
    return stress.measure(own, model, suites="calibration", limit=n, **options)["calibration"]


def test_a_rare_outcome_must_come_about_as_often_as_expected():
    found = calibration_of(0.005, 40)
    assert (found.verdict, found.value) == ("FAILS", pytest.approx(0.035))
    assert "40 times, against 5.0 expected" in found.text
    assert calibration_of(0.01, 25, tolerance=0.05).verdict == "HOLDS"
    assert calibration_of(0.06, 60).verdict == "HOLDS"
    assert calibration_of(0.06, 60, unanswered=25).verdict == "INCONCLUSIVE"
    assert calibration_of(0.01, 10).rows_needed > 1_000


def test_a_lean_towards_one_of_two_classes_fails():
    # It is 70% sure and 70% right, but right on 90% of one answer and 50% of the other.
    labels = ["spam"] * 450 + ["ham"] * 300 + ["spam"] * 250

    def leaning(text):
        stated = 0.7 if text[5:].isdigit() and int(text[5:]) < 500 else 0.3
        return {"spam": stated, "ham": 1 - stated}

    own = {"text": [f"note {at}" for at in range(1_000)], "label": labels}
    report = stress.measure(own, leaning, suites="calibration", limit=1_000)
    assert report["ece"].value == pytest.approx(0)
    assert (report["calibration"].verdict, report["calibration"].value) == (
        "FAILS",
        pytest.approx(0.2),
    )


def test_a_run_that_stopped_before_any_choice_was_answered_is_still_reported():
    class Stopping(Stress):
        def next_requests(self, plan, ledger):
            return [r for r in super().next_requests(plan, ledger) if "as yes/no" in r.id]

    classes = ("ham", "spam", "other")
    options = StressOptions(sources=[frame(6)], model="mock", suite="consistency", classes=classes)
    assert "stopped early" in report_of(Stopping(), options)["stress"].unseen[0]
