"""Every way to write multi-label rows gives the same marks and probabilities."""

import io

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse, special

from trueplumb import TrueplumbError
from trueplumb.calibration.api import _options
from trueplumb.calibration.inputs import Inputs
from trueplumb.calibration.options import CalibrationOptions
from trueplumb.predictions.multilabel.rows import for_label, labels_of

rng = np.random.default_rng(0)
N, LABELS = 60, ["hate", "high risk", "spam"]
P = rng.random((N, 3))
Y = (rng.random((N, 3)) < P) * 1
SETS = [np.array(LABELS)[row == 1].tolist() for row in Y]
MAPS = [dict(zip(LABELS, p, strict=True)) for p in P.tolist()]
SOFTMAX = P / P.sum(axis=1, keepdims=True)
ONE_HOT = np.eye(3, dtype=int)[rng.integers(3, size=N)]


def wide(pattern, values):
    return {pattern.format(label): values[:, at] for at, label in enumerate(LABELS)}


def read(source, labels=None, **options):
    if hasattr(source, "is_file"):
        return Inputs(CalibrationOptions(file=str(source), **options)).predictions()
    return Inputs(_options(source, labels, options)).predictions()


def assert_is_whole(rows, labels=LABELS):
    assert list(labels_of(rows)) == labels
    assert rows.distribution == pytest.approx(P)
    assert (rows.truths == Y).all()


def joined(separator):
    return [separator.join(labels) for labels in SETS]


TABLES = {
    "y_ and p_": wide("y_{}", Y) | wide("p_{}", P),
    "bare and _prob": {"comment_text": [f"text number {at} here" for at in range(N)]}
    | wide("{}", Y)
    | wide("{}_prob", P),
    "_true and _pred": wide("{}_true", Y == 1) | wide("{}_pred", P),
    "answers too": wide("{}", P > 0.5)
    | wide("true_{}", Y)
    | wide("pred_{}", P > 0.5)
    | wide("prob_{}", P),
    "words": wide("Label: {}", np.where(Y, "yes", "no")) | wide("Score ({})", P),
    "percent": wide("is_{}", Y) | wide("{} score", 100 * P),
    "logits": wide("y_{}", Y) | wide("logit_{}", special.logit(P)),
    "outcomes": wide("{}", P) | wide("{}_outcome", Y),
    "semicolons": {"labels": joined(";")} | wide("p_{}", P),
    "commas": {"tags": joined(", ")} | wide("{}", P),
    "bars": {"gold": joined("|"), "scores": list(map(str, MAPS))},
    "printed lists": {"true_labels": list(map(str, SETS))} | wide("{}_score", P),
    "printed sets": {"labels": [str(set(labels)) for labels in SETS]} | wide("p_{}", P),
}


@pytest.mark.parametrize("case", TABLES)
def test_tables(write, case):
    assert_is_whole(read(write("rows.csv", pl.DataFrame(TABLES[case]).write_csv()))[0])


RECORDS = {
    "list and map": lambda at: {"labels": SETS[at], "scores": MAPS[at]},
    "two maps": lambda at: {
        "gold": {label: label in SETS[at] for label in LABELS},
        "probabilities": MAPS[at],
    },
    "objects": lambda at: {"labels": [{"name": name} for name in SETS[at]], "output": MAPS[at]},
    "options": lambda at: {"options": LABELS, "probs": P[at].tolist(), "labels": SETS[at]},
    "marks and map": lambda at: {"labels": Y[at].tolist(), "scores": MAPS[at]},
}


@pytest.mark.parametrize("case", RECORDS)
def test_records(write, case):
    records = [RECORDS[case](at) for at in range(N)]
    assert_is_whole(read(write("rows.jsonl", records))[0])
    pl.DataFrame(records).write_parquet(buffer := io.BytesIO())
    assert_is_whole(read(write("rows.parquet", buffer.getvalue()))[0])


def test_arrays(tmp_path):
    numbers, per_label = [*"012"], [np.c_[1 - p, p] for p in P.T]
    for marks in (Y, Y == 1, Y * 1.0, Y.tolist(), sparse.csr_array(Y)):
        assert_is_whole(read(P, marks)[0], numbers)
    assert_is_whole(read(P, [np.flatnonzero(row).tolist() for row in Y])[0], numbers)
    assert_is_whole(read(P, [",".join(map(str, np.flatnonzero(row))) for row in Y])[0], numbers)
    assert_is_whole(read(per_label, Y, classes=LABELS)[0])
    assert_is_whole(read(special.logit(P), list(map(set, SETS)), classes=LABELS, scale="logit")[0])
    scores, marks = pd.DataFrame(P, columns=LABELS), pd.DataFrame(Y, columns=LABELS)
    for pair in ((P, marks), (scores, Y), (scores, marks[LABELS[::-1]]), (MAPS, SETS)):
        assert_is_whole(read(*pair)[0])
    for stated in (P, per_label):
        np.savez(tmp_path / "a.npz", y_true=Y, y_prob=stated, classes=LABELS)
        assert_is_whole(read(tmp_path / "a.npz")[0])
    with pytest.raises(TrueplumbError, match="classes"):
        read(P, SETS)


