"""Files as people really save them give the clean file's result; broken ones get a clear answer."""

import csv
import gzip
import io
import pickle
import zipfile

import numpy as np
import pytest
import xlsxwriter
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from trueplumb.calibration.options import CalibrationOptions
from trueplumb.calibration.plan import make_plan
from trueplumb.errors import TrueplumbError
from trueplumb.files import limits
from trueplumb.files.file import File
from trueplumb.files.reader import read_table

CLEAN = (
    "gold,predicted,confidence\n"
    "café,café,0.91\nNA,café,0.55\nNA,NA,0.72\ntea,tea,0.98\ntea,NA,0.43\ncafé,café,0.87\n"
)
BRIER = (0.09**2 + 0.55**2 + 0.28**2 + 0.02**2 + 0.43**2 + 0.13**2) / 6
HEADER, *BODY = CLEAN.splitlines()
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")

FORMS = {
    "clean": CLEAN,
    "semicolons and decimal commas": EUROPEAN,
    "decimal commas, quoted": "\n".join(
        [HEADER, *(row.replace("0.", '"0,') + '"' for row in BODY)]
    ),
    "sep line": "sep=;\r\n" + EUROPEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "percentages": "\n".join([HEADER, *(row.replace("0.", "") + "\u00a0%" for row in BODY)]),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "UTF-16 without a mark": CLEAN.encode("utf-16-be"),
    "Windows-1252": CLEAN.replace("\n", "\r\n").encode("cp1252"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "title": "Model results, March\n\n" + CLEAN,
    "padded title": "Confidence report;;\nExported;2026-03-01;\n;;\n" + EUROPEAN,
    "comment": "# written by the nightly job, do not edit, ever\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n\n,,\n  \n"),
    "index column": "\n".join([f",{HEADER}", *(f"{at},{row}" for at, row in enumerate(BODY))]),
    "R's row names": "\n".join([HEADER, *(f'"{at + 1}",{row}' for at, row in enumerate(BODY))]),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "case and spaces": "\n".join(
        [
            " GOLD , Predicted,Confidence ",
            *(f" {r.title()}".replace(",", " , ") for r in BODY[:3]),
            *BODY[3:],
        ]
    ),
    "decomposed accents": CLEAN.replace("é,0", "e\u0301,0"),
    "gzipped": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_result_is_the_clean_files(measure_file, form):
    result = measure_file(FORMS[form])
    assert result["rows"]["value"] == result["rows"]["n"] == 6
    assert result["brier"]["value"] == pytest.approx(BRIER)
    assert result["accuracy"]["floor"]["mean"] == pytest.approx(1 / 3)


def test_every_spelling_of_yes_and_no_is_one_outcome(measure_file):
    outcomes = ["TRUE", "yes", "1", "1.0", " Y", "FALSE", "no", "0", "NA"]
    result = measure_file("p,outcome\n" + "".join(f"0.8,{outcome}\n" for outcome in outcomes))
    assert result["brier"]["value"] == pytest.approx((5 * 0.04 + 3 * 0.64) / 8)
    assert [row["line"] for row in result["rows"]["details"]["set_aside_rows"]] == [10]


def test_classes_that_differ_only_in_case_can_be_kept_apart(measure_file):
    content = "gold,pred,confidence\na,A,0.9\nA,A,0.8\nb,b,0.7\n"
    merged = measure_file(content)
    assert merged["accuracy"]["value"] == 1
    assert "differ only in spelling" in merged["rows"]["details"]["notes"][0]
    assert measure_file(content, "--classes", "a,A,b")["accuracy"]["value"] == pytest.approx(2 / 3)


def workbook(*sheets):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as book:
        for name, cells in sheets:
            sheet = book.add_worksheet(name)
            for place, row in cells.items():
                sheet.write_row(place, row)
    return buffer.getvalue()


def test_a_workbook_keeps_precision_and_row_numbers(measure_file):
    cells = {
        "B2": ["Results"],
        "B4": ["p", "y"],
        "B5": [1.23456789e-11, True],
        "B6": ["oops", 0],
        "B7": ["50%", 0],
    }
    result = measure_file(workbook(("Notes", {"A1": ["read me"]}), ("Data", cells)), name="a.xlsx")
    assert result["nll"]["value"] == pytest.approx(-(np.log(1.23456789e-11) + np.log(0.5)) / 2)
    assert result["rows"]["details"]["set_aside_rows"][0]["line"] == 6


def test_two_sheets_of_predictions_need_a_choice(measure_file):
    book = workbook(
        *((name, {"A1": ["p", "y"], "A2": [p, 1]}) for name, p in (("old", 0.5), ("new", 0.9)))
    )
    assert "--sheet" in measure_file(book, name="a.xlsx").err
    assert measure_file(book, "--sheet", "new", name="a.xlsx")["brier"]["value"] == pytest.approx(
        0.01
    )


FAULTY = (
    'note,p,y\n"two\nlines",0.9,1\nx,,1\nx,high,0\n\nx,1.7,1\nx,0.3,\nx,0.2,0,9\nnote,p,y\nx,0.6,maybe\n'
    + "x,0.1,0\n" * 20
)


def test_each_row_set_aside_has_its_line_and_cause(measure_file):
    rows = measure_file(FAULTY)["rows"]
    assert (rows["value"], rows["n"]) == (21, 28)
    assert {row["line"]: row["cause"] for row in rows["details"]["set_aside_rows"]} == {
        4: 'there is no probability in "p"',
        5: '"high" in "p" is not a number',
        7: "the probability 1.7 is outside 0 to 1",
        8: 'there is no true label in "y"',
        9: "it has 4 cells where the table has 3",
        10: "it repeats the header",
        11: 'the true label "maybe" is not one of 0, 1',
    }


def test_strict_stops_at_the_first_such_row(measure_file):
    result = measure_file(FAULTY, "--strict")
    assert (result.code, result.out) == (1, "")
    assert result.err.startswith('rows.csv, line 4: there is no probability in "p". Fill it in')


def test_a_stray_quote_does_not_swallow_the_rows_after_it(measure_file):
    assert measure_file('note,p,y\n"open,0.9,1\nb,0.2,0\nc,0.4,0\n')["rows"]["value"] == 3
    assert (
        measure_file('note\tp\ty\n"open\t0.9\t1\nb\t0.2\t0\nshut"\t0.4\t0\n')["rows"]["value"] == 3
    )


def test_a_broken_json_line_costs_only_itself(measure_file):
    lines = [
        '{"p": 0.9, "y": 1}',
        '{"p": 0.',
        "7",
        '{"P": 0.2, "y": 0}',
        '{"p": 0.1, "p": 0.8, "y": 1}',
        '{"p": 0.5, "y": 1}',
        '{"p": NaN, "y": 1}',
    ]
    rows = measure_file("\n".join(lines), name="a.jsonl")["rows"]
    assert [row["line"] for row in rows["details"]["set_aside_rows"]] == [2, 3, 5, 7]
    assert rows["value"] == 3


def objects():
    buffer = io.BytesIO()
    np.save(buffer, np.array([{"a": 1}], dtype=object))
    return buffer.getvalue()


def zipped():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("a.csv", CLEAN)
    return buffer.getvalue()


REFUSED = {
    "empty.csv": (b"", "nothing in it"),
    "mixed.csv": (CLEAN[:50].encode() + CLEAN[50:].encode("cp1252"), "line 7: this is not UTF-8"),
    "header.csv": ("p,y\n", "no rows"),
    "unusable.csv": ("p,y\n,1\n0.5,\n", "line 2"),
    "nothing-to-measure.csv": ("gold,colour\na,red\nb,red\n", "--probability"),
    "cut.json": ('[\n{"p": 0.9, "y": 1},\n{"p": 0.8, "y": 1},\n{"p": 0', "line 4"),
    "deep.json": ("[" * 100_000, "200 levels"),
    "pointer.csv": ("version https://git-lfs.github.com/spec/v1\nsize 12\n", "git lfs pull"),
    "long.csv": ("p,y\n" + "x" * 5_000_000, "4,000,000 characters"),
    "wide.csv": (",".join(["1"] * 30_000), "25,000"),
    "sparse.xlsx": (workbook(("a", {"A1": ["p"], "XFD1048576": [1]})), "cells"),
    "cut.xlsx": (workbook(("a", {"A1": ["p"]}))[:900], "damaged"),
    "cut.csv.gz": (gzip.compress(CLEAN.encode())[:-12], "cut short"),
    "cut.parquet": (b"PAR1" + bytes(50), "damaged"),
    "cut.npy": (objects()[:30], "damaged"),
    "objects.npy": (objects(), "unpickling"),
    "model.pkl": (pickle.dumps(list(range(99))), "pickles"),
    "archive.zip": (zipped(), "Unpack it"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_refusal_names_the_file_and_the_cause(measure_file, name):
    content, cause = REFUSED[name]
    result = measure_file(content, name=name)
    assert (result.code, result.out) == (1, "")
    assert result.err.startswith(name)
    assert cause in result.err


def test_a_file_that_unpacks_past_the_limit_is_refused(measure_file, monkeypatch):
    monkeypatch.setattr(limits, "TEXT_BYTES", 10_000)
    assert "the limit is" in measure_file(gzip.compress(b"p,y\n" + b"0.5,1\n" * 5_000)).err


@given(
    st.lists(
        st.text(
            st.characters(exclude_categories=["Cs", "Cc"], include_characters="\n"), max_size=12
        ),
        min_size=3,
        max_size=8,
    ),
    st.sampled_from(",;\t"),
)
def test_whatever_a_csv_writer_saves_is_read_back(texts, separator):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=separator).writerows(
        [["label", "text", "p"], *(["a", f"x{t}", 0.5] for t in texts)]
    )
    table = read_table(File("a.csv", buffer.getvalue().encode()))
    assert table.column("text").values.to_list() == [f"x{t}" for t in texts]


CELLS = st.sampled_from(
    [
        "",
        "0",
        "1",
        "0.5",
        "0.25",
        "-3",
        "1e400",
        "nan",
        "a",
        "b",
        "yes",
        "[0.5, 0.5]",
        "{}",
        "50%",
        "a b c",
    ]
)
NAMES = st.sampled_from(
    [
        "p",
        "y",
        "gold",
        "pred",
        "a",
        "b",
        "probs",
        "logit",
        "correct",
        "confidence",
        "type",
        "labels",
        "id",
        "",
    ]
)


@settings(max_examples=200, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(NAMES, min_size=1, max_size=4),
    st.lists(st.lists(CELLS, min_size=4, max_size=4), min_size=1, max_size=5),
)
def test_any_table_gets_a_result_or_a_message(measure_file, write, header, rows):
    buffer = io.StringIO()
    csv.writer(buffer).writerows([header, *(row[: len(header)] for row in rows)])
    models = ("mock",) if "a b c" in buffer.getvalue() else ()
    file, refusal = write("rows.csv", buffer.getvalue()), None
    try:
        make_plan(CalibrationOptions(file=file, model=models))
    except TrueplumbError as error:
        refusal = str(error)
    if refusal is None:
        assert measure_file(file, *(f"--model={model}" for model in models))["rows"]["value"] > 0
    else:
        assert refusal.startswith("rows.csv")


def test_a_total_line_adds_no_class(measure_file):
    result = measure_file("gold,predicted,confidence\na,a,.9\nb,a,.6\nb,b,.8\nTotal,,\n")
    assert result["rows"]["details"]["set_aside"] == 1
    assert result["accuracy"]["floor"]["mean"] == 0.5


def test_labels_apart_only_in_punctuation_are_pointed_out(measure_file):
    result = measure_file("gold,predicted,confidence\nc,c,.9\nc++,c,.6\nc.,c++,.8\n")
    assert any('"c" and "c."' in note for note in result["rows"]["details"]["notes"])
    assert result["accuracy"]["floor"]["mean"] == pytest.approx(1 / 3)


def test_a_stray_line_above_a_json_list_is_named(measure_file):
    result = measure_file('// saved by hand\n[{"p": 0.9, "y": 1}]\n', name="rows.json")
    assert "rows.json, line 1: it is not valid JSON" in result.err


def test_an_empty_column_is_called_empty(measure_file):
    assert '"gold" (empty)' in measure_file("p,gold\n0.9,\n0.2,\n").err
