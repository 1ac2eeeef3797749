"""What a run stores of its stages."""

import contextlib
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.refactor.parts import FROZEN, mangled
from trueplumb.errors import InputError, TrueplumbError
from trueplumb.evidence.ledger import Ledger
from trueplumb.refactor.records import Records


@given(mangled(st.just((FROZEN / "answers.jsonl").read_bytes())))
def test_mangled_pins_are_read_or_refused(content):
    with contextlib.suppress(TrueplumbError):
        assert len(Records(Ledger(lines=content.splitlines())).every) <= 6


def test_a_damaged_stage_is_named():
    line = json.dumps({"seq": 2, "kind": "stage", "stage": "pin", "pins": 3}).encode()
    with pytest.raises(InputError, match="entry 2, of the pin stage"):
        Records(Ledger(lines=[line]))
