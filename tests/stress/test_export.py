"""A stress run's answers, as `calibration` takes them."""

import pytest

from tests.stress import reader

QUIET = ("--json", "--no-save")


def test_calibration_gives_the_runs_own_figures_by_name_folder_or_latest(run, write, tmp_path):
    file = write("texts.csv", reader.texts(90) + ",billing\n")
    stressed = run("stress", file, "--model=mock", "--suite=calibration", "--json")
    (folder,) = tmp_path.glob("results/2*")
    for name in (folder.name[:12], "latest", folder):
        found = run("calibration", name, "--json")
        for id_ in ("accuracy", "ece", "smooth_ece", "nll"):
            assert found[id_]["value"] == pytest.approx(stressed[id_]["value"])
        assert found["rows"]["details"]["set_aside"] == 1
    assert (
        "Name a file, or a run of stress"
        in run("calibration", max(tmp_path.glob("results/2*"))).err
    )


def test_each_model_is_compared_on_each_question(run):
    models = ("--model=mock", "--model=mock,skill=0.5,name=weak")
    stressed = run("stress", "log_triage", *models, "--suite=decision", "--limit=20", "--json")
    found = run("calibration", "latest", *QUIET)
    ours, theirs = (
        {(f["scope"]["model"], f["scope"]["type"]): f["value"] for f in own.all("accuracy")}
        for own in (stressed, found)
    )
    assert theirs == pytest.approx(ours)
    assert found.all("difference")


def test_extra_items_are_left_out_and_bare_labels_have_their_accuracy(run, write):
    rare = "".join(f"a refund {at},returns\n" for at in range(40))
    common = "".join(f"an invoice {at},billing\n" for at in range(900))
    file, model = (
        write("t.csv", f"text,label\n{common}{rare}"),
        "python:tests.stress.reader:wordless",
    )
    stressed = run("stress", file, f"--model={model}", "--suite=decision", "--limit=190", "--json")
    found = run("calibration", "latest", *QUIET)
    assert found["accuracy"]["n"] == stressed["accuracy"]["n"] < 190


def test_questions_of_one_type_are_each_a_slice(run, write):
    def item(at):
        asked = {name: {"type": "noul", "ground_truth": at % 2 == 0} for name in ("one", "two")}
        return {"task_id": at, "state": f"text {at}", "questions": asked}

    run("stress", write("m.jsonl", list(map(item, range(20)))), "--model=mock", "--suite=decision")
    found = run("calibration", "latest", *QUIET).findings
    assert {"one", "two"} <= {value for f in found for value in f["scope"].values()}
