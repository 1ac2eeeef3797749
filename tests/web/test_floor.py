import json

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.web.parts import alert, as_csv, predictions
from trueplumb import calibration
from trueplumb.web.app import STATIC


@pytest.fixture
def page(tab, tmp_path):
    (alone := tmp_path / "floor.html").write_bytes((STATIC / "floor.html").read_bytes())
    return tab(alone.as_uri(), offline=True)


def enter(page, **values):
    page.locator(f"[value={'pasted' if 'predictions' in values else 'figures'}]").check()
    page.evaluate(
        "values => { for (const name in values) form.elements[name].value = values[name]; update(); }",
        values,
    )
    shown = page.evaluate(
        "[...result.querySelectorAll('[value]')].map((own) => [own.id, +own.getAttribute('value')])"
    )
    return dict(shown)


def test_figures_get_the_librarys_floor_reading_and_rows(page, run):
    for rows, accuracy, ece, bins in [
        (30, 0.6, 0.1, 10),
        (105, 0.8, 0.074, 10),
        (300, 0.85, 0.09, 15),
        (2000, 0.99, 0.02, 10),
        (1_000_000, 0.76, 0.001, 10),
        (500, 0.2, 0.03, 5),
    ]:
        shown = enter(page, rows=rows, accuracy=accuracy, ece=ece, bins=bins)
        ours = run(
            "floor", "--rows", rows, "--accuracy", accuracy, "--ece", ece, "--bins", bins, "--json"
        )["departure"]
        assert [shown["mean"], shown["p95"]] == pytest.approx(
            list(ours["floor"].values()), rel=0.04
        )
        assert shown["needed"] == pytest.approx(ours["rows_needed"], rel=0.1)
        assert page.locator("#verdict").inner_text() == ours["verdict"]


def test_pasted_rows_get_the_librarys_figures_and_verdict(page):
    verdicts = set()
    for seed, (rows, power, places) in enumerate(
        [
            (12, 1, 5),
            (100, 1, 5),
            (400, 1.3, 2),
            (400, 3, 1),
            (900, 1.35, 5),
            (3000, 1, 2),
            (20_000, 1.2, 5),
            (60, 0, 0),
        ]
    ):
        confidence, right = predictions(rows, seed, power)
        confidence = confidence.round(places)
        shown = enter(page, predictions=as_csv(confidence, right))
        ours = calibration.measure(confidence=confidence, correct=right)["calibration"]
        assert shown["ece"] == pytest.approx(ours.value, abs=1e-9)
        assert json.loads(page.locator("#reading").get_attribute("data-interval")) == pytest.approx(
            ours.interval, abs=1e-5
        )
        assert [shown["mean"], shown["p95"]] == pytest.approx(
            [ours.floor.mean, ours.floor.p95], rel=0.05
        )
        assert shown.get("needed", 0) == pytest.approx(ours.rows_needed or 0, rel=0.15)
        assert page.locator("#verdict").inner_text() == ours.verdict
        verdicts.add(ours.verdict)
    assert len(verdicts) == 3


def rows_of_each_kind():
    """Yield files that need the rules on rare outcomes, two classes and missing predictions."""
    rng = np.random.default_rng(0)

    def csv(header, *columns):
        return "\n".join([header, *(",".join(map(str, row)) for row in zip(*columns, strict=True))])

    for rows, times in ((2000, 1), (2000, 4), (2000, 0.2), (8000, 1)):
        chance = rng.uniform(0.005, 0.035, rows).round(4)
        came = (rng.random(rows) < times * chance).astype(int)
        yield csv("label,probability", came, chance)
        yield csv("correct,confidence", 1 - came, (1 - chance).round(4))
    for rows in (300, 900):
        yield csv("correct,confidence", [1] * rows, [0.9999] * rows)
    for lean in (0, 0.14):
        chance = rng.uniform(0.15, 0.85, 3000).round(4)
        came, said = (rng.random(3000) < chance + lean).astype(int), (chance > 0.5).astype(int)
        sure = np.maximum(chance, 1 - chance).round(4)
        yield csv("y_true,y_hat,confidence", came, said, sure)
        yield csv("label,correct,confidence", np.array(["a", "b"])[came], 1 * (came == said), sure)
    confidence, right = predictions(3000)
    for lost in (10, 200):
        yield csv(
            "id,correct,confidence", range(3000), 1 * right, [*[""] * lost, *confidence[lost:]]
        )


