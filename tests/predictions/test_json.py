import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from trueplumb.files.json_records import fault_in, load_json, read_json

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
    with pytest.raises(ValueError, match=r".") as raised:
        load_json(text, "f")
    assert cause in fault_in(raised.value)


def test_blocks_pasted_together_keep_their_line_numbers():
    table = read_json('```json\n{"p": 1}\n```\n\n```json\n{"p": 2}\n```\n', "f")
    assert (table.lines.tolist(), table.unread) == ([2, 6], [])
