"""No damage to a file buys a bad model a pass, and honest files still pass."""

import csv
import io
import json
import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from trueplumb import calibration
from trueplumb.calibration import measure

pytestmark = pytest.mark.filterwarnings("ignore:.*set aside")


def table(header, *blocks):
    """Each block is a count of rows, and the row."""
    return "".join([f"{header}\n", *(f"{row}\n" * count for count, row in blocks)])


HONEST = [(1_600, "1,0.8"), (400, "0,0.8")]
ONE_BAD_SLICE = table(
    "language,correct,confidence",
    *[(50, "en,0,0.99"), (4_950, "en,1,0.99"), (150, "de,0,0.83"), (750, "de,1,0.83")],
)


def test_mistakes_with_no_confidence_pass_nothing(measure_file):
    rows = table("correct,confidence", (900, "0,"), (15, "0,0.97"), (585, "1,0.97"))
    result = measure_file(rows, "--gate", "--max-error=0.05", "--tolerance=0.05")
    assert result.code == 4
    assert result.anyway("calibration")["details"]["unscored"] == 900
    assert result.anyway("calibration")["interval"][1] > 0.6
    assert result.anyway("threshold")["value"] is None


def test_an_unscored_row_costs_what_a_sure_mistake_does():
    correct, sure = np.arange(200) >= 4, np.ones(200)
    lost = np.where(correct, 1.0, np.nan)
    whole, damaged = (measure(confidence=c, correct=correct)["calibration"] for c in (sure, lost))
    assert damaged.interval[1] == pytest.approx(whole.interval[1])
    assert damaged.interval[1] == pytest.approx(stats.beta.ppf(1 - 0.0425, 5, 196), rel=0.01)
    assert damaged.interval[0] == 0


@pytest.mark.parametrize("extra", [(3_000, ",0.8"), (5, "0,"), (40, "correct,confidence")], ids=str)
def test_rows_that_hide_little_or_nothing_block_no_pass(measure_file, extra):
    assert measure_file(table("correct,confidence", *HONEST, extra), "--gate").code == 0


def test_a_row_of_units_or_of_totals_gives_the_clean_files_bounds(measure_file):
    clean = measure_file(table("correct,confidence", *HONEST))["calibration"]
    untidy = table("correct,confidence", (1, "(1 or 0),(share)"), *HONEST, (1, "1600,1600"))
    assert measure_file(untidy)["calibration"] == clean
    lost = table("correct,confidence", (1, "0,"), *HONEST, (1, "0,"))
    assert measure_file(lost)["calibration"]["details"]["unscored"] == 2


def test_lost_rows_cannot_fail_an_honest_model():
    correct = np.arange(2_000) >= 400
    found = measure(confidence=np.where(correct, 0.8, np.nan), correct=correct)["calibration"]
    assert found.verdict == "INCONCLUSIVE"
    assert (found.rows_needed, "Give every labelled row a prediction" in found.text) == (None, True)


def test_a_sample_keeps_its_share_of_the_unscored_rows(measure_file):
    rows = table("correct,confidence", *HONEST, (200, "0,"))
    assert measure_file(rows, "--limit=500")["calibration"]["details"]["unscored"] == 50


@pytest.mark.parametrize("lost", ["de,0,", "de,0,0.8,too,many"])
def test_a_slice_that_has_only_unscored_rows_does_not_pass(measure_file, lost):
    rows = table("lang,correct,confidence", *((n, f"en,{row}") for n, row in HONEST), (8, lost))
    assert measure_file(rows, "--gate").code == 0
    result = measure_file(rows, "--by=lang", "--max-error=0.3")
    if lost == "de,0,":
        assert result["slices"]["unseen"] == ['No row has a usable prediction where lang is "de".']
        assert result["slices"]["verdict"] == result["threshold"]["verdict"] == "INCONCLUSIVE"
    else:
        assert [f["details"]["unscored"] for f in result.all("calibration")] == [8, 8]


def test_a_model_that_fails_on_its_mistakes_does_not_pass(run, write):
    write(
        "picky.py",
        "def model(text):\n"
        "    if 'hard' in text: raise ValueError('no')\n"
        "    return {'a': 0.8, 'b': 0.2}\n",
    )
    rows = [f"{'hard' if at < 48 else 'easy'} {at},{'ab'[at % 5 == 0]}" for at in range(1_000)]
    file = write("texts.csv", "\n".join(["text,label", *rows]))
    result = run("calibration", file, "--model=python:picky:model", "--gate", "--json")
    assert (result.code, result.anyway("calibration")["details"]["unscored"]) == (4, 48)


