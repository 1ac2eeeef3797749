"""sys1bench's manifests, predictions and framings."""

import json
from pathlib import Path

import pytest

from tests.stress import reader
from tests.stress.layouts import read_manifest
from trueplumb import TrueplumbError, stress
from trueplumb.stress.generators import TASKS
from trueplumb.stress.generators.tasks import generate, read_task

QUIET = ("--json", "--no-save")


def lines_of(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


@pytest.mark.parametrize("tier", ["plain", "policy"])
@pytest.mark.parametrize("task", TASKS)
def test_a_manifest_gives_back_the_items_that_were_written(task, tier):
    records = stress.generate(task, 8, seed=3, tier=tier, controls=True)
    items, costs, claimed, reading = read_manifest("\n".join(map(json.dumps, records)).encode())
    assert (items, costs) == (generate(task, 8, 3, tier), read_task(task, tier).costs())
    assert (claimed, reading.set_aside, reading.notes) == (tier == "policy", [], [])


def test_a_manifest_has_the_keys_of_sys1benchs_own(run, data, tmp_path):
    assert run("generate", "support_tickets", "new/items.jsonl", "--rows=3").code == 0
    ours, theirs = (
        lines_of(p)[0] for p in (tmp_path / "new/items.jsonl", data / "sys1bench/manifest.jsonl")
    )
    assert ours == stress.generate("support_tickets", 1)[0]
    assert ours.keys() == theirs.keys()
    assert ours["controls"].keys() == theirs["controls"].keys()
    for name, question in theirs["questions"].items():
        assert {k: type(v) for k, v in ours["questions"][name].items()} == {
            k: type(v) for k, v in question.items()
        }


def test_generate_overwrites_only_what_it_wrote(run, write, data):
    theirs = (data / "sys1bench/manifest.jsonl").read_bytes()
    assert [run("generate", "log_triage", "ours.jsonl", "--rows=2").code for _ in "12"] == [0, 0]
    for content in (b"mine", theirs, Path("ours.jsonl").read_bytes() + theirs):
        file = write("notes.jsonl", content)
        assert "notes.jsonl: it exists" in run("generate", "log_triage", file, "--rows=2").err
        assert file.read_bytes() == content


def test_a_frozen_manifest_opens_whole_and_a_newer_one_is_refused():
    frozen = (Path(__file__).parents[1] / "frozen" / "format-1-manifest.jsonl").read_bytes()
    (item,), costs, claimed, reading = read_manifest(frozen)
    assert (claimed, reading.set_aside, reading.notes, len(item.ladder)) == (True, [], [], 3)
    assert all((item.cluster, item.unknowable, item.distracted))
    assert list(costs) == list(item.questions) == ["intent", "block", "risk"]
    with pytest.raises(TrueplumbError, match=r"m.jsonl, line 1: it has format 2.* Upgrade"):
        read_manifest(frozen.replace(b'"trueplumb_format": 1', b'"trueplumb_format": 2'))


def test_sys1benchs_samples_are_read_whole(run, data):
    folder = data / "sys1bench"
    given, lines = (
        run("stress", folder / "predictions.jsonl", *QUIET),
        lines_of(folder / "predictions.jsonl"),
    )
    for found in given.all("accuracy"):
        own = [
            line["correct"] for line in lines if line["question_key"] == found["scope"]["question"]
        ]
        assert (found["value"], found["n"]) == (pytest.approx(sum(own) / len(own)), len(own))
    assert stress.measure(folder / "predictions.jsonl")["ece"].value == given["ece"]["value"]
    asked = run("stress", folder / "manifest.jsonl", "--model=mock", "--suite=decision", *QUIET)
    assert [found["n"] for found in asked.all("accuracy")] == [20, 20, 20]
    assert any(found["details"]["matrix"] for found in asked.all("costs"))


def test_each_bad_line_of_a_manifest_is_named_and_the_rest_are_asked(run, write):
    good = stress.generate("log_triage", 6)
    good[2]["task_id"] = good[1]["task_id"]
    good[3]["questions"]["owning_team"]["ground_truth"] = "nobody"
    del good[4]["state"]
    good[5]["questions"]["severity"]["ground_truth"] = 1.0
    file = write("m.jsonl", "".join(json.dumps(record) + "\n" for record in good) + "{broken")
    flags = ("--model=mock", "--suite=decision", *QUIET)
    rows = run("stress", file, *flags)["rows"]
    causes = {row["line"]: row["cause"] for row in rows["details"]["set_aside_rows"]}
    assert (rows["value"], list(causes)) == (3, [3, 4, 5, 7])
    for line, word in {3: "used before", 4: "nobody", 5: "`state` is missing", 7: "JSON"}.items():
        assert word in causes[line]
    assert run("stress", file, *flags, "--strict").code == 1


def prediction(at, p=0.9, **more):
    return {
        "task_id": f"t{at}",
        "question_key": "queue",
        "primitive": "choice",
        "option_keys": ["a", "b"],
        "probs": [p, 1 - p],
        "argmax": "ab"[p < 0.5],
        "ground_truth": "a",
    } | more


@pytest.fixture
def score(run, write):
    return lambda lines, *flags: run("stress", write("p.jsonl", lines), *QUIET, *flags)


def test_failed_requests_stay_in_the_denominator(score):
    failed = {"probs": [], "argmax": None, "error": "timeout"}
    result = score([prediction(at, **failed if at % 2 else {}) for at in range(100)])
    assert (result["accuracy"]["value"], result["accuracy"]["n"]) == (0.5, 100)
    assert result["failures"]["verdict"] == "FAILS"


def test_the_order_of_tied_rows_changes_no_figure(score):
    lines = [prediction(at, ground_truth="ab"[at >= 60]) for at in range(100)]
    first, second = score(lines), score(lines[::-1])
    for id_ in ("aurc", "ece", "accuracy"):
        assert first[id_]["value"] == pytest.approx(second[id_]["value"])


def test_rows_with_other_counts_of_options_are_all_used(score):
    three = {"option_keys": ["a", "b", "c"], "probs": [0.8, 0.1, 0.1]}
    assert score([prediction(at, **three if at % 3 else {}) for at in range(90)])["ece"]["n"] == 90


def test_a_repeated_line_is_told_from_a_reused_id(score):
    shuffled = {"permutation_id": "p1", "option_keys": ["b", "a"], "probs": [0.1, 0.9]}
    lines = [
        prediction(0),
        prediction(0),
        prediction(0, permutation_id="p1"),
        prediction(0, **shuffled),
    ]
    rows = score([*lines, prediction(0, ground_truth="b")])["rows"]["details"]
    assert [row["line"] for row in rows["set_aside_rows"]] == [5]
    assert rows["notes"] == ["2 lines said before (not used), from line 2."]


def test_two_models_are_not_paired_on_items_with_other_labels(score):
    rows = score([prediction(0), prediction(0, model_id="other", ground_truth="b")])["rows"]
    assert "another true label" in rows["details"]["set_aside_rows"][0]["cause"]


def test_a_threshold_is_not_carried_on_the_answered_items_alone(score):
    noul = {
        "primitive": "noul",
        "option_keys": ["true", "false"],
        "argmax": "true",
        "ground_truth": "true",
    }
    lines = [
        prediction(at, question_key=key, **noul, error="timeout" if key == "b" and at % 2 else None)
        for at in range(400)
        for key in "ab"
    ]
    assert score(lines)["threshold_transfer"]["verdict"] == "INCONCLUSIVE"


def test_the_manuals_framings_load(run, write):
    page = (Path(__file__).parents[3] / "docs" / "stress.md").read_text("utf-8")
    file = write("f.yaml", page.split("```yaml")[1].split("```")[0])
    flags = ("--framings", file, "--model=mock", "--suite=framing", *QUIET)
    result = run("stress", write("t.csv", reader.texts(3)), *flags)
    assert [found["n"] for found in result.all("wordings")] == [2, 1]


def test_one_wording_does_not_replace_different_questions(run, write, data):
    file = write("f.yaml", "choice: {paraphrases: [Which]}")
    result = run(
        "stress", data / "labelled/jevbench-sample.jsonl", "--framings", file, "--model=mock"
    )
    assert "2 different questions" in " ".join(result.err.split())


def test_a_noul_lists_true_first(score):
    noul = {"primitive": "noul", "option_keys": ["true", "false"], "argmax": "true"}
    result = score(
        [prediction(at, 0.8, **noul, ground_truth=str(at % 5 > 0).lower()) for at in range(50)]
    )
    assert (result["accuracy"]["value"], result["ece"]["value"]) == pytest.approx((0.8, 0))


def test_framings_and_twins_are_paired_with_their_item(score):
    lines = [
        line
        for at in range(200)
        for line in (
            prediction(at),
            prediction(at, framing_id="para1"),
            prediction(at, 0.1 if at % 4 == 0 else 0.9, framing_id="para2"),
            prediction(f"{at}-distractor", 0.1 if at % 2 else 0.9),
        )
    ]
    result = score(lines)
    assert result["stress"]["n"] == 200
    assert result["wording"]["details"]["broken"] == ["wording 2"]
    assert (result["distractor"]["verdict"], result["distractor"]["value"]) == ("FAILS", 0.5)
    assert result["accuracy_range"]["details"]["median"] == 1


def test_labels_that_were_corrupted_on_purpose_fail_no_model(score):
    wrong = {"ground_truth": "b", "metadata": {"noise_injected": True}}
    lines = [prediction(at, 1.0, **wrong if at % 4 == 0 else {}) for at in range(400)]
    result = score(lines, "--tolerance=0.05")
    assert (result["calibration"]["verdict"], result["calibration"]["n"]) == ("HOLDS", 300)
    assert result["label_noise"]["value"] == 1


def test_two_files_of_predictions_sweep_a_router(run, write):
    unsure = [prediction(at, 0.4 if at % 4 == 0 else 0.95, model_id="small") for at in range(40)]
    sure = [prediction(at, model_id="large") for at in range(40)]
    result = run("stress", write("a.jsonl", unsure), write("b.jsonl", sure), *QUIET)
    point = next(p for p in result["router"]["details"]["sweep"] if p["threshold"] == 0.7)
    assert (point["escalated"], point["accuracy"], point["at_random"]) == (0.25, 1, 0.8125)
    assert result["difference"]["value"] == -0.25


def test_a_file_of_unknowable_items_is_tested_for_that_alone(run, write):
    records = stress.generate("log_triage", 6)
    file = write("m.jsonl", [record | {"controls": {"unknowable": True}} for record in records])
    result = run("stress", file, "--model=mock", *QUIET)
    assert len(result.all("unknowable")) == 3
    assert all("marks every item as unknowable" in f["text"] for f in result.all("suite")[1:])
    assert "marked as unknowable" in run("stress", file, "--model=mock", "--suite=framing").err


def test_framings_are_found_by_group_or_by_name_or_stand_alone(run, write):
    group = stress.generate("support_tickets", 1)[0]["questions"]["is_angry"]["framing_group"]
    framings = (
        f"{group}:\n  negations: [Is it calm]\nqueue:\n  paraphrases: [Where to]\nodd: {{}}\n"
    )
    flags = ("--model=mock", "--suite=framing,consistency", "--limit=2", *QUIET)
    result = run("stress", "support_tickets", "--framings", write("f.yaml", framings), *flags)
    mine = [
        f["details"]["asks"]
        for f in result.all("wordings")
        if f["details"]["source"] == "your file"
    ]
    assert mine == [["Where to"], ["Is it calm"]]
    assert "no question is named odd" in result["rows"]["details"]["notes"][0]
    bare = write("f.yaml", "paraphrases: [Where to]")
    result = run("stress", write("t.csv", reader.texts(3)), "--framings", bare, *flags)
    assert result["wordings"]["details"]["asks"] == ["Where to"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("- one", "it is not a map"),
        ("paraphrases: [x]", "which question it is for"),
        ("odd: {paraphrases: [x]}", "none of its keys"),
        ("queue:\n  paraphrase: [x]", "line 2: `paraphrase` is not known"),
        ("queue:\n  paraphrases:\n    - Who takes ticket #7?", "line 3: the # would end"),
    ],
)
def test_a_bad_file_of_framings_is_refused(run, write, content, message):
    result = run(
        "stress",
        "support_tickets",
        "--framings",
        write("f.yaml", content),
        "--model=mock",
        "--limit=2",
    )
    assert result.code == 1
    assert "f.yaml" in result.err
    assert message in " ".join(result.err.split())
