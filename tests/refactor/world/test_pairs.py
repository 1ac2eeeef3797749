"""Decorators, requests, routes, commands and files get the right verdict, drifting or sound."""

import pytest

from benchmarks.refactor.objects import findings_on
from tests.refactor.world.verdicts import is_held

pytestmark = pytest.mark.xdist_group("refactor world")

# Part of each witness.
WITNESSES = {
    "contextmanager_finally": "# The block raises",
    "retry_decorator": "g = f(a_function(",
    "asgi_middleware": "an_asgi_app(500",
    "requests_payload": "record_sale(",
    "flask_request": "GET /search",
    "click_command": "$ cli greet",
    "first_file": "# The file src/app.py holds",
    "named_database": "# The database <program>/shop.db is",
    "held_connection": "add(",
    "set_later": "having(Task(",
    "signed_token": "verify_token(",
    "wrapped_methods": "Prices.net(",
}


@pytest.mark.parametrize("name", WITNESSES)
def test_a_drift_has_a_plain_witness(name):
    _, found = findings_on([name], "drifting", seconds=0.5)
    assert any(WITNESSES[name] in drift["witness"] for drift in found.details["drifts"])


# The benchmark runs the others.
@pytest.mark.parametrize("name", ["flask_request", "click_command", "first_file", "set_later"])
def test_its_sound_twin_holds(name):
    _, found = findings_on([name], "sound", seconds=0.5)
    assert is_held(found), found.text
