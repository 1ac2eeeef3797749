"""Two stress runs, compared."""

import json
import shutil
import zlib
from pathlib import Path

import pandas as pd
import pytest

from tests.scripted import TEAMS
from tests.stress import reader
from trueplumb import TrueplumbError, stress
from trueplumb.evidence.ledger import Ledger
from trueplumb.report.report import Report

ITEMS = pd.DataFrame(
    [line.split(",") for line in reader.texts(210).splitlines()[1:]], columns=["text", "label"]
)


def number(text):
    return int("".join(filter(str.isdigit, text)) or 0)


def sound(text):
    return TEAMS[number(text) % 3]


def shy_of_capitals(*tenths):
    """Err on the texts in capitals whose number ends so."""
    return lambda text: sound(f"{number(text) + (text.isupper() and number(text) % 10 in tenths)}")


def measured(model, items=ITEMS, **options):
    return stress.measure(items, model, **{"suites": "robustness", "full": True} | options)


def checks(report):
    return {f.scope["check"]: f for f in report if f.id == "no_worse"}


@pytest.fixture(scope="module")
def old():
    return measured(shy_of_capitals(0, 1, 2))


def test_only_what_broke_since_fails_by_its_paired_share(old):
    report = stress.compare(old, measured(shy_of_capitals(0, 1, 2, 3, 4)))
    found = checks(report)
    assert {check for check, f in found.items() if f.verdict != "HOLDS"} == {"case"}
    assert (found["case"].verdict, found["case"].value) == ("FAILS", pytest.approx(0.2))
    assert all(number(w["text"]) % 10 in (3, 4) for w in found["case"].details["witnesses"])
    assert "goes from 30.0 to 50.0 points" in found["case"].text


def test_a_check_that_newly_fails_has_broken_however_soon_it_stopped():
    before, after = (measured(own, full=False) for own in (sound, shy_of_capitals(0, 1)))
    found = checks(stress.compare(before, after))["case"]
    assert (before["case"].verdict, after["case"].verdict, found.verdict) == (
        "HOLDS",
        "FAILS",
        "FAILS",
    )


def test_a_known_fault_holds_wherever_the_items_stand(old):
    assert old["case"].verdict == "FAILS"
    assert stress.compare(old, measured(shy_of_capitals(0, 1, 2), ITEMS[::-1], seed=3))
    assert stress.compare(old, measured(sound, full=False))


def test_a_loss_of_accuracy_fails_though_the_answers_are_steady(old):
    worse = measured(lambda text: sound(f"{number(text) + (number(text) % 5 == 0)}"))
    found = checks(stress.compare(old, worse))["accuracy"]
    assert (found.verdict, found.value) == ("FAILS", pytest.approx(0.2))
    assert all(w["before"]["right"] != w["after"]["right"] for w in found.details["witnesses"])


def test_a_run_without_the_items_that_broke_does_not_pass(old):
    easy = ITEMS[[number(text) % 10 != 3 for text in ITEMS.text]]
    report = stress.compare(old, measured(shy_of_capitals(3), easy))
    assert report["regression"].verdict == "INCONCLUSIVE"
    assert "21 that only the old run has count at their worst" in report["regression"].text


def test_a_run_without_a_rare_class_does_not_pass():
    rare = pd.concat([ITEMS, pd.DataFrame({"text": ["a rare one"], "label": ["other"]})])
    before, after = (measured(sound, own, suites="decision") for own in (rare, ITEMS))
    assert 'the class "other"' in stress.compare(before, after)["regression"].unseen[0]


def test_a_run_without_a_check_or_with_another_change_does_not_pass(old):
    report = stress.compare(old, measured(sound, suites="decision"))
    assert not report
    assert "case and spacing" in report["regression"].unseen[0]
    first, second = (
        measured(sound, suites=None, changes=stress.Change(own, name="mine"))
        for own in (str.upper, str.lower)
    )
    assert stress.compare(first, first)
    assert stress.compare(first, second)["regression"].unseen


def test_a_check_that_the_old_run_lacks_cannot_have_broken(old):
    found = checks(stress.compare(measured(sound, suites="decision"), old))
    assert (found["case"].verdict, found["typos"].verdict) == ("INCONCLUSIVE", "HOLDS")


