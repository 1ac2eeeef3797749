import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from trueplumb.errors import InputError
from trueplumb.files.file import File
from trueplumb.files.json_values import JsonError, load_json
from trueplumb.files.reader import read_records, read_table

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)


@given(VALUES, st.booleans())
def test_json_is_read_as_python_reads_it(value, escaped):
    text = json.dumps(value, ensure_ascii=escaped)
    assert repr(load_json(text, "f")) == repr(json.loads(text))


@pytest.mark.parametrize(
    ("text", "value"), [('"a\tb"', "a\tb"), ('{"a": 1, "a": 1}', {"a": 1}), ("1e999", float("inf"))]
)
def test_what_has_one_meaning_is_forgiven(text, value):
    assert load_json(text, "f") == value


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[{"a": 1, "a": 2}]', "is given twice"),
        ('"\\ud83d"', "half of a Unicode character"),
        ("9" * 5_000, "too long to read"),
    ],
)
def test_what_has_no_one_meaning_is_refused(text, cause):
    with pytest.raises(JsonError, match=cause):
        load_json(text, "f")


def test_the_limit_of_nesting_is_exact():
    assert load_json("[" * 200 + "1" + "]" * 199 + ", []]", "f")
    with pytest.raises(InputError, match="200 levels"):
        load_json("[" * 201 + "1" + "]" * 201, "f")


def test_blocks_pasted_together_keep_their_line_numbers():
    table = read_table(File("f", b'```json\n{"p": 1}\n```\n\n```json\n{"p": 2}\n```\n'))
    assert (table.lines.tolist(), table.unread) == ([2, 6], [])


ROWS = [{"y": "a", "p": 0.25}, {"y": "b", "p": 0.5}, {"y": "a", "p": 0.75}]
LINES = [json.dumps(row) for row in ROWS]
SHAPES = {
    "lines": ("\n".join(LINES), [1, 2, 3]),
    "old Mac line ends": ("\r".join(LINES), [1, 2, 3]),
    "blank lines": ("\n \n".join(LINES), [1, 3, 5]),
    "a comma after each line": (",\n".join(LINES) + ",\n", [1, 2, 3]),
    "a comment above": ("// saved by hand\n" + "\n".join(LINES), [2, 3, 4]),
    "a list": (json.dumps(ROWS), [1, 2, 3]),
    "a list with a record a line": ("[" + ",\n".join(LINES) + "]", [1, 2, 3]),
    "a list with brackets on their own lines": ("[\n" + ",\n".join(LINES) + "\n]", [1, 2, 3]),
    "jq": ("\n".join(json.dumps(row, indent=2) for row in ROWS), [1, 2, 3]),
    "wrapped": (json.dumps({"model": "m", "rows": ROWS}), [1, 2, 3]),
    "columns": (json.dumps({key: [row[key] for row in ROWS] for key in "yp"}), [1, 2, 3]),
    "split": (
        json.dumps({"columns": ["y", "p"], "data": [[*r.values()] for r in ROWS]}),
        [1, 2, 3],
    ),
    "by index": (json.dumps(dict(enumerate(ROWS))), [1, 2, 3]),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_every_shape_gives_the_same_table_and_the_same_records(shape):
    text, numbers = SHAPES[shape]
    file = File("rows.json", text.encode())
    table = read_table(file)
    assert table.lines.tolist() == numbers
    assert table.column("p").numbers.tolist() == [0.25, 0.5, 0.75]
    records = [record for record in read_records(file) if isinstance(record, tuple)]
    assert records == list(zip(numbers, ROWS, strict=True))


def test_a_list_that_is_cut_short_is_not_read_as_lines():
    with pytest.raises(InputError, match=r"rows\.json, line 4: it is not valid JSON"):
        read_table(File("rows.json", ("[\n" + ",\n".join(LINES)).encode()))
