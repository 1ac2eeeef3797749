"""The user's own factories and strategies."""

import pytest

from tests.refactor.parts import bundle_of, pytest_code, save

SHOP = """\
import hashlib

class Ticket:
    def __init__(self, seal, seats):
        self.is_real = hashlib.md5(seal.encode()).hexdigest().startswith("5ebe22")
        self.seats = seats

def price(ticket: Ticket):
    return 10 * ticket.seats - (ticket.seats > 3) if ticket.is_real else 0
"""
FACTORY = "from old import Ticket\ndef real(seats: int) -> Ticket: return Ticket('secret', seats)\n"
STRATEGY = """\
from hypothesis import strategies as st
from old import Ticket
ticket = st.builds(Ticket, st.just("secret"), seats=st.integers(1, 9))
"""


@pytest.mark.parametrize(
    ("inputs", "witness"),
    [(FACTORY, "price(mine.real(4))"), (STRATEGY, "Ticket('secret', seats=4))")],
)
def test_an_offer_gives_what_no_guess_would(refactor, inputs, witness):
    save(".", {"mine.py": inputs})
    result = refactor(SHOP, SHOP.replace("> 3", "> 4"), "--inputs=mine.py")
    assert witness in result["refactor"]["details"]["witness"]
    assert pytest_code(bundle_of() / "drifts.py", ".") == 0


@pytest.mark.parametrize(
    ("inputs", "said"),
    [
        ("import lacking", "raises ModuleNotFoundError"),
        ("_x = 1", "has no factory or strategy"),
        ("import hypothesis.strategies as st\nf = st.functions()", "can be written as Python"),
        ("def (", "not valid Python"),
    ],
)
def test_a_file_that_offers_nothing_stops_the_run(refactor, inputs, said):
    save(".", {"mine.py": inputs})
    result = refactor(SHOP, SHOP.replace("> 3", "> 4"), "--inputs=mine.py")
    assert (result.code in (1, 2), said in " ".join(result.err.split())) == (True, True)