def test_marks_in_another_file_join_by_id(write):
    ids = {"id": [f"row{at}" for at in range(N)]}
    maps = write("p.jsonl", [{"id": f"row{at}", "scores": MAPS[at]} for at in range(N)])
    columns = write("p.csv", pl.DataFrame(ids | wide("{}", P)).write_csv())
    for truth in (wide("{}", Y), {"labels": joined(";")}, {"tags": list(map(str, SETS))}):
        file = str(write("y.csv", pl.DataFrame(ids | truth).reverse().write_csv()))
        for scores in (maps, columns):
            assert_is_whole(read(scores, gold=file)[0])
        write("y.csv", pl.DataFrame(ids | truth).head(50).write_csv())
        rows, reading = read(columns, gold=file)
        assert (len(rows), len(reading.set_aside), rows.unscored) == (50, 10, None)


def test_columns_of_any_names_can_be_given():
    table = dict(zip("abc", Y.T, strict=True)) | dict(zip("xyz", P.T, strict=True))
    assert_is_whole(read(table, gold="a,b,c", probability=["x", "y", "z"])[0], [*"abc"])


def test_one_choice_is_never_taken_for_several_questions():
    names = np.array(LABELS)[ONE_HOT.argmax(axis=1)]
    for source, labels in [
        (SOFTMAX, ONE_HOT),
        (SOFTMAX.round(2), ONE_HOT),
        (SOFTMAX.astype(np.float16), ONE_HOT == 1),
        ({"logits": np.log(SOFTMAX)}, ONE_HOT),
        (wide("p_{}", SOFTMAX) | wide("y_{}", ONE_HOT), None),
        (wide("p_{}", SOFTMAX), [[name] for name in names]),
    ]:
        rows, _ = read(source, labels)
        assert not labels_of(rows)
        assert rows.probability == pytest.approx(SOFTMAX.max(axis=1), abs=0.006)
        assert rows.gold.tolist() == ONE_HOT.argmax(axis=1).tolist()
    assert labels_of(read(P, ONE_HOT)[0]) == labels_of(read(SOFTMAX, Y)[0]) == (*"012",)
    with pytest.raises(TrueplumbError, match="--multi-label"):
        read(wide("p_{}", P), names)
    assert (read(wide("p_{}", P), names, multi_label=True)[0].truths == ONE_HOT).all()


def test_a_sure_sigmoid_model_is_told_by_its_rows_with_two_labels():
    marks = ONE_HOT.copy()
    marks[:2] = [1, 1, 0]
    assert labels_of(read(np.where(marks, 0.998, 0.001), marks)[0])


def test_two_models_answers_are_no_marks():
    answers = {"a": P[:, 0] > 0.5, "a_prob": P[:, 0], "b": P[:, 1] > 0.5, "b_prob": P[:, 1]}
    with pytest.raises(TrueplumbError, match="could be in"):
        read({"label": Y[:, 0]} | answers)


def test_a_gap_counts_against_its_own_label_alone():
    stated, marks = P.copy(), Y.astype(float)
    stated[3, 0], stated[4], stated[9, 2] = np.nan, np.nan, 7
    marks[5, 1], marks[6], marks[7, 1], marks[8, 2] = np.nan, -1, -1, 0.5
    table = wide("p_{}", stated) | wide("y_{}", marks)
    rows, reading = read(table)
    assert [(row.line, row.unlabelled) for row in reading.set_aside] == [(4, False), (6, True)]
    questions = [for_label(rows, label) for label in LABELS]
    assert [sorted(own.unscored["line"]) for own in questions] == [[3, 4], [4], [4, 8, 9]]
    assert list(map(len, questions)) == [N - 3, N - 4, N - 4]
    assert len(read(table, strict=True)[1].set_aside) == 5


def test_a_label_that_is_not_listed_is_marked_and_a_missed_one_stays():
    listed = [{k: v for k, v in row.items() if v > 0.5} for row in MAPS]
    rows, reading = read(listed, [[*labels, "fraud"] for labels in SETS])
    for at, label in enumerate(LABELS):
        assert for_label(rows, label).probability == pytest.approx(P[:, at] * (P[:, at] > 0.5))
        assert (for_label(rows, label).unlisted == (P[:, at] <= 0.5)).all()
    assert len(for_label(rows, "fraud").unscored) == N
    assert f"leave out {N + Y[P <= 0.5].sum()} of {N + Y.sum()} true" in reading.notes[0]


