"""Whatever is appended, and wherever a crash cuts the file, the ledger keeps its whole lines."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from trueplumb.errors import InputError
from trueplumb.evidence.ledger import Ledger

KINDS = ("stage", "reservation", "retry", "answer")
TEXTS = st.text(st.characters(exclude_categories=["Cs"]) | st.sampled_from('\n\r"\\\u2028'))
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e300, 1e300) | TEXTS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXTS, inner, max_size=3),
    max_leaves=5,
)
MODELS = st.sampled_from(["a", "a b", 'a", "x', "é\\"])
ENTRIES = st.fixed_dictionaries({"model": MODELS, "raw": VALUES})
BATCHES = st.lists(st.tuples(st.sampled_from(KINDS), st.lists(ENTRIES, max_size=3)), max_size=4)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("ledger") / "answers.jsonl"


def written(path, batches):
    """Write a new ledger, and return the entries that it should hold."""
    path.write_bytes(b"")
    ledger = Ledger(path)
    for kind, entries in batches:
        ledger.append(kind, entries)
    ledger.close()
    flat = [{"kind": kind, **entry} for kind, entries in batches for entry in entries]
    return [{"seq": seq, **entry} for seq, entry in enumerate(flat)]


@given(BATCHES, st.sampled_from(KINDS), MODELS)
def test_entries_come_back_as_they_went_in(path, batches, kind, model):
    expected = written(path, batches)
    assert list(Ledger(path).entries(*KINDS)) == expected
    wanted = [entry for entry in expected if (entry["kind"], entry["model"]) == (kind, model)]
    assert list(Ledger(path).entries(kind, models=[model])) == wanted


@given(BATCHES, st.floats(0, 1))
def test_a_cut_anywhere_costs_only_what_follows_it(path, batches, share):
    expected, whole = written(path, batches), path.read_bytes()
    path.write_bytes(left := whole[: round(share * len(whole))])
    kept, ledger = left.count(b"\n"), Ledger(path)
    assert ledger.append("stage", [{}]) == kept
    ledger.close()
    lines = [json.loads(line) for line in path.read_bytes().splitlines()]
    assert lines == [*expected[:kept], {"seq": kept, "kind": "stage"}]


@given(st.binary(max_size=30) | VALUES.map(lambda value: json.dumps(value).encode()))
def test_a_line_that_is_no_entry_is_named(path, junk):
    written(path, [("stage", [{}])])
    path.write_bytes(path.read_bytes() + junk.replace(b"\n", b"") + b"\n")
    with pytest.raises(InputError, match="line 2"):
        list(Ledger(path).entries(*KINDS))
