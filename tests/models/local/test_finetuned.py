"""A real encoder, fine-tuned for a moment."""

import pytest

from tests.stress import reader
from trueplumb import stress

pytestmark = pytest.mark.xdist_group("checkpoints")
QUIET = ("--json", "--no-save")


@pytest.fixture(scope="module")
def model(checkpoint):
    name = checkpoint("sentence-transformers/all-MiniLM-L6-v2").replace("hf:", "finetuned:")
    return f"{name},epochs=3,batch_size=8,lr=2e-4,max_length=24"


def test_it_learns_from_the_examples_that_are_not_measured(run, write, model):
    rows, examples = write("rows.csv", reader.texts(12)), write("more.csv", reader.texts(36))
    result = run("calibration", rows, f"--model={model}", f"--examples={examples}", *QUIET)
    assert result["accuracy"]["value"] == 1
    assert "trained on 24 examples" in result["model"]["text"]
    assert "nothing to learn from" in run("calibration", rows, f"--model={model}", *QUIET).err


def test_a_task_gives_it_examples_of_another_seed_for_every_question(model):
    few = f"{model},examples=8,epochs=1"
    reports = [stress.measure("log_triage", few, suites="decision", limit=4) for _ in range(2)]
    accuracies = [[f for f in report if f.id == "accuracy"] for report in reports]
    assert [f.details["failed"] for f in accuracies[0]] == [0, 0, 0]
    assert reports[0]["model"].details == reports[1]["model"].details