@pytest.mark.parametrize(
    "rows",
    [
        table("outcome,p", (100, "1,0.004"), (2_400, "0,0.004")),
        table("outcome,p", (20, "1,0.04"), (2_480, "0,0.04")),
        table("correct,confidence", (60, "0,1.0"), (1_920, "1,1.0")),
        table("outcome,p", (970, "1,1"), (30, "0,1"), (30, "1,0"), (970, "0,0")),
        table("label,p_ok,p_fraud", (100, "fraud,0.996,0.004"), (2_400, "ok,0.996,0.004")),
    ],
    ids=["too many", "too few", "hard labels", "hard yes and no", "two columns"],
)
def test_a_rare_count_far_from_the_expected_fails_unless_a_tolerance_is_given(measure_file, rows):
    assert measure_file(rows, "--gate").code == 3
    assert measure_file(rows, "--gate", "--tolerance=0.05").code == 0


def test_a_rare_count_is_bounded_as_clopper_and_pearson_do():
    [count, _] = measure(np.full(5_000, 0.02), np.arange(5_000) < 110)["calibration"].details[
        "rare_outcomes"
    ]
    exact = stats.binomtest(110, 5_000).proportion_ci(0.9)
    assert count["bounds"] == pytest.approx((5_000 * exact.low, 5_000 * exact.high))
    assert (count["observed"], count["verdict"]) == (110, "HOLDS")


