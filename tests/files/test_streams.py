"""A large JSON document is read through a window, and gives what the whole would."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from trueplumb.errors import InputError
from trueplumb.files import json_values, limits
from trueplumb.files.reader import read_records
from trueplumb.files.stacks import Stack, series_of
from trueplumb.predictions.layouts.logs import reader

PLAIN = (
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(max_size=30)
)
VALUES = st.recursive(PLAIN, lambda inner: st.lists(inner, max_size=3), max_leaves=6)
RECORDS = st.lists(st.dictionaries(st.text(max_size=5), VALUES, min_size=1), min_size=2, max_size=4)
FORMS = [
    json.dumps,
    lambda rows: json.dumps({"version": 2, "eval": {}, "n": -1.5e-7, "samples": rows}, indent=1),
    lambda rows: "\n".join(json.dumps(row, indent=2) for row in rows),
]


@pytest.fixture(scope="module", autouse=True)
def every_file_is_large():
    with pytest.MonkeyPatch.context() as patched:
        patched.setattr(limits, "WHOLE_BYTES", 1)
        patched.setattr(json_values, "_WINDOW", 7)
        yield


@given(RECORDS, st.sampled_from(FORMS))
def test_the_windows_edge_may_fall_anywhere(save, records, form):
    assert [record for _, record in read_records(save("log.json", form(records)))] == records


def test_a_fault_is_named_by_its_line(write):
    text = json.dumps([{"a": 1}] * 400 + [{"a": "x"}, {"a": 3}], indent=1).replace('"x"', "x")
    with pytest.raises(InputError, match="line 1203: it is not valid JSON"):
        list(read_records(write("log.json", text)))


def test_a_column_may_come_late_and_change_its_type():
    stack = Stack(lambda _, cells: series_of(cells))
    for at in range(200):
        stack.add(
            {"a": [at if at < 100 else "x"]} | ({"b": [[0.5] * (at - 149)]} if at >= 150 else {}), 1
        )
    columns = stack.columns()
    assert columns["a"].to_list() == [*map(str, range(100)), *"x" * 100]
    assert columns["b"].to_list() == [None] * 150 + [[0.5] * n for n in range(1, 51)]


def test_a_large_files_lines_are_read_as_a_small_ones_are(tmp_path, monkeypatch):
    path = tmp_path / "a.jsonl"
    path.write_bytes(b'{"a": 1}\n{"a": 2}\n\n[3]\n{"a": "caf\xe9 cr\xe8me"},\n{"a": \n')
    small = list(read_records(path).values())
    monkeypatch.setattr(limits, "WHOLE_BYTES", 8)
    assert list(read_records(path).values()) == small
    assert small[2:4] == [(4, [3]), (5, {"a": "café crème"})]
    assert small[4].line == 6


def nest(levels):
    return "[" * levels + "1" + "]" * levels


ODD = {
    '"label": 0, "label": 1': "given twice",
    f'"label": 1, "x": {nest(200)}': "200 levels",
    f'"label": 1, "x": {nest(5_000)}': "200 levels",
    '"label": 1, "x": "\\ud83d"': "half of a Unicode character",
    f'"label": 1, "x": {nest(198)}': None,
    '"label": 1, "x": "caf\xe9 cr\xe8me"': None,
}


@pytest.mark.parametrize("odd", ODD, ids=lambda odd: f"{odd[:24]} {len(odd)}")
@pytest.mark.parametrize("form", ["lines", "list"])
@pytest.mark.parametrize("large", [False, True])
def test_a_files_size_hides_no_fault(measure_file, monkeypatch, odd, form, large):
    monkeypatch.setattr(limits, "WHOLE_BYTES", 1 if large else 2**22)
    monkeypatch.setattr(reader, "LARGE", 1 if large else 2**25)
    lines = [f'{{"p": 0.7, "label": {at % 2}}}' for at in range(6)]
    lines.insert(4, f'{{"p": 0.7, {odd}}}')
    text = "\n".join(lines) if form == "lines" else f"[{','.join(lines)}]"
    result = measure_file(text.encode("cp1252"), "--probability", "p", "--strict", name="a.json")
    if ODD[odd]:
        assert ODD[odd] in result.err
    else:
        assert result["rows"]["value"] == 7
