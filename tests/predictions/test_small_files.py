"""Cost matrices, question files and files of true labels, as people write them."""

import csv
import io
import json
import subprocess
import sys

import numpy as np
import pytest
import xlsxwriter
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from trueplumb.errors import InputError
from trueplumb.files.reader import read_table
from trueplumb.predictions.cost_matrix import read_cost_matrix
from trueplumb.predictions.label_file import with_true_labels
from trueplumb.predictions.question_file import read_question_file
from trueplumb.runs.options import Labelled

WORD = st.text("abé猫,;:'\"#", max_size=4).map("x{}z".format)
LABELS = st.lists(WORD, min_size=2, max_size=4, unique=True)
COSTS = {"ok": {"ok": 0, "fraud": 2.5}, "fraud": {"ok": 1200, "fraud": 1}}


def as_csv(rows):
    buffer = io.StringIO()
    csv.writer(buffer, quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
    return buffer.getvalue()


def workbook_of_costs():
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "Costs in euros")
        sheet.write_row("C3", list(COSTS))
        for at, (truth, row) in enumerate(COSTS.items(), 4):
            sheet.write_row(f"B{at}", [truth, *row.values()])
    return buffer.getvalue()


FORMS = {
    "costs.xlsx": workbook_of_costs(),
    "costs.yaml": yaml.safe_dump(COSTS),
    "fenced.json": f"```json\n{json.dumps(COSTS)}\n```\n",
    "declared.csv": "sep=;\n;ok;fraud\nok;0;2,5\nfraud;1200;1\n",
    "padded.csv": ",ok,fraud\nok,0.000,2.500\nfraud,1200.000,1.000\n",
}


@pytest.mark.parametrize("name", FORMS)
def test_each_form_of_a_cost_matrix_gives_the_same_costs(save, name):
    costs, decisions = read_cost_matrix(save(name, FORMS[name])).for_classes(["ok", "fraud"])
    assert (costs.tolist(), decisions) == ([[0, 2.5], [1200, 1]], ["ok", "fraud"])


@pytest.mark.parametrize(
    ("content", "says"),
    [
        (";a;b\na;0;2,5\nb;1.234;0\n", r"line 3: .* no thousands separator"),
        ("\ta\tb\na\t0\t50\nb\t1.200\t0\n", r"line 3: .* no thousands separator"),
        ('{"a": {"a": 0, "b": 1, "b": 9}}', '"b" is given twice'),
        ("{}", "give a map"),
    ],
)
def test_a_doubtful_cost_is_never_guessed(save, content, says):
    with pytest.raises(InputError, match=says):
        read_cost_matrix(save("costs.txt", content))


@settings(max_examples=20)
@given(LABELS, st.integers(0, 2**32))
def test_a_cost_matrix_is_read_back(save, classes, seed):
    costs = (np.random.default_rng(seed).integers(0, 10**6, (len(classes),) * 2) / 100).tolist()
    rows = [["", *classes], *([truth, *row] for truth, row in zip(classes, costs, strict=True))]
    found = read_cost_matrix(save("costs.csv", as_csv(rows)))
    assert (found.truths, found.decisions, found.costs) == (classes, classes, costs)


@settings(max_examples=20)
@given(LABELS, WORD, st.sampled_from([json.dumps, yaml.safe_dump]))
def test_a_question_is_read_back(save, options, words, dump):
    described = {option: f"About {option}?" for option in sorted(options)}
    content = dump({"instructions": f"Is it {words}?", "options": described})
    found = read_question_file(save("question.txt", content))
    assert (found.instructions, found.described) == (f"Is it {words}?", described)


def test_a_fence_around_a_file_is_no_part_of_it(save):
    assert read_question_file(save("q.yaml", "```yaml\noptions: [a, b]\n```")).described.keys() == {
        "a",
        "b",
    }
    table = read_table(save("rows.csv", "```csv\np,y\n0.9,1\n0.2,0\n```\n"))
    assert (table.lines.tolist(), table.unread) == ([3, 4], [])


@pytest.mark.parametrize(
    ("content", "says"),
    [
        ('{"options": ["a", "b"], "options": ["c", "d"]}', '"options" is given twice'),
        ('{"options": ["a", "\\ud800"]}', "half of a Unicode character"),
        ('options: [a, "\\ud800"]', "half of a Unicode character"),
    ],
)
def test_json_and_yaml_are_held_to_the_same_rules(save, content, says):
    with pytest.raises(InputError, match=says):
        read_question_file(save("question.txt", content))


@settings(max_examples=15)
@given(st.lists(WORD, min_size=2, max_size=6), st.randoms())
def test_true_labels_find_their_rows_in_any_order(save, labels, random):
    pairs = [[f"r{at}", label] for at, label in enumerate(labels)]
    table = read_table(save("rows.csv", as_csv([["id", "p"], *([id_, 0.5] for id_, _ in pairs)])))
    gold = save("gold.csv", as_csv([["id", "label"], *random.sample(pairs, len(pairs))]))
    joined, hints = with_true_labels(table, Labelled(gold=gold))
    assert joined.column(hints.gold).values.to_list() == labels


def test_calibrating_a_csv_does_not_import_yaml(save):
    file = save("rows.csv", "p,y\n0.9,1\n0.2,0\n")
    code = f"import sys, trueplumb.calibration as c; c.measure({file!r}); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "polars" in modules
    assert "yaml" not in modules
