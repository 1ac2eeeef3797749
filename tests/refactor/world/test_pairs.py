"""Decorators, requests, routes and commands get the right verdict, drifting or sound."""

import pytest

from benchmarks.refactor.objects import findings_on

pytestmark = pytest.mark.xdist_group("refactor world")

# Part of each witness.
WITNESSES = {
    "contextmanager_finally": "# The block raises",
    "retry_decorator": "g = f(a_function(",
    "asgi_middleware": "an_asgi_app(500",
    "requests_payload": "record_sale(",
    "requests_swallowed": "notify(",
    "route_method": "POST /discount/",
    "flask_request": "GET /search",
    "click_command": "$ cli greet",
}


def by_case(rewrite):
    _, *found = findings_on(WITNESSES, rewrite, seconds=6)
    assert len(found) == len(WITNESSES), [own.scope for own in found]
    return {own.scope["function"].partition(".")[0]: own for own in found}


def test_each_drift_has_a_plain_witness():
    for name, own in by_case("drifting").items():
        assert own.verdict == "FAILS", own.text
        assert any(WITNESSES[name] in drift["witness"] for drift in own.details["drifts"]), name


def test_each_sound_twin_holds():
    assert [own.text for own in by_case("sound").values() if own.verdict != "HOLDS"] == []
