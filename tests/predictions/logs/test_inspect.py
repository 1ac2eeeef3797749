"""Inspect and promptfoo. The samples are SmolLM2's, less their events and tracebacks."""

import json
import math
import zipfile
from pathlib import Path

import pytest

from trueplumb.files.reader import read_records

REAL = Path(__file__).parent / "samples"


def reading(result):
    return result["rows"]["details"]


def sample(id_, value, answer="B", pieces=("ANSWER", ":", " B"), **more):
    content = [{"token": piece, "logprob": math.log(0.5)} for piece in pieces]
    output = {"model": "m", "choices": [{"logprobs": {"content": content}}]}
    scores = {"choice": {"value": value, "answer": answer}}
    return {"id": id_, "epoch": 1, "target": "C", "output": output, "scores": scores} | more


def log(samples, **header):
    start = {"version": 2, "status": "success", "eval": {"task": "t", "model": "m"}}
    return json.dumps(start | header | {"samples": samples, "reductions": [{"scorer": "choice"}]})


@pytest.mark.parametrize(("name", "rows", "failed"), [("eval", 22, 2), ("json", 11, 1)])
@pytest.mark.parametrize("flags", [[], ["--correct", "includes"]])
def test_accuracy_is_inspects_own(measure_file, name, rows, failed, flags):
    result = measure_file(REAL / f"inspect.{name}", *flags)
    assert result["accuracy"]["value"] == pytest.approx(10 / 11)
    assert (result["rows"]["value"], len(reading(result)["set_aside_rows"])) == (rows, failed)
    assert "no reply" in reading(result)["set_aside_rows"][0]["cause"]


def test_epochs_are_groups_and_the_probability_is_that_of_the_scored_answer(measure_file):
    result, squares = measure_file(REAL / "inspect.eval", "--by", "half"), []
    assert "count as 12 groups" in " ".join(reading(result)["reading_notes"])
    assert result["auroc"]["floor"]["p95"] <= 1
    for _, own in read_records(REAL / "inspect.eval"):
        if score := (own.get("scores") or {}).get("pattern"):
            tokens = own["output"]["choices"][0]["logprobs"]["content"]
            rest = tokens[[token["token"] for token in tokens].index(" is") + 1 :]
            n = next(
                n for n in range(9) if score["answer"] in "".join(t["token"] for t in rest[:n])
            )
            chance = math.exp(sum(token["logprob"] for token in rest[:n]))
            squares.append((chance - (score["value"] == "C")) ** 2)
    assert result["brier"]["value"] == pytest.approx(sum(squares) / 22, abs=1e-3)


def test_a_log_with_no_probabilities_says_how_to_get_them(run, data):
    words = run("calibration", data / "logs" / "inspect-arc.json", "--no-save").words
    assert "33.3%" in words
    assert "--logprobs --top-logprobs 5" in words


def test_c_means_correct_and_shuffled_choices_keep_the_letter_that_was_said(measure_file):
    rows = [sample(at, "CCCI"[at], answer="D", choices=[*"wxyz"]) for at in range(4)]
    result = measure_file(log(rows), name="log.json")
    assert [result["accuracy"]["value"], result["ece"]["value"]] == pytest.approx([0.75, 0.25])


def test_a_reply_with_no_answer_is_still_a_mistake(measure_file):
    rows = [sample(1, "C"), sample(2, "I", answer="", pieces=["I", " do", " not", " know"])]
    result = measure_file(log(rows), name="log.json")
    assert result["accuracy"]["value"] == 0.5
    assert result["brier"]["value"] == pytest.approx((0.5**2 + 0.5**8) / 2)


def test_partial_credit_is_wrong_and_inspects_figure_is_given(measure_file):
    result = measure_file(log([sample(at, "CPII"[at]) for at in range(4)]), name="log.json")
    assert result["accuracy"]["value"] == 0.25
    assert "average 0.375" in " ".join(reading(result)["reading_notes"])


def test_a_key_of_a_score_and_a_stated_confidence_are_named(measure_file):
    rows = [sample(at, {"ok": at > 0, "len": 7}, metadata={"sure": 0.95}) for at in range(4)]
    result = measure_file(log(rows), "--confidence", "metadata.sure", name="log.json")
    assert [result["accuracy"]["value"], result["ece"]["value"]] == pytest.approx([0.75, 0.2])


def test_samples_that_a_run_never_reached_count_against_a_pass(measure_file):
    rows = [sample(at, "CI"[at % 2]) for at in range(3_000)]
    planned = {"task": "t", "dataset": {"sample_ids": list(range(4_000))}}
    assert measure_file(log(rows), "--gate", name="log.json").code == 0
    result = measure_file(log(rows, status="cancelled", eval=planned), "--gate", name="log.json")
    assert result.code != 0
    assert result.anyway("rows")["details"]["set_aside"] == 1_000


