"""A labelling as a run, from the command line."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from tests.calibration.label.conftest import CLASSES, Tickets, as_csv, rows_of
from trueplumb import policy

TESTS = Path(__file__).parents[2]


def to_the_end(run, tickets, *flags, label=None):
    """Fill sheets until none is written."""
    for _ in range(20):
        result = run("label", tickets.path, "--rows", 100, "--json", *flags)
        if "Rows to label" not in result.err:
            return result
        rows = [row | {"label": label(row)} if label else row for row in tickets.filled()]
        tickets.sheet.write_text(as_csv(rows), "utf-8")
    raise AssertionError("it never ended")


def test_an_overconfident_model_fails_and_the_run_is_like_any_other(run, tmp_path):
    tickets = Tickets(tmp_path, chance=lambda p: p - 0.35)
    result = to_the_end(run, tickets)
    assert result["calibration"]["verdict"] == "FAILS"
    assert result["labelling"]["value"] == len(tickets.exported()) <= 200
    assert run("label", "latest", "--gate").code == 3
    [listed] = json.loads(run("runs", "--json").out)["runs"]
    assert (listed["instrument"], listed["status"], listed["verdict"]) == (
        "label",
        "finished",
        "FAILS",
    )
    assert run("show", "--json").findings == result.findings
    assert run("verify").code == 0
    exported = run("calibration", tickets.run / "labels.csv", "--json", "--no-save")
    assert exported["calibration"]["verdict"] == "FAILS"
    assert exported["accuracy"]["value"] == pytest.approx(0.445, abs=0.12)
    name, sheet = tickets.run.name, tickets.sheet.read_bytes()
    assert run("archive", name).code == 0
    (back := tmp_path / "back.csv").write_bytes(sheet)
    assert "is archived" in run("label", back).err
    assert run("verify", name).code == 0


def test_a_promise_can_be_added_later_and_gives_a_policy(run, begun):
    begun.fill()
    flags = "--max-error", 0.3, "--tolerance", 0.3
    assert "keeps its labels" in run("label", begun.path, *flags).err
    result = to_the_end(run, begun, "--save-policy", "policy.json")
    threshold = result["threshold"]["value"]
    acted = [
        id_
        for id_, row in zip(begun.truth, begun.rows, strict=True)
        if row[f"p_{begun.answer[id_]}"] >= threshold
    ]
    assert len(acted) > 300
    assert np.mean([begun.truth[id_] != begun.answer[id_] for id_ in acted]) <= 0.3
    assert policy.load("policy.json").apply(dict(zip(CLASSES, [0.98, 0.01, 0.01], strict=True))).act
    assert (len(list(begun.folder.glob("results/2*"))), run("verify").code) == (1, 0)


def test_skipping_the_mistakes_buys_no_pass_here_or_in_the_export(run, tmp_path):
    tickets = Tickets(tmp_path, chance=lambda p: p - 0.35)

    def flattering(row):
        is_hidden = row["label"] != tickets.answer[row["id"]] and int(row["id"]) % 5
        return "skip" if is_hidden else row["label"]

    result = to_the_end(run, tickets, "--tolerance", 0.15, label=flattering)
    assert result["calibration"]["verdict"] != "HOLDS"
    assert "add --skipped" in result.err
    exported = run(
        "calibration", tickets.run / "labels.csv", "--tolerance", 0.15, "--no-save", "--gate"
    )
    assert exported.code == 4
    run("label", tickets.path, "--skipped", "--rows", 600)
    tickets.fill()
    assert run("label", tickets.path, "--gate").code == 3


def test_labels_in_the_file_count_and_so_do_those_added_to_it(run, tickets):
    for at, row in enumerate(tickets.rows):
        row["label"] = tickets.truth[row["id"]] if at < 30 else ""
    tickets.save()
    assert run("label", tickets.path, "--json")["labelling"]["details"]["brought"] == 30
    assert not {row["id"] for row in rows_of(tickets.sheet)} & {f"{at:05}" for at in range(30)}
    tickets.rows[0]["label"] = next(name for name in CLASSES if name != tickets.truth["00000"])
    tickets.rows[30]["label"] = tickets.truth["00030"].upper()
    tickets.save()
    result = run("label", tickets.path, "--json")
    assert "1 new label, 1 changed" in result.err
    assert result["labelling"]["value"] == 31
    assert tickets.exported()["00000"] == tickets.rows[0]["label"]


def test_a_pipelines_answers_do_not_pass_for_true_labels(run, write):
    rows = [
        {"label": ["NEGATIVE", "POSITIVE"][at % 2], "score": 0.99 - at / 1e4} for at in range(99)
    ]
    file = write("rows.jsonl", rows)
    assert "say --predicted label" in run("label", file).err
    result = run("label", file, "--predicted", "label", "--json")
    assert result["labelling"]["value"] == 0
    assert "write one of NEGATIVE, POSITIVE" in result.err


def test_the_labeller_is_told_what_yes_means(run, write, tmp_path):
    file = write("rows.jsonl", [{"id": at, "p_spam": at / 100} for at in range(99)])
    assert 'Is it "spam"?' in run("label", file, "--rows", 3).err
    rows = rows_of(next(tmp_path.glob("results/*/sheets/*")))
    said = zip(rows, ["Spam", "not spam", "TRUE"], strict=True)
    run("label", write("back.csv", as_csv([row | {"label": label} for row, label in said])))
    exported = rows_of(next(tmp_path.glob("results/*/labels.csv")))
    assert [row["true_label"] for row in exported] == ["yes", "no", "yes"]


LAYOUTS = {
    "P(yes)": (lambda at: {"p_yes": at / 300}, ["no", "yes"], ["line", "text"]),
    "an answer and its confidence": (
        lambda at: {"predicted": CLASSES[at % 3], "confidence": at / 300},
        [*CLASSES, "(other)"],
        ["line", "text"],
    ),
    "free answers": (
        lambda at: {"predicted": f"answer{at}", "confidence": at / 300},
        ["right", "wrong"],
        ["line", "predicted", "text"],
    ),
    "a confidence alone": (
        lambda at: {"response": at * 7, "confidence": at / 300},
        ["right", "wrong"],
        ["line", "response", "text"],
    ),
    "the top two": (
        lambda at: {
            "probabilities": {CLASSES[2 - at % 3]: 0.6 + at / 1000, CLASSES[1 - at % 3]: 0.05}
        },
        [*CLASSES, "(other)"],
        ["line", "text"],
    ),
    "options of its own": (
        lambda at: {"probabilities": {f"z{at}": 1 - at / 600, f"a{at}": at / 600}},
        None,
        ["line", "text", "options"],
    ),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_each_layout_is_labelled_and_its_export_is_measured(run, write, tmp_path, layout):
    cells, choices, shown = LAYOUTS[layout]
    file = write("rows.jsonl", [{"text": f"This is text {at}"} | cells(at) for at in range(1, 300)])
    assert run("label", file, "--rows", 20).code == 0
    rows = rows_of(sheet := next(tmp_path.glob("results/*/sheets/*")))
    assert list(rows[0]) == ["key", *shown, "label"]
    if choices:
        assert (sheet.parents[1] / "choices.txt").read_text().splitlines() == choices
    for at, row in enumerate(rows):
        row["label"] = (choices or row["options"].split(" | "))[at % 2]
    assert choices or rows[0]["options"].startswith("a")
    sheet.write_text(as_csv(rows))
    assert run("label", file, "--json")["calibration"]["n"] == 20
    assert run("calibration", sheet.parents[1] / "labels.csv", "--json")["rows"]["value"] == 20


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--seed", 1], "began with another --seed"),
        (["--show", "text"], "began with another --show"),
        (["--min-recall", 0.9], "--positive CLASS"),
        (["--no-save"], "for labelling by a model"),
        (["--max-cost-usd", 1], "for labelling by a model"),
        (["--model", "random", "--rows", 3], "for labelling by people"),
        (["--check", "rude"], "for a judge's run"),
        (["--out", "sheet.pdf"], ".csv or .xlsx"),
    ],
)
def test_no_option_is_ignored(run, begun, flags, said):
    result = run("label", begun.path, *flags)
    assert (result.code, said in result.err) == (2, True), result.err


def test_a_kill_loses_no_label_and_an_edited_ledger_takes_no_more(run, begun):
    begun.fill()
    run("label", begun.path)
    for name in ("findings.json", "SHA256SUMS"):
        (begun.run / name).unlink()
    ledger = begun.run / "answers.jsonl"
    ledger.write_bytes(ledger.read_bytes() + b'{"seq": 99, "kind": "lab')
    begun.fill()
    assert run("label", begun.path, "--json")["labelling"]["value"] == 62
    assert run("verify").code == 0
    ledger.write_bytes(ledger.read_bytes().replace(b'"billing"', b'"returns"'))
    assert "changed since the run" in run("label", begun.path).err


def test_a_later_format_is_refused_and_the_frozen_one_goes_on(run, tmp_path):
    old = shutil.copytree(TESTS / "calibration/frozen/format-1-labelling", tmp_path / "results/old")
    standing = run("label", "old", "--json")["labelling"]
    assert (standing["value"], standing["details"]["skipped"]) == (11, 1)
    plan = json.loads((old / "plan.json").read_bytes())
    plan["settings"]["labelling"]["format"] = 2
    (old / "plan.json").write_text(json.dumps(plan))
    (old / "SHA256SUMS").unlink()
    assert "Upgrade" in run("label", "old").err


@pytest.fixture
def strong(write, tmp_path):
    tickets = Tickets(tmp_path, chance=lambda p: p - 0.35)
    truth = {row["text"]: tickets.truth[row["id"]] for row in tickets.rows}
    code = f"TRUTH = {truth!r}\ndef label(text):\n    return TRUTH[text]\n"
    return tickets, f"--model=python:{write('strong.py', code)}:label,name=strong"


def test_a_models_labels_are_called_so_everywhere(run, strong):
    tickets, model = strong
    cut = run("label", tickets.path, model, "--limit", 10, "--json")
    assert (cut["labelling"]["value"], "raise it with --limit" in cut.err) == (10, True)
    result = run(
        "label",
        tickets.path,
        model,
        "--limit",
        500,
        "--max-error",
        0.5,
        "--json",
        "--save-policy=p.json",
    )
    assert json.loads(policy.load("p.json").to_json())["rules"][0]["model_labelled_by"] == "strong"
    assert result["calibration"]["verdict"] == "FAILS"
    assert result["calibration"]["text"].startswith("Against the labels of strong, these")
    own = [f for f in result.findings if f["id"] not in ("model", "answered", "cost", "latency")]
    assert all("model-labelled, by strong" in finding["text"] for finding in own)
    assert all(label == tickets.truth[id_] for id_, label in tickets.exported().items())
    assert {row["labelled_by"] for row in rows_of(tickets.run / "labels.csv")} == {"model"}
    assert all(
        "model-labelled" in (tickets.run / f"report.{end}").read_text() for end in ("md", "html")
    )
    assert run("verify").code == 0
    assert "Give --model strong again" in run("label", "latest").err
    assert run("label", tickets.path, "--json")["labelling"]["value"] == 0


def test_labels_that_a_file_marks_as_a_models_stay_so(run, tickets):
    for at, row in enumerate(tickets.rows):
        row |= {"label": "billing" * (at < 5), "labelled_by": "model" * (at < 5)}
    tickets.save()
    assert "model-labelled" in run("label", tickets.path, "--json")["calibration"]["text"]
    assert [row["labelled_by"] for row in rows_of(tickets.run / "labels.csv")] == ["model"] * 5


def test_a_labeller_learns_from_examples(run, write, tickets):
    examples = write(
        "examples.csv",
        "text,label\n"
        + "".join(f"An old one {at},{'returns' if at else 'billing'}\n" for at in range(9)),
    )
    run("label", tickets.path, "--model=majority", "--examples", examples, "--limit=5")
    assert list(tickets.exported().values()) == ["returns"] * 5


def test_a_paid_labeller_keeps_to_the_ceiling_and_never_sees_the_answer(run, tickets, server):
    model = "--model", "openai:gpt-6-luna", "--base-url", server.url, "--prices", "prices.json"
    prices = {"gpt-6-luna": {"input_usd_per_million": 100, "output_usd_per_million": 100}}
    prices["gpt-6-luna"] |= {"source": "made up", "as_of": "2027-01-01"}
    Path("prices.json").write_text(json.dumps(prices))
    assert "Nothing was sent" in run("label", tickets.path, *model).err
    assert "600 requests" in run("label", tickets.path, *model, "--dry-run").words
    stopped = run("label", tickets.path, *model, "--max-cost-usd", 0.5, "--json")
    assert (stopped.code, 0 < stopped.anyway("spend")["value"] <= 0.5) == (1, True)
    assert 0 < stopped.anyway("labelling")["value"] == len(server.seen)
    assert "0." not in json.dumps(server.seen[0].body["messages"])
    more = run("resume", "--max-cost-usd", 1, "--json")
    assert (
        more.anyway("labelling")["value"] == len(server.seen) > stopped.anyway("labelling")["value"]
    )


def test_a_judges_labels_go_back_to_its_validation(run, judged):
    assert "is for predictions" in run("label", judged, "--max-error", 0.1).err
    check = rows_of(judged / "to-label.csv")[0].popitem()[0]
    run("label", judged, "--check", check)
    rows = rows_of(sheet := next(judged.parent.glob("*/sheets/*")))
    assert [row["id"] for row in rows] == [row["id"] for row in rows_of(judged / "to-label.csv")]
    assert list(rows[0]) == ["key", "id", "model", "check", "what it checks", "text", "label"]
    for row, label in zip(rows, ["FAIL", "skip", "", *["Passed"] * 99], strict=False):
        row["label"] = label
    sheet.write_text(as_csv(rows), "utf-8")
    assert run("label", judged, "--check", check, "--gate").code == 4
    labels = sheet.parents[1] / "labels.csv"
    assert [row["label"] for row in rows_of(labels)][:4] == ["fail", "unsure", "unsure", "pass"]
    validated = run("judge", "validate", judged, "--labels", labels, "--json")
    given = json.loads(
        (judged.parent / json.loads(validated.out)["run"] / "inputs/labels.json").read_text()
    )
    assert [(own["conversation"], own["check"]) for own in given["labels"]] == [
        (r["id"], check) for r in rows
    ]
    assert validated["corrected"]["n"] == len(rows) - 2
