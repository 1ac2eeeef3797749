"""Whatever happens to a file's bytes, each reader gives a result or one of our own errors."""

import gzip
import io
import json
from contextlib import suppress

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from trueplumb.errors import TrueplumbError
from trueplumb.files.reader import read_table
from trueplumb.predictions.cost_matrix import read_cost_matrix
from trueplumb.predictions.hints import Hints
from trueplumb.predictions.label_file import with_true_labels
from trueplumb.predictions.question_file import read_question_file
from trueplumb.predictions.reader import read_predictions
from trueplumb.predictions.texts import read_labelled
from trueplumb.runs.options import Labelled

FRAME = pl.DataFrame({"id": [*"abcd"], "y": [1, 0, 1, 0], "p": [0.9, 0.25, 0.6, 0.5]})
ROW = {"id": "a", "gold": "x", "options": ["x", "z"], "probs": [0.75, 0.25]}
COSTS = {"ok": {"ok": 0, "fraud": 2}, "fraud": {"ok": 50, "fraud": 1}}


def saved(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def workbook(buffer):
    with xlsxwriter.Workbook(buffer) as book:
        sheet = book.add_worksheet()
        for at, row in enumerate([FRAME.columns, *FRAME.rows()]):
            sheet.write_row(at, 0, row)


def predictions(path):
    return read_predictions(read_table(path), Hints())


def texts(path):
    return read_labelled(read_table(path), Hints(), None)


def gold(path):
    table = read_table(path.replace("gold.csv", "unlabelled.csv"))
    return read_predictions(*with_true_labels(table, Labelled(gold=path)))


def costs(path):
    return read_cost_matrix(path).for_classes(["ok", "fraud"])


SAMPLES = {
    "rows.csv": (predictions, FRAME.write_csv().encode()),
    "rows.csv.gz": (predictions, gzip.compress(FRAME.write_csv().encode(), mtime=0)),
    "rows.json": (predictions, json.dumps([ROW, ROW]).encode()),
    "rows.jsonl": (predictions, f"{json.dumps(ROW)}\n".encode() * 3),
    "rows.xlsx": (predictions, saved(workbook)),
    "rows.npz": (predictions, saved(lambda to: np.savez(to, y=FRAME["y"], p=FRAME["p"]))),
    "rows.npy": (
        predictions,
        saved(lambda to: np.save(to, FRAME.drop("id").to_numpy(structured=True))),
    ),
    "rows.parquet": (predictions, saved(FRAME.write_parquet)),
    "texts.csv": (texts, b'text,label\n"Where is it, then?",late\nCharged twice,billing\n'),
    "texts.jsonl": (texts, b'{"id": 1, "text": "Hi", "labels": ["a", "b"], "gold_label": "a"}\n'),
    "gold.csv": (gold, FRAME.drop("p").write_csv().encode()),
    "costs.csv": (costs, b",ok,fraud\nok,0,2\nfraud,50,1\n"),
    "costs.json": (costs, json.dumps(COSTS).encode()),
    "question.yaml": (read_question_file, b'instructions: "Why?"\noptions:\n  a: One\n  b: [2]\n'),
    "question.json": (read_question_file, b'{"type": "choice", "options": ["a", {"b": "Two"}]}'),
}
PIECES = [b"", b"\x00", b"\xff", b"\\ud800", b"\\UFFFFFFFF", b"1e999", b"null", b"sep=", b"-"]
PIECES += [bytes([mark]) for mark in b'",;\t\r\n[]{}:09']
EDITS = st.tuples(
    st.integers(0, 9_999), st.integers(0, 9), st.sampled_from(PIECES) | st.binary(max_size=3)
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("damaged")
    FRAME.drop("y").write_csv(folder / "unlabelled.csv")
    return folder


@pytest.mark.parametrize("name", SAMPLES)
def test_damaged_bytes_give_a_result_or_a_message(folder, name):
    (read, whole), path = SAMPLES[name], folder / name
    path.write_bytes(whole)
    assert read(str(path))

    @settings(max_examples=15)
    @given(st.lists(EDITS, min_size=1, max_size=3), st.booleans())
    def damaged(edits, in_place):
        data = whole
        for place, length, piece in edits:
            at = place % (len(data) + 1)
            data = data[:at] + piece + data[at + (len(piece) if in_place else length) :]
        path.write_bytes(data)
        with suppress(TrueplumbError):
            read(str(path))

    damaged()
