"""lm-evaluation-harness and lighteval. The samples are SmolLM2's, from benchmarks/logs."""

import gzip
import json
import math
from pathlib import Path

import numpy as np
import polars as pl
import pytest

from trueplumb import calibration

REAL = Path(__file__).parent / "samples" / "harness"


def real(task):
    return next(REAL.glob(f"samples_{task}_*"))


def notes(result):
    return " ".join(result["rows"]["details"]["reading_notes"])


def sample(at, numbers, target, acc, choices="ABC", **more):
    return {
        "doc_id": at,
        "doc": {"subject": "ab"[at % 2]},
        "target": target,
        "arguments": [["Q", f" {choice}"] for choice in choices],
        "filtered_resps": [[number, False] for number in numbers],
        "acc": acc,
        **more,
    }


def samples(n=12, wrong=4):
    """The first choice has probability 0.6, and is true on all but the first few rows."""
    numbers = np.log([0.06, 0.03, 0.01]).tolist()
    return [sample(at, numbers, int(at < wrong), float(at >= wrong)) for at in range(n)]


@pytest.mark.parametrize(
    ("task", "metric", "right"),
    [
        ("choice", None, 11),
        ("choice", "acc_norm", 11),
        ("choice", "acc_mutual_info", 8),
        ("contexts", None, 6),
        ("several", None, 11),
        ("greedy", None, 7),
        ("written", None, 2),
        ("written", "exact_match,flexible", 7),
    ],
)
def test_accuracy_is_the_one_that_the_harness_printed(measure_file, task, metric, right):
    result = measure_file(real(task), *(["--correct", metric] if metric else []))
    assert (result["rows"]["value"], result["accuracy"]["value"]) == (12, pytest.approx(right / 12))
    assert "is not that of the likeliest" not in notes(result)
    # The probability of the true text is no confidence in the model's own answer.
    assert bool(result.all("ece")) == (task not in ("greedy", "written"))


def test_public_logs(measure_file, data):
    old = measure_file(data / "logs" / "lm-eval-mathqa.jsonl")
    figures = [old[id_]["value"] for id_ in ("rows", "accuracy", "ece")]
    assert figures == pytest.approx((16, 0.125, 0.458), abs=5e-4)
    details = measure_file(data / "logs" / "lighteval-anli.parquet")
    assert (details["rows"]["value"], details["accuracy"]["value"]) == (2, 0)


def test_a_task_with_no_probabilities_says_how_to_get_them(run):
    assert "output_type: multiple_choice" in run("calibration", real("written"), "--no-save").words


def test_normalised_accuracy_is_measured_on_the_normalised_choice(measure_file):
    # -4 over 4 characters beats -2 over 1.
    rows = [sample(at, [-2, -4], 1, 0.0, ["a", "long"], acc_norm=1.0) for at in range(4)]
    result = measure_file(rows, "--correct", "acc_norm")
    assert result["accuracy"]["value"] == 1
    assert result["ece"]["value"] == pytest.approx(1 / (1 + math.e))


def test_a_target_that_is_a_choices_text_is_no_position(measure_file):
    rows = [sample(at, [-1, -2, -3], "2", 1.0, ["2", "0", "1"]) for at in range(4)]
    result = measure_file(rows)
    assert result["accuracy"]["value"] == 1
    assert "is not that of the likeliest" not in notes(result)


def test_the_tools_grade_wins_over_the_likeliest_choice_and_that_is_said(measure_file):
    rows = samples()
    rows[-1]["acc"] = 0.0
    result = measure_file(rows)
    assert result["accuracy"]["value"] == pytest.approx(7 / 12)
    assert "On 1 row the tool's own grade is not that of the likeliest" in notes(result)


def test_a_pair_for_mcc_is_a_grade(measure_file):
    rows = [{**row, "mcc": [row["target"], 0]} for row in samples()]
    assert measure_file([r | {"acc": None} for r in rows])["accuracy"]["value"] == pytest.approx(
        2 / 3
    )