@pytest.mark.parametrize("tenths", [3, 7])
def test_requests_that_failed_in_the_old_run_do_not_flatter_the_new(old, tenths):
    def down(text):
        return sound(text) if not text.isupper() or number(text) % 10 >= tenths else 1 / 0

    report = stress.compare(measured(down), old)
    found = checks(report)["case"]
    assert (found.verdict, found.details["worst"]) == ("INCONCLUSIVE", "the text in capitals")
    assert f"{tenths}0.0% of them got no reply" in found.text
    assert "resume it" in report["regression"].text


def test_a_check_that_stopped_early_in_both_asks_for_whole_runs():
    short = measured(shy_of_capitals(*range(7)), full=False)
    assert "full=True" in stress.compare(short, short)["regression"].text


def test_a_model_is_no_worse_than_itself_in_any_suite():
    def hashed(state, questions):
        def spread(question):
            weights = [1 + zlib.crc32(f"{state}{o}".encode()) % 9 for o in question.options]
            return [weight**3 / sum(w**3 for w in weights) for weight in weights]

        return {name: spread(question) for name, question in questions.items()}

    suites = ["calibration", "ordinal", "decision"]
    report = measured(hashed, "support_tickets", suites=suites, limit=80, tolerance=0.2)
    found = [f for f in stress.compare(report, report, tolerance=0.2) if f.id == "no_worse"]
    for check in ("calibration", "unknowable", "ladder", "decision_value"):
        assert {f.verdict for f in found if f.scope["check"] == check} == {"HOLDS"}
    assert {f.value for f in found} == {0}


def test_a_worse_calibration_fails():
    def sure(probability):
        def model(text):
            answer = sound(f"{number(text) + (number(text) % 5 < 2)}")
            return {t: probability if t == answer else (1 - probability) / 2 for t in TEAMS}

        return measured(model, suites="calibration")

    assert checks(stress.compare(sure(0.6), sure(0.99)))["calibration"].verdict == "FAILS"
    assert stress.compare(sure(0.9), sure(0.91))


def test_the_command_gates_and_keeps_one_report_that_verifies_alone(run, write, tmp_path):
    file = write("texts.csv", reader.texts(60))
    for name in ("caseless", "literal", "caseless"):
        model = f"--model=python:tests.stress.reader:{name}"
        run("stress", file, model, "--suite=robustness,calibration", "--full")
    runs = sorted(tmp_path.glob("results/2*"))
    result = run("compare", *runs, "--gate", "--junit=out.xml")
    assert (result.code, result.words.count("FAILS Case and spacing")) == (3, 1)
    for folder in runs:
        shutil.rmtree(folder)
    assert run("verify", "latest").code == 0
    (folder,) = tmp_path.glob("results/2*")
    plot = next(
        p for p in (folder / "report.html").read_text().split("<svg") if "Probability of" in p
    )
    assert all(name in plot for name in ("literal", "(run 1)", "(run 3)"))
    assert "Smooth ECE" in (folder / "report.tex").read_text()
    assert json.loads(run("show", "--tolerance=0.9", "--json").out)["findings"][0]["value"] == 0
    assert "cannot be compared" in run("compare", folder, folder).err


def test_runs_of_other_items_share_a_report_and_no_pass(old):
    other = measured("mock", "log_triage", suites="calibration", limit=8)
    renamed = measured("mock", ITEMS[:9].assign(text=list("abcdefghi")), suites="calibration")
    for pair in ((old, other), (measured("mock", ITEMS[:9], suites="calibration"), renamed)):
        head = stress.compare(*pair)["regression"]
        assert (head.verdict, head.n) == ("INCONCLUSIVE", 0)


def test_a_run_that_stopped_does_not_pass(old):
    plan, ledger = measured(sound).source
    stopped = Report([], list, (plan, Ledger(lines=list(ledger.lines())[:-20])))
    assert "must be resumed" in stress.compare(old, stopped)["regression"].unseen[-1]


def test_a_run_of_the_last_release_is_compared_and_a_frozen_comparison_is_derived_again(run):
    frozen = Path(__file__).parents[1] / "frozen"
    head = stress.compare(*[frozen / "format-1-asked"] * 2)["regression"]
    assert (head.value, head.unseen) == (0, ())
    assert head.n > 0
    again = run("show", frozen / "format-2-regression", "--tolerance=0.04", "--json")
    assert (again["regression"]["n"], len(again.all("no_worse"))) == (4, 4)


def test_only_runs_of_stress_are_taken(old):
    with pytest.raises(TrueplumbError, match="reports of stress"):
        stress.compare(old, [0.5])
