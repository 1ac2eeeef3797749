"""The command, the library and the page take the same options."""

import subprocess
import sys
from types import SimpleNamespace

import pytest

from tests.stress import reader
from trueplumb import TrueplumbError, stress
from trueplumb.evidence.bundle import Bundle
from trueplumb.options import ColumnOrFile
from trueplumb.runs.page import Preview
from trueplumb.stress.instrument import INSTRUMENT
from trueplumb.stress.options import StressOptions
from trueplumb.stress.page import PAGE


def test_a_task_is_an_argument_or_an_option(run):
    flags = ("--model=mock", "--suite=decision", "--limit=6", "--json", "--no-save")
    given = run("stress", "log_triage", *flags)["accuracy"]
    assert run("stress", "--task=log_triage", *flags)["accuracy"] == given
    report = stress.measure(task="log_triage", model="mock", suites="decision", limit=6)
    assert report["accuracy"].value == given["value"]
    assert "choose a task" in run("stress", *flags).err
    assert "Name one task" in run("stress", "log_triage", "--task=log_triage", *flags).err


def test_the_library_takes_several_functions_and_a_column_of_labels(write):
    file = write("texts.csv", reader.texts(9).replace("label", "desk", 1))
    report = stress.measure(
        file, [reader.literal, reader.caseless], labels="desk", suites="decision"
    )
    assert [f.scope["model"] for f in report if f.id == "accuracy"] == ["literal", "caseless"]
    assert report["difference"].value == 0


def test_the_library_is_told_of_keywords_and_not_of_flags():
    with pytest.raises(TrueplumbError, match=r"^labels= describes a table"):
        stress.measure("log_triage", "mock", labels="desk")
    frame = {"text": ["a", "b"], "label": ["x", "y"]}
    assert "give ordered=True" in stress.measure(frame, "mock", suites="ordinal")["suite"].text


def test_an_empty_name_does_not_stand_for_every_suite(run):
    assert "There is no suite" in run("stress", "log_triage", "--model=mock", "--suite=").err


def test_the_options_come_without_the_work():
    code = "import sys, trueplumb.stress.commands; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_the_preview_reads_a_file_and_opens_no_other_that_a_column_names(write):
    file, labels = write("texts.csv", reader.texts(6)), write("labels.csv", reader.texts(6))
    options = StressOptions(sources=file, model="mock", suite="decision", dry_run=True)
    PAGE.preview(INSTRUMENT, options, preview := Preview())
    assert (preview.roles["label"], len(preview.estimates)) == ("true label", 1)
    gold = ColumnOrFile(str(labels), may_be_file=False)
    with pytest.raises(TrueplumbError, match="column"):
        PAGE.preview(INSTRUMENT, options.model_copy(update={"gold": gold}), Preview())


def test_the_page_shows_more_pairs_than_a_finding_holds(run, write, tmp_path):
    model = "--model=python:tests.stress.reader:literal"
    result = run("stress", write("t.csv", reader.texts(30)), model, "--suite=robustness", "--json")
    bundle = Bundle(next(tmp_path.glob("results/2*")))
    opened = SimpleNamespace(bundle=bundle, kept=lambda make: make(bundle))
    shown = PAGE.views["pairs"](opened, result.findings.index(result["case"]))["items"]
    assert (len(shown), shown[:3]) == (20, result["case"]["details"]["witnesses"])


def test_the_demo_takes_the_terms_of_its_command(run, tmp_path):
    result = run("demo", "stress", "--limit=2", "--dry-run")
    assert (result.code, "dry run" in result.words, list(tmp_path.iterdir())) == (0, True, [])


@pytest.mark.parametrize("column", ["", ":label"])
def test_the_library_takes_a_file_of_labels(write, column):
    texts, labels = zip(*(line.split(",") for line in reader.texts(9).splitlines()), strict=True)
    file = write("texts.csv", "\n".join(texts))
    gold = write("gold.csv", "\n".join(labels))
    report = stress.measure(
        file, reader.literal, labels=f"{gold}{column}" if column else gold, suites="decision"
    )
    assert (report["accuracy"].value, report["accuracy"].n) == (1, 9)
