import pytest

from trueplumb.refactor.review.kinds import Kind, Tolerance, is_odd, signs_of


def signs(old, new, *more):
    return signs_of([{"returns": old}], [{"returns": new}], *more)


@pytest.mark.parametrize(
    ("old", "new", "alike"),
    [
        ("[0.30000000000000004, 1]", "[0.3, 1]", True),
        ("float64(1e-17)", "float64(0.0)", True),
        ("1000000000000.5", "1000000000000.25", True),
        ("0.5", "0.51", False),
        ("1.0", "1", False),
        ("1000000000000", "1000000000001", False),
        ("'1.10'", "'1.1'", False),
        ("Decimal('1.10')", "Decimal('1.1')", False),
        ("inf", "1e+308", False),
        ("nan", "0.0", False),
        ("[0.3]", "[0.3, 0.3]", False),
        ("float32(0.5)", "float64(0.5)", False),
    ],
)
def test_a_tolerance_is_for_floats_alone(old, new, alike):
    assert Tolerance(1e-9, 1e-9).allows(old, new) == alike


def test_each_field_has_its_own_sign_but_not_a_key_from_the_input():
    old, keys = "{'net': 1, 'tax': 2}", {"net", "tax"}
    assert signs(old, "{'net': 5, 'tax': 2}", keys) == {"returns 'net'"}
    assert signs(old, "{'net': 5, 'tax': 3}", keys) == {"returns 'net'", "returns 'tax'"}
    assert signs("Bill(net=1, tax=2)", "Bill(net=1, tax=3)") == {"returns tax"}
    assert signs("{'a': 1}", "{'a': 2}") == signs("{'b': 1}", "{'b': 2}")


def test_rounding_at_one_step_does_not_hide_a_drift_at_the_next():
    old, new = ([{"returns": a}, {"returns": b}] for a, b in [("0.3", "1"), (f"{0.1 + 0.2}", "2")])
    assert signs_of(old[:1], new[:1]) == {"rounding"}
    assert not signs_of(old[:1], new[:1], (), Tolerance(1e-9, 0))
    assert signs_of(old, new) == signs_of(old, new, (), Tolerance(1e-9, 0)) == signs("1", "2")


def test_a_drift_through_another_changed_line_is_of_another_kind():
    a, b, both = (
        Kind(frozenset("s"), frozenset(), False, frozenset(own)) for own in ("a", "b", "ab")
    )
    assert (both.is_among([a]), both.is_among([a, b])) == (False, True)


def test_an_odd_witness_stands_for_no_usual_drift():
    usual, odd = (Kind(frozenset("s"), frozenset("t"), own) for own in (False, True))
    assert (odd.is_among([usual]), usual.is_among([odd])) == (True, False)
    texts = ["f(1e308)", "f(-5e-324)", "f(float('nan'))", "f(999999999999999)", "f(0, 0.001)"]
    assert [is_odd([text]) for text in texts] == [True, True, True, False, False]
