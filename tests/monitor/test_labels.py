"""Labels that come for some rows only, and the audit that makes up for them."""

import numpy as np
import polars as pl
import pytest

from tests.monitor.logs import labelled_where, policy_with, tickets
from trueplumb import monitor

ESCALATED, WRONG = pl.col("confidence") < 0.9, pl.col("label") != pl.col("predicted")


@pytest.mark.parametrize("declared", [False, True])
@pytest.mark.parametrize("error", [0.01, 0.3])
def test_labels_for_escalated_rows_conclude_nothing(error, declared):
    rows = labelled_where(tickets(5_000, error), ESCALATED)
    report = monitor.measure(rows, policy=policy_with(), random_labels=declared)
    assert (report["monitor"].verdict, report["error"].value) == ("INCONCLUSIVE", None)


@pytest.mark.parametrize(("error", "verdict"), [(0.04, "INCONCLUSIVE"), (0.1, "FAILS")])
def test_complaints_raise_an_alarm_only_if_they_alone_break_the_promise(error, verdict):
    report = monitor.measure(labelled_where(tickets(6_000, error), WRONG), policy=policy_with())
    assert report["monitor"].verdict == verdict


def test_mistakes_that_are_never_labelled_earn_no_pass():
    report = monitor.measure(labelled_where(tickets(9_000, 0.07), ~WRONG), policy=policy_with())
    assert report["monitor"].verdict == "INCONCLUSIVE"


@pytest.mark.parametrize(("error", "verdict"), [(0.01, "HOLDS"), (0.15, "FAILS")])
def test_labels_that_are_said_to_be_random_are_used_as_they_are(error, verdict):
    rows = labelled_where(tickets(12_000, error), pl.col("id") % 12 == 0)
    assert monitor.measure(rows, policy=policy_with())["monitor"].verdict == "INCONCLUSIVE"
    watch = monitor.Monitor(policy_with(), random_labels=True).add(rows)
    assert watch.report()["monitor"].verdict == verdict
    watch.add(tickets(2_000, start=12_000).drop("label"))
    assert watch.report()["monitor"].verdict == verdict.replace("HOLDS", "INCONCLUSIVE")


def test_labels_that_are_not_due_are_left_out_only_on_request():
    rows = labelled_where(tickets(6_000, 0.02), pl.col("id") < 5_000)
    assert "say lag=1000" in monitor.measure(rows, policy=policy_with())["monitor"].text
    report = monitor.measure(rows, policy=policy_with(), lag=1_000)
    assert (report["monitor"].verdict, report["error"].details["last"]) == ("HOLDS", 5_000)


def audited(days, ignored=0):
    watch = monitor.Monitor(policy_with(), audit=200)
    for day, error in enumerate(days):
        rows = tickets(3_000, error, 3_000 * day)
        sheet = watch.add(
            labelled_where(rows, ESCALATED | (WRONG & (pl.col("id") % 4 == 0)))
        ).sheet()
        assert 160 < len(sheet["id"]) < 240
        if day >= ignored:
            truth = rows["label"][np.array(sheet["id"], int) - 3_000 * day]
            watch.label(sheet | {"true_label": truth})
            assert min(map(int, watch.sheet().get("id", [0]))) < 3_000 * day + 1
    return watch.report()


def test_an_audit_shows_a_sound_policy_even_after_sheets_that_nobody_filled_in():
    report = audited([0.01] * 6, ignored=1)
    assert (report["monitor"].verdict, report["error"].details["source"]) == ("HOLDS", "sample")
    assert report["error"].details["first"] > 2_900


def test_an_audit_catches_a_change():
    found = audited([0.03, 0.03, 0.16, 0.16])["error"].details["alarm"]
    assert found["source"] == "sample"
    assert found["earliest"] <= 6_001 < found["row"]


@pytest.mark.parametrize("has_ids", [True, False])
def test_the_sheet_is_known_again_as_a_spreadsheet_saves_it(look, csv, write, tmp_path, has_ids):
    rows = tickets(2_000, 0.5).with_columns(text=pl.format("=ticket {}", "id"))
    log = labelled_where(rows, ESCALATED)
    first = look(csv("day.csv", log if has_ids else log.drop("id")))
    assert first["monitor"]["verdict"] == "INCONCLUSIVE"
    assert "say nothing about the others" in first["monitor"]["text"]
    sheet = pl.read_csv(max(tmp_path.glob("results/2*/to-label.csv")))
    assert 40 <= len(sheet) <= 60
    assert (sheet["confidence"] >= 0.9).all()
    truth = rows["label"][sheet["text"].str.strip_prefix("'=ticket ").cast(int)]
    filled = (
        sheet.with_columns(true_label=truth.str.to_uppercase()).reverse().write_csv(separator=";")
    )
    back = look(*["--labels"] * has_ids, write("back.csv", filled))
    assert (back["monitor"]["verdict"], back["monitor"]["n"]) == ("FAILS", 2_000)
    assert back["watch"]["details"]["to_label"] == 0


def test_another_watchs_sheet_labels_no_row_of_this_one(look, csv, tmp_path):
    look(csv("a.csv", tickets(300).drop("id", "label")))
    sheet = pl.read_csv(max(tmp_path.glob("results/2*/to-label.csv")))
    back = csv("back.csv", sheet.with_columns(true_label=pl.lit("billing")))
    other = look("a.csv", "--restart", "--labels", back)["watch"]["details"]
    assert other["labelled"] == 0
    assert "Left out, since they are of no row of this watch: 50 labels." in other["notes"]


def test_labels_may_come_before_their_rows_and_in_another_format(look, csv, write):
    rows = tickets(400).with_columns(id=pl.format("req-{}", "id"))
    early = write("labels.jsonl", rows.select("id", verdict="label").to_dicts())
    assert look("--labels", early)["watch"]["details"]["labelled"] == 0
    found = look(csv("day.csv", rows.drop("label")))
    wrong = rows.filter(~ESCALATED).select(WRONG.mean()).item()
    assert found["error"]["value"] == pytest.approx(wrong)


def test_labels_with_no_ids_go_by_position_beside_their_one_log(look, csv):
    rows = tickets(300).drop("id")
    labels = csv("labels.csv", rows.select("label"))
    assert (
        look(csv("day.csv", rows.drop("label")), "--labels", labels)["watch"]["details"]["labelled"]
        == 300
    )
    assert "Late labels are joined by id" in look("--labels", labels).err


def test_labels_spelt_otherwise_are_refused_and_a_new_class_is_a_mistake():
    rows = tickets(600, 0.0)
    with pytest.raises(ValueError, match="are not spelt as the model's answers are"):
        monitor.measure(rows.with_columns(label=pl.lit("Rechnung")), policy=policy_with())
    shipped, p = policy_with(classes=["billing", "returns"]), [[0.95, 0.05]] * 100
    report = monitor.measure(p, ["billing"] * 90 + ["biling"] * 4 + ["fraud"] * 6, policy=shipped)
    assert (report["error"].value, report["error"].details["unlabelled"]) == (6 / 96, 4)


def test_the_models_own_answer_is_not_taken_for_the_truth():
    frame = pl.DataFrame({"p_a": [0.95] * 500, "p_b": 0.05, "answer": "a"})
    report = monitor.measure(frame, policy=policy_with(classes=["a", "b"]))
    assert (report["monitor"].verdict, report["watch"].details["labelled"]) == ("INCONCLUSIVE", 0)