def test_each_rule_of_the_verdict_is_the_librarys(page, measure_file):
    verdicts = []
    for text in rows_of_each_kind():
        shown, ours = enter(page, predictions=text), measure_file(text)["calibration"]
        assert page.locator("#verdict").inner_text() == ours["verdict"], text[:80]
        assert shown["ece"] == pytest.approx(ours["value"], abs=1e-9)
        interval = json.loads(page.locator("#reading").get_attribute("data-interval"))
        assert interval == pytest.approx(ours["interval"], abs=1e-5)
        assert shown.get("needed", 0) == pytest.approx(ours["rows_needed"] or 0, rel=0.15)
        verdicts.append(ours["verdict"])
    assert min(map(verdicts.count, ("HOLDS", "FAILS", "INCONCLUSIVE"))) >= 3


def test_only_a_tolerance_that_was_typed_lifts_the_rule_on_rare_outcomes(page):
    text = "label,probability\n" + "1,0.001\n" * 20 + "0,0.001\n" * 1980
    for tolerance, verdict in (("", "FAILS"), (0.05, "HOLDS")):
        enter(page, predictions=text, tolerance=tolerance)
        expect(page.locator("#verdict")).to_have_text(verdict)
        expect(page.locator("#reading")).to_contain_text("is 20, against 2 expected")


def test_a_real_file_pastes_as_it_is(page, data, measure_file):
    file = data / "predictions" / "snacks.csv"
    assert enter(page, predictions=file.read_text())["ece"] == pytest.approx(
        measure_file(file)["ece"]["value"]
    )


def test_untidy_forms_read_alike_and_a_bad_row_is_named(page):
    for text in (
        "0.9 1\n  0.3   0  \n0.8 0\n\n",
        "ok\tp\r\nTRUE\t90%\r\nFALSE\t30%\r\nfalse\t80 %\r\n",
        "label,predicted,confidence\nnone,None,0.9\nC++,C#,0.3\nC,none,0.8",
        "Confidence;Correct\n0,9;yes\n0,3;no\n0,8;no",
        '\ufefftext,true_label,predicted,confidence\n"a, ""b""\nc",x,X,.9\n5" nail,x,y,3e-1\n,z,x,0.8',
    ):
        assert enter(page, predictions=text)["ece"] == pytest.approx(np.mean([0.1, 0.3, 0.8])), text
    for text, said in {
        "0.9,1\n93,0": 'Line 2: "93" is not a probability',
        "0.9,1\n\n0.5,<b>": 'Line 3: "<b>" does not say',
        "0.9,1\n0.5": "Line 2: it has 1 of 2",
        "label,predicted,score\n1,1,0.9\n0,0,0.1": "With two classes",
        "correct_label,predicted,confidence\n0,0,0.9\n1,1,0.2": "With two classes",
        "label,probability,correct\n1,0.9,1\n0,0.1,1": "With two classes",
        "y_true,y_pred,y_prob\n1,1,0.9\n0,1,0.8": "With two classes",
        "label,prob_0\n1,0.1": 'what "prob_0" holds',
        "label,p_0,p_1\n1,0.9,0.1": 'what "p_0" holds',
        "is_wrong,confidence\n1,0.9\n0,0.4": 'what "is_wrong" holds',
        "y_true,decision,confidence\n1,1,0.9\n0,0,0.8": 'what "decision" holds',
        "correct,confidence,sample_weight\n1,0.9,3\n0,0.8,1": 'what "sample_weight" holds',
        "label,confidence\n1,0.9\n0,0.8": "whichever answer was given",
        "label,predicted,confidence\ncat,0,0.9\ndog,1,0.8": "no label in common",
        "label,predicted,correct,confidence\na,b,1,0.9": "Line 2: the labels and",
        "label,predicted,confidence\n1,2,0.9\n-100,3,0.8": "Line 3: the true label is missing",
        "id,correct,confidence\n7,1,0.9\n7,1,0.9": 'Rows share their "id"',
        "text,correct,confidence\nHi you,1,0.9\nhi  you,1,0.9": 'Rows share their "text"',
        "label,p,prob\n1,0.9,0.1": "could be the same thing",
    }.items():
        assert enter(page, predictions=text) == {}
        expect(alert(page)).to_contain_text(said)
    page.locator("[value=figures]").check()
    page.get_by_label("Rows", exact=True).fill("0")
    expect(alert(page)).to_contain_text("Rows: give a whole number from 1")