def test_the_rows_advised_for_a_rare_outcome_pass_a_perfect_model():
    rng = np.random.default_rng(0)
    rows = measure(np.full(500, 0.02), np.arange(500) < 10)["calibration"].rows_needed

    def passes(n):
        return np.mean([bool(measure(np.full(n, 0.02), rng.random(n) < 0.02)) for _ in range(40)])

    assert passes(rows) >= 0.7 > 0.3 >= passes(rows // 3)


@pytest.mark.parametrize(
    ("rows", "wrong", "verdict"),
    [(600, 0, "HOLDS"), (590, 0, "INCONCLUSIVE"), (5_000, 1, "INCONCLUSIVE"), (5_000, 9, "FAILS")],
)
def test_a_model_that_is_always_sure_passes_only_if_it_never_errs(rows, wrong, verdict):
    found = measure(confidence=np.ones(rows), correct=np.arange(rows) >= wrong)["calibration"]
    assert found.verdict == verdict


def test_more_flawless_rows_keep_the_pass():
    assert measure(confidence=np.full(20_000, 0.9999), correct=np.ones(20_000, bool))


def test_rounding_alone_fails_no_rare_outcome():
    rng = np.random.default_rng(0)
    p = np.where(rng.random(40_000) < 0.95, 0.004, rng.uniform(0.01, 0.05, 40_000))
    assert measure(p.round(2), rng.random(40_000) < p)["calibration"].verdict == "INCONCLUSIVE"
    assert measure(p.round(2), rng.random(40_000) < 3 * p)["calibration"].verdict == "FAILS"


def test_show_keeps_the_rule_for_rare_outcomes_until_it_is_given_a_tolerance(run, write):
    run("calibration", write("rare.csv", table("outcome,p", (100, "1,0.004"), (2_400, "0,0.004"))))
    assert run("show", "--bins=5", "--gate").code == 3
    assert run("show", "--tolerance=0.05", "--gate").code == 0


LEANING = [(165, 0, 0.75), (915, 0, 0.25), (1_335, 1, 0.75), (585, 1, 0.25)]
LAYOUTS = {
    "label,p_1": "{y},{p}",
    "label,p_0,p_1": "{y},{q},{p}",
    "label,predicted,confidence": "{y},{answer},0.75",
    "predicted,correct,confidence": "{answer},{right},0.75",
    "label,correct,confidence": "{y},{right},0.75",
}


@pytest.mark.parametrize(("header", "row"), LAYOUTS.items())
def test_a_lean_to_one_of_two_classes_fails_in_every_layout(measure_file, header, row):
    blocks = [
        (n, row.format(y=y, p=p, q=1 - p, answer=round(p), right=int(y == round(p))))
        for n, y, p in LEANING
    ]
    result = measure_file(table(header, *blocks))
    assert result["calibration"]["verdict"] == result["departure"]["verdict"] == "FAILS"
    assert result["calibration"]["value"] == pytest.approx(0.14)


def test_a_stray_label_does_not_hide_a_lean(measure_file):
    blocks = [(n, f"{'ab'[y]},{1 - p},{p}") for n, y, p in LEANING]
    assert measure_file(table("label,p_a,p_b", *blocks, (90, "c,0.25,0.75")), "--gate").code == 3


def test_the_threshold_keeps_its_promise_in_every_slice(measure_file):
    assert measure_file(ONE_BAD_SLICE, "--max-error=0.05")["threshold"]["value"] == 0.83
    found = measure_file(ONE_BAD_SLICE, "--max-error=0.05", "--by=language")["threshold"]
    assert (found["verdict"], found["value"]) == ("HOLDS", 0.99)
    assert [s["automated"] for s in found["details"]["slices"]] == [0, 5_000]


def test_no_threshold_is_given_where_a_bad_slice_is_as_sure_as_the_rest(measure_file):
    rows = ONE_BAD_SLICE.replace("0.83", "0.99")
    found = measure_file(rows, "--max-error=0.05", "--by=language")["threshold"]
    assert (found["verdict"], found["value"]) == ("INCONCLUSIVE", None)
    assert '"de", the likeliest threshold acts on 900 of 900 rows and errs on 150' in found["text"]


def test_a_policy_is_checked_in_every_slice(measure_file):
    measure_file(ONE_BAD_SLICE + "en,1,0.99\n", "--max-error=0.05", "--save-policy=policy.json")
    assert measure_file(ONE_BAD_SLICE, "--policy=policy.json")["threshold"]["verdict"] == "HOLDS"
    found = measure_file(ONE_BAD_SLICE, "--policy=policy.json", "--by=language")["threshold"]
    assert found["verdict"] == "FAILS"
    assert '"de", it errs on 150 of 900' in found["text"]


def test_a_policy_for_slices_is_not_confirmed_without_them(measure_file):
    measure_file(ONE_BAD_SLICE, "--max-error=0.05", "--by=language", "--save-policy=policy.json")
    later = ONE_BAD_SLICE + "en,1,0.99\n"
    assert "add --by language" in measure_file(later, "--policy=policy.json")["threshold"]["text"]
    assert measure_file(later, "--policy=policy.json", "--gate").code == 4
    assert measure_file(later, "--policy=policy.json", "--gate", "--by=language").code == 0


def test_a_slice_that_is_too_small_for_any_threshold_is_named(measure_file):
    found = measure_file(ONE_BAD_SLICE + ",1,0.99\n", "--max-error=0.05", "--by=language")
    assert '"(blank)", 1 row can promise nothing' in found["threshold"]["text"]


def test_honest_slices_get_most_of_the_threshold_that_all_the_rows_do():
    rng = np.random.default_rng(0)
    confidence = 0.25 + 0.75 * rng.beta(5, 1.2, 9_000)
    rows = {"confidence": confidence, "correct": rng.random(9_000) < confidence, "max_error": 0.1}
    whole, sliced = (
        measure(**rows, by=by)["threshold"].details["coverage"]
        for by in (None, rng.integers(3, size=9_000))
    )
    assert 0.8 * whole < sliced <= whole


def repeats(column, cell):
    return table(
        f"{column},correct,confidence",
        *((1, f"{cell(at % 15, at)},{int(at % 15 > 2)},0.8") for at in range(3_000)),
    )


@pytest.mark.parametrize(
    "rows",
    [
        repeats("text", lambda unit, at: f"{['Ticket ', 'ticket  '][at % 2]}{unit}"),
        repeats("id", lambda unit, _: unit),
        repeats("id,conversationId", lambda unit, at: f"{at},c{unit}"),
        repeats("qid", lambda unit, _: unit),
        repeats("user_id,item_id", lambda unit, at: f"{unit},{at // 15}"),
    ],
    ids=lambda rows: rows.partition(",correct")[0],
)
def test_repeats_make_groups_unless_that_is_turned_off(measure_file, rows):
    result = measure_file(rows, "--gate", "--max-error=0.25")
    assert result.code == 4
    assert "count as 15 groups. If they are independent, say --no-group." in result.out
    assert measure_file(rows, "--gate", "--max-error=0.25", "--no-group").code == 0
    frame = pd.read_csv(io.StringIO(rows))
    assert (bool(measure(frame)), bool(measure(frame, group=False))) == (False, True)


@pytest.mark.parametrize(
    "rows",
    [
        repeats("class_id", lambda unit, _: unit),
        repeats("region_id", lambda _, at: at % 4),
        repeats("store_id", lambda unit, _: unit),
        repeats("user_id", lambda _, at: at if at % 3 else "Anonymous"),
        repeats("task_id", lambda *_: "mmlu"),
        repeats("id,question", lambda _, at: f"{at},Is this spam?"),
        repeats("text", lambda _, at: f"ticket {at}" if at % 2 else ""),
    ],
    ids=lambda rows: rows.partition(",correct")[0],
)
def test_categories_instructions_and_blanks_make_no_groups(measure_file, rows):
    result = measure_file(rows, "--gate")
    assert (result.code, "groups" in result.out) == (0, False)


@pytest.mark.parametrize("column", ["store_id", "image_path", "ticket_text"])
def test_other_columns_that_name_an_input_make_groups(measure_file, column):
    assert "count as 40 groups" in measure_file(repeats(column, lambda _, at: f"a{at % 40}")).out


def test_a_few_repeated_texts_cost_next_to_nothing(measure_file):
    rows = repeats("text", lambda _, at: f"ticket {at % 2_980}")
    found, apart = (measure_file(rows, "--max-error=0.22", *more) for more in ([], ["--no-group"]))
    assert found["threshold"]["value"] == apart["threshold"]["value"] == 0.8
    assert found["departure"]["p_value"] == apart["departure"]["p_value"]


def test_a_few_repeated_texts_among_many_others_carry_no_threshold():
    text = np.append(np.arange(60_000), 60_000 + np.arange(210) % 15)
    sure = text >= 60_000
    rows = np.where(sure, 0.99, 0.6), sure | (text % 5 < 3), 0.05
    assert calibration.threshold(*rows).value == 0.99
    assert calibration.threshold(*rows, group=text).value is None


def test_some_repeated_texts_leave_most_of_the_threshold():
    rng = np.random.default_rng(0)
    confidence = 0.25 + 0.75 * rng.beta(5, 1.2, 4_000)
    text, correct = np.arange(4_300) % 4_000, rng.random(4_000) < confidence
    grouped, apart = (
        calibration.threshold(confidence[text], correct[text], 0.05, group=group).details[
            "coverage"
        ]
        for group in (text, None)
    )
    assert grouped > 0.8 * apart > 0.2


def test_a_good_model_does_not_hide_a_bad_one_in_the_same_file(measure_file):
    good = ((5 * n, f"big,{row}") for n, row in HONEST)
    rows = table("model,correct,confidence", *good, (300, "small,0,0.8"), (300, "small,1,0.8"))
    assert measure_file(rows, "--gate").code == 3


@pytest.mark.parametrize("flag", ["--escalate-to", "--group", "--policy"])
def test_a_second_file_or_column_is_refused(measure_file, flag):
    result = measure_file(table("correct,confidence", *HONEST), flag, "a", f"{flag}=b")
    assert (result.code, f"{flag} is given 2 times" in result.err) == (2, True)


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_the_sheet_to_label_holds_no_formula_under_any_separator(run, write, tmp_path, separator):
    texts = ["x;=1+1", 'y;"=1+1";', "z\t@SUM(1)", "w\n+1+1", "=2+2"]
    write("new.jsonl", [{"text": text, "p": 0.6} for text in texts])
    file = write("rows.csv", "text,p,label\na,0.6,1\nb,0.3,0\n")
    assert run("calibration", file, "--unlabelled=new.jsonl").code == 0
    [sheet] = tmp_path.glob("results/*/to-label.csv")
    with sheet.open(encoding="utf-8-sig", newline="") as lines:
        cells = [cell for row in csv.reader(lines, delimiter=separator) for cell in row]
    assert sum("1+1" in cell for cell in cells) == 3
    assert not [cell for cell in cells if cell.startswith(("=", "+", "@"))]


def test_a_policy_reads_a_series_by_its_names():
    rng = np.random.default_rng(0)
    p = rng.dirichlet([0.2] * 3, 2_000)
    y = np.array(list("abc"))[(rng.random(2_000)[:, None] > p.cumsum(axis=1)).sum(axis=1)]
    shipped = calibration.policy_of(measure(p, y, classes="abc", max_error=0.1))
    row = {"c": 0.97, "a": 0.01, "b": 0.02}
    assert shipped.apply(pd.Series(row)) == shipped.apply(row)
    assert shipped.apply(next(pd.DataFrame([row]).itertuples(index=False))).answer == "c"
    assert shipped.apply(pd.Series([0.01, 0.02, 0.97])).answer == "c"
    with pytest.raises(ValueError, match="has not met"):
        shipped.apply(pd.Series({"x": 0.97, "a": 0.01, "b": 0.02}))


def model_rows(rng, *, bad):
    """Three classes. A bad model is overconfident, or honest but for a share of sure mistakes."""
    n = 2_500
    p = rng.dirichlet([0.5] * 3, n)
    y = (rng.random(n)[:, None] > p.cumsum(axis=1)).sum(axis=1)
    if bad == "overconfident":
        p = p**3 / (p**3).sum(axis=1, keepdims=True)
    elif bad:
        y = np.where(rng.random(n) < 0.2, p.argmin(axis=1), y)
    return [
        {"id": at, "label": "abc"[y[at]], "probabilities": dict(zip("abc", own, strict=True))}
        for at, own in enumerate(p.tolist())
    ]


def top_two(row):
    return dict(sorted(row["probabilities"].items(), key=lambda pair: -pair[1])[:2])


DAMAGE = {
    "blank": lambda row: row | {"probabilities": None},
    "a word": lambda row: row | {"probabilities": "error"},
    "not a number": lambda row: row | {"probabilities": row["probabilities"] | {"a": "NaN"}},
    "out of range": lambda row: row | {"probabilities": row["probabilities"] | {"a": 7}},
    "no sum": lambda row: row | {"probabilities": dict.fromkeys("abc", 0.9)},
    "top two": lambda row: row | {"probabilities": top_two(row)},
    "strange label": lambda row: row | {"label": "other"},
    "strange type": lambda row: row | {"type": "essay"},
    "no kind": lambda row: row | {"kind": "none", "predicted": next(iter(top_two(row)))},
    "cut short": lambda row: json.dumps(row)[:-9],
}


def verdict_on(save, rows):
    from trueplumb.calibration.instrument import INSTRUMENT
    from trueplumb.calibration.options import CalibrationOptions
    from trueplumb.calibration.plan import make_plan
    from trueplumb.errors import InputError
    from trueplumb.evidence.findings import gate_verdict
    from trueplumb.evidence.ledger import Ledger

    text = "\n".join(row if isinstance(row, str) else json.dumps(row) for row in rows)
    try:
        file = save("rows.jsonl", text)
        plan = make_plan(CalibrationOptions(file=file, recalibrate=False, per_class=False))
    except InputError:
        return "refused"
    return gate_verdict(INSTRUMENT.findings(plan, Ledger()))


@pytest.mark.parametrize("damage", DAMAGE)
def test_no_damage_to_its_mistakes_passes_a_bad_model(save, damage):
    rng = np.random.default_rng(list(DAMAGE).index(damage))
    for bad in ("overconfident", "sure mistakes"):
        rows = model_rows(rng, bad=bad)
        wrong = np.array([row["label"] != next(iter(top_two(row))) for row in rows])
        sure = np.array([max(row["probabilities"].values()) for row in rows])
        # Dropping the mistakes with just this chance would leave a model that looks perfect.
        bins = (sure * 10).astype(int)
        rate = (np.bincount(bins, wrong) / np.bincount(bins).clip(1))[bins].clip(1e-3, 1 - 1e-3)
        flattering = 1 - (1 - sure) / sure * (1 - rate) / rate
        for chance in (flattering, rng.random()):
            hit = wrong & (rng.random(len(rows)) < chance)
            damaged = [DAMAGE[damage](row) if h else row for row, h in zip(rows, hit, strict=True)]
            assert verdict_on(save, damaged) != "HOLDS"
        if bad == "overconfident" and damage == "blank":
            hit = wrong & (rng.random(len(rows)) < flattering)
            assert verdict_on(save, [r for r, h in zip(rows, hit, strict=True) if not h]) == "HOLDS"


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_little_damage_does_not_stop_a_good_model(save, damage):
    rows = model_rows(np.random.default_rng(list(DAMAGE).index(damage)), bad=None)
    rows[7::500] = map(DAMAGE[damage], rows[7::500])
    rows[3::10] = (row | {"label": None} for row in rows[3::10])
    with warnings.catch_warnings(action="ignore"):
        assert verdict_on(save, rows) == "HOLDS"


def test_no_copies_pass_a_bad_model_that_was_lucky(save):
    rng = np.random.default_rng(0)
    for _ in range(10):
        chances = rng.random(20) < 0.7
        few = [{"id": at, "correct": bool(c), "confidence": 0.8} for at, c in enumerate(chances)]
        assert verdict_on(save, few * 100) != "HOLDS"