def test_labels_can_be_chosen():
    table = TABLES["y_ and p_"]
    assert labels_of(read(table, classes=["spam", "hate"])[0]) == ("spam", "hate")
    for options in ({"positive": "spam"}, {"probability": "p_spam"}):
        rows, _ = read(table, **options)
        assert (labels_of(rows), rows.gold.tolist()) == ((), Y[:, 2].tolist())
        assert rows.probability == pytest.approx(P[:, 2])
    with pytest.raises(TrueplumbError, match="not one of hate"):
        read(table, positive="spa")


def games(*outcomes):
    lines = [f"2020,A{at},B,0.7,{one},0.3,{two}\n" for at, (one, two) in enumerate(outcomes)]
    return "season,team1,team2,prob1,prob1_outcome,prob2,prob2_outcome\n" + "".join(lines)


def test_a_tie_counts_neither_way_and_two_winners_are_a_fault(write):
    rows, reading = read(write("g.csv", games((1, 0), (0.5, 0.5), (1, 1), *[(0, 1)] * 20)))
    assert [(row.line, row.unlabelled) for row in reading.set_aside] == [(3, True), (4, False)]
    assert (rows.unscored["line"].to_list(), rows.correct.sum()) == ([4], 1)


def test_forecasts_of_one_contest_are_a_group():
    days = {"team": np.arange(N) // 10, "forecast_date": np.arange(N) % 10}
    rows, _ = read(days | {"probwin": P[:, 0], "probwin_outcome": np.arange(N) // 10 % 2})
    assert rows.column("group").n_unique() == 6
    assert rows.probability == pytest.approx(P[:, 0])


def test_fivethirtyeights_games(measure_file, data):
    result = measure_file(data / "logs" / "nfl_games.csv")
    assert (result["rows"]["value"], result["rows"]["details"]["set_aside"]) == (1882, 7)
    assert result["accuracy"]["value"] == pytest.approx(0.644, abs=5e-4)
    assert "no usable prediction" not in result["calibration"]["text"]


def test_a_draw_that_is_forecast_is_a_class(write):
    lines = ["0.2,0,0.5,1,0.3,0", "0.6,0,0.1,1,0.3,0", "0.1,0,0.2,0,0.7,1"]
    header = "prob1,prob1_outcome,probtie,probtie_outcome,prob2,prob2_outcome"
    rows, _ = read(write("g.csv", "\n".join([header, *lines])))
    assert (rows.gold.tolist(), rows.correct.tolist()) == ([1, 1, 2], [True, False, True])


def test_files_with_no_header(write, tmp_path):
    np.savetxt(tmp_path / "p.txt", P)
    np.savetxt(tmp_path / "y.txt", Y, fmt="%d")
    assert_is_whole(read(tmp_path / "p.txt", gold=str(tmp_path / "y.txt"))[0], [*"012"])
    some = Y.any(axis=1)
    stated = [" ".join(f"__label__{at} {p}" for at, p in enumerate(row)) for row in P[some]]
    truths = ["".join(f"__label__{at} " for at in row.nonzero()[0]) + "a text" for row in Y[some]]
    rows, _ = read(write("p.txt", "\n".join(stated)), gold=str(write("y.txt", "\n".join(truths))))
    assert (rows.truths == Y[some]).all()


@pytest.mark.parametrize("marks", [Y[:, :2], np.c_[Y, Y]])
def test_marks_of_another_width_are_no_numbers_of_labels(marks):
    with pytest.raises(TrueplumbError, match="marks a row"):
        read(P, marks)


def test_the_models_own_flags_are_no_truth():
    flags = [[label for label, p in row.items() if p > 0.4] for row in MAPS]
    assert_is_whole(read({"tags": flags, "findings": SETS, "scores": MAPS})[0])
    with pytest.raises(TrueplumbError, match="no true labels"):
        read({"tags": flags, "scores": MAPS})
    with pytest.raises(TrueplumbError, match="the model's answers"):
        read(wide("{}", P > 0.4) | wide("p_{}", P))


def test_other_lists_leave_one_choice_alone():
    names = np.array(LABELS)[ONE_HOT.argmax(axis=1)]
    maps = [dict(zip(LABELS, p, strict=True)) for p in SOFTMAX.tolist()]
    for other in ({"tags": SETS}, {"tags": [["new"]] * N}, {"labels": [[*LABELS, "other"]] * N}):
        rows, _ = read({"category": names, "probs": maps} | other)
        assert (labels_of(rows), rows.gold.tolist()) == ((), ONE_HOT.argmax(axis=1).tolist())


def test_a_row_for_each_item_and_label_is_sliced_by_the_label():
    long = {"id": np.arange(3 * N) // 3, "label": LABELS * N, "y_true": Y.ravel(), "p": P.ravel()}
    assert read(long)[0].column("by:label").to_list() == LABELS * N