@pytest.mark.parametrize("metric", [{"acc": 0.37}, {"word_perplexity": [-30.5, 7]}])
def test_a_task_that_is_not_right_or_wrong_is_refused(measure_file, metric):
    rows = [{k: v for k, v in row.items() if k != "acc"} | metric for row in samples()]
    assert f"is scored by {next(iter(metric))}, and not as right or wrong" in measure_file(rows).err


def as_lines(rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.mark.parametrize(
    "saved",
    [
        lambda rows: json.dumps(rows, indent=2),
        lambda rows: json.dumps({"results": {"t": {"acc,none": 0.6}}, "samples": {"t": rows}}),
        lambda rows: gzip.compress(as_lines(rows).encode()),
        lambda rows: as_lines(rows).replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        lambda rows: as_lines(rows).encode("utf-16"),
    ],
)
def test_each_way_to_save_samples_gives_the_same(measure_file, saved):
    result = measure_file(saved(samples()), name="log.json")
    assert [result["accuracy"]["value"], result["ece"]["value"]] == pytest.approx(
        [2 / 3, 2 / 3 - 0.6]
    )


def test_a_broken_record_is_set_aside_with_its_line(measure_file):
    rows = samples()
    del rows[5]["acc"]
    rows[7]["filtered_resps"], rows[9]["acc"] = None, math.nan
    lines = as_lines(rows).splitlines(keepends=True)
    lines[0] = lines[0][:40] + "\n"
    reading = measure_file("".join(lines), name="log.jsonl")["rows"]["details"]
    assert [row["line"] for row in reading["set_aside_rows"]] == [1, 6, 8, 10]
    assert reading["set_aside_rows"][1]["cause"] == 'it lacks "acc"'


@pytest.mark.parametrize("odd", [{"arguments": 3}, {"metrics": [[]]}, {"filter": {}}])
def test_a_broken_first_record_costs_only_itself(measure_file, odd):
    first, *rest = samples()
    result = measure_file([first | odd, *rest])
    assert [row["line"] for row in result["rows"]["details"]["set_aside_rows"]] == [1]


@pytest.mark.parametrize("wrote", [False, True])
def test_a_run_that_only_predicts_is_measured_against_the_users_labels(measure_file, wrote):
    rows = [{k: v for k, v in row.items() if k != "acc"} | {"bypass": None} for row in samples()]
    rows = [row | {"filtered_resps": ["0"]} for row in rows] if wrote else rows
    assert "--gold" in measure_file(rows).err
    assert measure_file(rows, "--gold", "target")["accuracy"]["value"] == pytest.approx(2 / 3)


@pytest.mark.parametrize("first", [0, 1])
def test_numbers_may_be_saved_as_text_in_any_row(measure_file, first):
    rows = samples(13)
    for row in rows[first::2]:
        row["filtered_resps"] = [[str(number), "False"] for number, _ in row["filtered_resps"]]
    rows[12]["filtered_resps"] = [["-1.0", "False"], ["lost", "False"], ["-2.0", "False"]]
    result = measure_file(rows)
    assert result["ece"]["value"] == pytest.approx(2 / 3 - 0.6)
    assert [row["line"] for row in result["rows"]["details"]["set_aside_rows"]] == [13]


def test_totals_point_to_the_samples(measure_file):
    totals = json.dumps({"results": {"arc": {"acc,none": 0.5}}, "configs": {"arc": {}}})
    result = measure_file(totals, name="results_2026-01-21T03-44-18.458309.json")
    assert "samples_arc_2026-01-21T03-44-18.458309.jsonl" in result.err
    totals = json.dumps({"config_general": {}, "results": {"all": {}}})
    assert "--save-details" in measure_file(totals, name="results.json").err


def folder_of(tmp_path, logs):
    for (model, task), rows in logs.items():
        (folder := tmp_path / "out" / model).mkdir(parents=True, exist_ok=True)
        (folder / f"samples_{task}_2026-01-01T00-00-00.jsonl").write_text(as_lines(rows))
    return tmp_path / "out"


@pytest.mark.parametrize("left", ["", '{"doc_id": 0, "doc": {"q'])
def test_a_task_that_crashed_stops_a_folder(measure_file, tmp_path, left):
    folder = folder_of(tmp_path, {("m", "sound"): samples()})
    (folder / "m" / "samples_lost_2026-01-01T00-00-00.jsonl").write_text(left)
    assert "take m/samples_lost_" in measure_file(folder).err


def test_a_task_that_lacks_the_metric_that_was_named_stops_a_folder(measure_file, tmp_path):
    logs = {("m", "a"): [row | {"acc_norm": 1.0} for row in samples()], ("m", "b"): samples()}
    result = measure_file(folder_of(tmp_path, logs), "--correct", "acc_norm")
    assert 'no metric or field "acc_norm"' in result.err


def written_out(results, truth, **metrics):
    prompts = {f"prompt_{at}": f"Q {at}" for at in range(len(results))}
    logits = {f"logit_{at}": result for at, result in enumerate(results)}
    return prompts | logits | {"truth": truth} | {m: str(value) for m, value in metrics.items()}


@pytest.mark.parametrize(
    ("results", "truths", "metric", "ece"),
    [
        ([np.log([0.6, 0.3, 0.1]), np.log([0.6, 0.2, 0.1, 0.1])], [0, 1], "acc", 0.15),
        ([np.log([0.6, 0.4])] * 2, [" yes", " no"], "acc", 0.15),
        ([[-0.5, True], [-2.5, False]], [" cat", " dog"], "acc", None),
        ([np.log([0.6, 0.4, 0.6, 0.4])] * 2, [" ", " "], "mc1", None),
    ],
)
def test_version_0_3_writes_out_its_questions(measure_file, results, truths, metric, ece):
    rows = [
        {"doc_id": at} | written_out(results[at % 2], truths[at == 3], **{metric: at < 3})
        for at in range(4)
    ]
    result = measure_file(json.dumps(rows, indent=4), name="arc_write_out_info.json")
    assert (result["rows"]["value"], result["accuracy"]["value"]) == (4, 0.75)
    assert [f["value"] for f in result.all("ece")] == pytest.approx([ece] if ece else [])


def test_tasks_are_sliced_so_that_two_faults_cannot_cancel(measure_file, tmp_path):
    logs = {("m", "easy"): samples(1500, 300), ("m", "hard"): samples(1500, 900)}
    result = measure_file(folder_of(tmp_path, logs), "--gate")
    assert result.anyway("ece")["value"] == pytest.approx(0, abs=1e-9)
    assert result.code != 0
    assert "hard 40.0%, easy 80.0%" in " ".join(result.anyway("rows")["details"]["reading_notes"])


def test_the_verdict_on_the_tasks_leads_and_the_pooled_one_is_named(run, tmp_path):
    logs = {("m", "easy"): samples(1500, 300), ("m", "hard"): samples(1500, 900)}
    words = run("calibration", folder_of(tmp_path, logs), "--no-save").words
    assert words.startswith("FAILS In 2 of 2 slices by task")
    assert "HOLDS All tasks together: " in words


def test_models_that_are_not_compared_are_judged_on_each_task(measure_file, tmp_path):
    # Each model's faults cancel, and so do each task's. No two answer the same questions.
    logs = {
        (model, task): [row | {"doc_id": f"{model}{at}"} for at, row in enumerate(rows)]
        for model in "ab"
        for task in "ab"
        for rows in [samples(300, 30 if model == task else 210)]
    }
    found = measure_file(folder_of(tmp_path, logs))["slices"]
    assert (found["scope"]["by"], found["verdict"], found["value"]) == (
        "task and model",
        "FAILS",
        4,
    )


def test_a_log_may_have_any_number_of_tasks(measure_file):
    rows = [row | {"task": at // 2, "filtered_resps": ["A"]} for at, row in enumerate(samples(420))]
    assert len(measure_file(rows).all("accuracy")) == 1 + 210


def test_models_are_compared_on_the_same_questions(measure_file, tmp_path):
    big = samples(12, 3)
    small = [sample(r["doc_id"], [-2, -1, -3], r["target"], 1 - r["acc"]) for r in big]
    logs = {(m, task): rows for m, rows in {"big": big, "small": small}.items() for task in "xy"}
    result = measure_file(folder_of(tmp_path, logs))
    accuracy = {f["scope"]["model"]: f["value"] for f in result.all("accuracy")}
    assert accuracy == {"big": 0.75, "small": 0.25}
    assert result.all("difference")


def test_tasks_may_differ_in_their_choices_and_in_having_probabilities(measure_file, tmp_path):
    two = [sample(at, np.log([0.6, 0.4]).tolist(), 0, 1.0, ["no", "yes"]) for at in range(6)]
    written = [row | {"filtered_resps": ["A"]} for row in samples(6, 3)]
    logs = {("m", "a"): samples(6, 3), ("m", "b"): two, ("m", "c"): written}
    result = measure_file(folder_of(tmp_path, logs))
    assert [finding["value"] for finding in result.all("accuracy")][:2] == [0.75, 0.5]
    assert result["ece"]["value"] == pytest.approx(0.15)
    assert "no probabilities in c." in notes(result)


def test_passes_that_an_old_log_does_not_name_are_told_apart(measure_file):
    assert "Each pass of the log (1, 2)" in notes(measure_file(samples() + samples(wrong=8)))


def test_the_library_reads_a_path_and_a_frame_and_slices_by_a_field_of_the_question(write):
    path = write("log.jsonl", samples())
    frame = {key: [row[key] for row in samples()] for key in samples()[0]}
    for source, by in ((path, "doc.subject"), (path, ["subject"]), (frame, "doc.subject")):
        report = calibration.measure(source, by=by)
        assert report["accuracy"].value == pytest.approx(2 / 3)
        assert "subject" in report["slices"].text


def test_the_choices_name_the_classes(measure_file):
    rows = [sample(at, [-1, -2], at % 2, 1.0 - at % 2, ["no", "yes"]) for at in range(8)]
    result = measure_file(rows, "--positive", "yes")
    assert result["ece"]["value"] == pytest.approx(0.5 - 1 / (1 + math.e))


@pytest.mark.parametrize("form", ["new", "old", "old, as text"])
def test_lighteval_is_ranked_as_its_grades_show(measure_file, tmp_path, form):
    # Its "acc" is normalised here: -4 over 5 characters beats -2 over 2.
    choices, numbers, golds = [" a", " long"], [-2.0, -4.0], [1, 1, 1, 0]
    if form == "new":
        rows = [
            {
                "doc": {"id": str(at), "choices": choices, "gold_index": gold, "query": "Q"},
                "metric": {"acc": gold},
                "model_response": {"logprobs": numbers, "input_tokens": [[1, 2]]},
            }
            for at, gold in enumerate(golds)
        ]
    else:
        predictions = [(n, False) if "text" in form else [n, 0.0] for n in numbers]
        own = {"example": "Q", "choices": choices, "predictions": predictions}
        rows = [own | {"gold_index": [gold], "metrics": {"acc": gold}} for gold in golds]
        rows = [{k: str(v) for k, v in row.items()} for row in rows] if "text" in form else rows
    pl.DataFrame(rows).write_parquet(path := tmp_path / "details.parquet")
    result = measure_file(path)
    assert result["accuracy"]["value"] == 0.75
    assert result["ece"]["value"] == pytest.approx(0.75 - 1 / (1 + math.exp(-0.2)))
