"""Probes that are read back from their text."""

import ast

from hypothesis import given
from hypothesis import strategies as st

from trueplumb.refactor.inputs.literals import read_probe

LEAVES = st.none() | st.booleans() | st.integers() | st.floats(-1e30, 1e30) | st.text("{}'\n\\é")


@given(
    LEAVES | st.lists(LEAVES | st.tuples(LEAVES) | st.fixed_dictionaries({"{": LEAVES}), max_size=3)
)
def test_a_pins_call_is_read_back_as_it_was_written(value):
    call = ast.parse(str(read_probe([f"see(m.f, {value!r})"])), mode="eval").body
    assert repr(ast.literal_eval(call.args[1])) == repr(value)
