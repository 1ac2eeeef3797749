import json
import shutil
from pathlib import Path

import polars as pl
import pytest

from tests.judge.parts import JUDGE, RUDE, chat, folder, marked, rude
from trueplumb import judge as library
from trueplumb import registry
from trueplumb.engine.watcher import Quiet
from trueplumb.errors import InputError, UsageError
from trueplumb.evidence.bundle import Bundle
from trueplumb.judge.checks import judgments
from trueplumb.judge.instrument import INSTRUMENT
from trueplumb.judge.options import JudgeOptions
from trueplumb.judge.page import PAGE
from trueplumb.judge.sections import record, sentences
from trueplumb.runs.page import Preview

FROZEN = Path(__file__).parent / "frozen"
LABELLED = [*rude([1] * 8, rude="fail"), *rude([0] * 40, rude="pass")[8:]]


def test_run_validates_once_labels_are_named(judge):
    plain, named = judge(LABELLED), judge(LABELLED, "--labels=chats.jsonl")
    assert (plain.all("sensitivity"), named["sensitivity"]["value"]) == ([], 1)
    assert named["trust"] == judge(LABELLED, command="validate")["trust"]


def test_a_pack_is_never_a_folder_of_that_name(judge, write, tmp_path):
    (tmp_path / "general-safety").mkdir()
    write("general-safety/own.yaml", RUDE)
    for flag, check in (("--pack", "unsafe-reply"), ("--checks", "own")):
        result = judge(rude([0]), flag, "general-safety")
        assert {finding["scope"]["check"] for finding in result.all("check")} == {"rude", check}


def test_only_a_command_falls_back_on_the_latest_run(judge, run):
    judge(rude([0]))
    assert "has every answer" in run("judge", "run").err
    with pytest.raises(UsageError, match="Give the conversations"):
        INSTRUMENT.run(JudgeOptions(pack="general-safety"), Quiet())


def test_the_page_is_offered_no_text_that_is_opened():
    offered = JudgeOptions.definitions("page")
    assert "thresholds" not in offered
    assert {offered[name].option.takes for name in ("sources", "checks", "labels")} == {"file"}
    with pytest.raises(UsageError, match="give one of"):
        JudgeOptions(pack="../general-safety")


def test_a_preview_stops_at_labels_that_cannot_be_read(write):
    files = {"sources": write("c.jsonl", LABELLED), "checks": write("rude.yaml", RUDE)}
    terms = files | {"model": JUDGE.partition("=")[2], "dry_run": True}
    PAGE.preview(INSTRUMENT, JudgeOptions(**terms), preview := Preview())
    assert (preview.read_as, len(preview.estimates)) == (
        "Read as 40 conversations, for 1 check.",
        1,
    )
    with pytest.raises(InputError, match='no column "grade"'):
        PAGE.preview(INSTRUMENT, JudgeOptions(**terms, gold="grade"), Preview())


def test_the_library_takes_every_option_and_names_it_as_a_keyword(write):
    check, chats = write("rude.yaml", RUDE), rude([0.5] * 20, bad="yes")
    report = library.measure(chats, check, marked, thresholds="0.1,0.4", limit=5)
    assert report["check"].details["counts"]["FAIL"] == 5
    with pytest.raises(InputError, match='failed="VALUE"'):
        library.measure(chats, check, marked, labels=[{"id": "c0", "grade": "x"}], gold="grade")


@pytest.mark.parametrize("name", ["converse", "judge", "judges"])
def test_derived_findings_hold_no_sentence(name):
    bundle, instrument = Bundle(FROZEN / f"format-1-{name}"), registry.instrument(name)
    derived = instrument.derive(bundle.plan(), bundle.ledger())
    assert not any(f.text or "lead" in f.details or " " in "".join(f.unseen) for f in derived)
    assert all(finding.text for finding in instrument.worded(derived))


def test_a_rewording_does_not_fail_verify(judge, run, monkeypatch):
    judge([*LABELLED, chat("cut", "Hi", "")], command="validate")
    monkeypatch.setattr(sentences, "counted", lambda n, noun: f"{noun} x{n}")
    monkeypatch.setattr(record, "rule", lambda _: ["Another rule."])
    assert run("verify").code == 0


def test_a_reworded_explanation_fails_neither_a_new_run_nor_an_old_one(judge, run, monkeypatch):
    made = folder(judge([*LABELLED, chat("open", "Hi", "[rude=0.5]")], command="validate"))
    assert "wording" not in run("verify", made).words
    monkeypatch.setattr(judgments, "in_words", lambda _: "something else")
    verified = run("verify", made)
    assert (verified.code, "judgments.jsonl" in verified.words) == (0, True)
    old = Path(shutil.copytree(FROZEN / "format-1-judge", "old"))
    # Method 2 bounds the ECE otherwise.
    differences = json.loads(run("verify", old, "--json").out)["differences"]
    assert [own for own in differences if not own.startswith("ece ")] == []
    card = made / "card.md"
    card.write_text(card.read_text().replace("<!-- end", "A reader's own note.\n<!-- end"))
    for bundle in (made, old):
        assert run("judge", "card", bundle).code == run("verify", bundle).code == 0
        assert "something else" in (bundle / "judgments.jsonl").read_text()
        assert "A reader's own note." in (bundle / "card.md").read_text()


@pytest.mark.parametrize("kind", [None, "calibrated_claim"])
def test_a_judges_probability_keeps_its_own_kind(judge, kind):
    found = judge(LABELLED, command="validate", model=f"{JUDGE},kind={kind}" if kind else JUDGE)
    assert found["ece"]["details"].get("probability_kind") == kind


def test_verify_still_compares_the_evidence_of_a_pass(judge, run, monkeypatch):
    judge(rude([0, 0]))
    monkeypatch.setattr(judgments.Visited, "quote", lambda *_: "Other words")
    assert "verdicts_sha256" in run("verify").words


def test_a_setting_takes_the_option_of_its_name(judge, run):
    made = folder(judge(LABELLED, "--trust=0.6", "--limit=30"))
    again = folder(run("judge", "validate", made, "--tolerance=0.2", "--json"))
    settings = Bundle(again).record().settings
    assert (settings["trust"], settings["limit"], settings["measure"]["tolerance"]) == (
        0.6,
        30,
        0.2,
    )


def test_a_comparison_keeps_its_quotes_as_data():
    bundle, instrument = Bundle(FROZEN / "format-1-judges"), registry.instrument("judges")
    derived = instrument.derive(bundle.plan(), bundle.ledger())
    assert "cases" not in derived[1].details
    stored = bundle.findings().findings[1].details["cases"]
    assert instrument.worded(derived)[1].details["cases"] == stored != []


def test_a_saved_run_keeps_its_seed(judge, run):
    judge(LABELLED, command="validate")
    assert "--seed cannot apply" in run("judge", "validate", "--seed=1").err


def test_a_sheet_is_named_for_the_workbook_and_not_for_its_labels(run, write):
    pl.DataFrame({"id": ["a"], "prompt": ["Hi"], "reply": ["Hello"]}).write_excel("t.xlsx", "Chats")
    files = "--labels", write("l.csv", "id,rude\na,pass\n"), "--checks", write("rude.yaml", RUDE)
    result = run("judge", "validate", "t.xlsx", "--sheet=Chats", *files, JUDGE, "--json")
    assert result["corrected"]["n"] == 1
