"""Code that relies on files, databases, tokens and attributes gets them."""

import pytest

from benchmarks.refactor.objects import findings_on

pytestmark = pytest.mark.xdist_group("refactor apps")

# Part of each witness.
WITNESSES = {
    "first_file": "# The file src/app.py holds",
    "flask_sqlite": "# The database <program>/shop.db is",
    "held_connection": "add(",
    "set_later": "having(Task(",
    "signed_token": "verify_token(",
    "wrapped_methods": "Prices.net(",
}


@pytest.mark.parametrize("name", WITNESSES)
def test_a_drift_has_a_plain_witness_and_its_sound_twin_holds(name):
    _, drifting = findings_on([name], "drifting", seconds=0.8)
    assert any(WITNESSES[name] in drift["witness"] for drift in drifting.details["drifts"])
    _, sound = findings_on([name], "sound", seconds=0.5)
    assert sound.verdict == "HOLDS", sound.text