def test_an_older_archive_of_a_run_that_has_not_ended(measure_file, tmp_path):
    with zipfile.ZipFile(path := tmp_path / "log.eval", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("_journal/start.json", json.dumps({"eval": {"task": "t"}}))
        for at in (10, 2, 1):
            archive.writestr(f"samples/{at}_epoch_1.json", json.dumps(sample(at, "I")))
        archive.writestr("samples/3_epoch_1.json", "{broken")
        with pytest.warns(UserWarning, match="Duplicate"):
            archive.writestr("samples/2_epoch_1.json", json.dumps(sample(2, "C")))
    result = measure_file(path)
    assert result["accuracy"]["value"] == pytest.approx(1 / 3)
    assert [row["line"] for row in reading(result)["set_aside_rows"]] == [3]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (log([]), "holds no samples"),
        (log([sample(1, "C"), sample(2, "C")])[:-90], "cut short"),
        (log([sample(1, 0.3), sample(2, 0.8)]), "not as right or wrong"),
        (log([sample(1, "C", scores=None, error={"message": "no key"})]), "no key"),
        ((REAL / "inspect.eval").read_bytes()[:9_000], "damaged or cut short"),
    ],
    ids=range(5),
)
def test_a_log_that_cannot_be_measured_says_why(measure_file, content, cause):
    assert cause in measure_file(content, name="log.json").err


def result_of(provider, test, success, **more):
    return {
        "provider": {"id": provider, "label": ""},
        "prompt": {"raw": f"Say {test}", "label": "Say {{n}}"},
        "vars": {"n": test},
        "response": {"output": "Yes", "logProbs": [math.log(0.8), math.log(0.5)]},
        "success": success,
        "score": 0.9,
        "error": None if success else "Expected output to be No",
        "gradingResult": {"pass": success},
    } | more


def test_promptfoos_providers_are_compared_and_only_errors_are_set_aside(measure_file):
    rows = [result_of(p, at, at < n) for p, n in {"a": 4, "b": 1}.items() for at in range(5)]
    rows += [result_of(p, 5, False, failureReason=2, gradingResult=None) for p in "ab"]
    summary = {"version": 3, "prompts": [{"raw": "Say {{n}}"}], "results": rows}
    for document in (summary, {"evalId": "e", "results": summary}, rows):
        result = measure_file(json.dumps(document), name="output.json")
        assert [finding["value"] for finding in result.all("accuracy")] == pytest.approx([0.8, 0.2])
        assert [finding["value"] for finding in result.all("ece")] == pytest.approx([0.4, 0.2])
        assert result["rows"]["details"]["set_aside"] == 2


def test_two_settings_of_one_provider_are_not_pooled(measure_file):
    rows = [result_of("a", at, at < 1 + 3 * n, promptIdx=n) for n in (0, 1) for at in range(5)]
    assert [f["value"] for f in measure_file(rows).all("accuracy")] == pytest.approx([0.2, 0.8])


def test_promptfoos_score_is_no_probability(run, write):
    rows = [result_of("a", at, at < 3, response={"output": "Yes"}) for at in range(4)]
    words = run("calibration", write("output.jsonl", rows), "--no-save").words
    assert "75.0%" in words
    assert "passthrough" in words


def test_models_that_saw_the_choices_in_other_orders_are_compared(measure_file, tmp_path):
    for model, letters in {"one": "AB", "two": "BA"}.items():
        rows = [
            sample(at, "CI"[at < 3], letters[(at + (at < 3)) % 2], target=letters[at % 2])
            for at in range(12)
        ]
        (tmp_path / f"{model}.json").write_text(log(rows, eval={"task": "t", "model": model}))
    assert measure_file(tmp_path).all("difference")


def test_a_run_that_died_before_its_first_sample_stops_a_folder(measure_file, tmp_path):
    (tmp_path / "a.json").write_text(log([sample(1, "C")]))
    (tmp_path / "b.json").write_text(log([], status="error"))
    assert "take b.json out of the folder" in measure_file(tmp_path).err


def test_chunked_samples_are_refused_by_name(measure_file, tmp_path):
    with zipfile.ZipFile(path := tmp_path / "a.eval", "w") as archive:
        archive.writestr("header.json", log([]))
        archive.writestr("samples/1_epoch_1/sample.json", json.dumps(sample(1, "C")))
    assert "chunked" in measure_file(path).err


def test_an_unscored_first_sample_does_not_choose_the_scorer(measure_file):
    result = measure_file(log([sample(1, math.nan), sample(2, "C")]), name="log.json")
    assert (result["accuracy"]["value"], reading(result)["set_aside"]) == (1, 1)
