"""The probability of one field, from its tokens."""

import math

import pytest

from tests.models.confidence.test_replies import STARS, YES_NO, question
from tests.models.remote.chat_servers import sure
from tests.scripted import token
from trueplumb.models.confidence.field import field_answer

OPEN, CLOSE = sure('{"', "answer", '":', ' "'), sure('"}')
CARDS = question("card", "card_lost", "returns", "retry")


def test_a_value_of_several_tokens_is_their_product():
    value = [token("ret", {"ret": 0.8, "card": 0.1}), token("urns", {"urns": 0.5, "ry": 0.25})]
    answer = field_answer(CARDS, "returns", [*OPEN, *value, token('"}', {'"}': 0.3})])
    assert answer.probabilities == pytest.approx((None, None, 0.4, 0.2))
    assert answer.partial


def test_a_value_that_begins_another_needs_its_end():
    value = [token("card", {"card": 0.9}), token('"}', {'"}': 0.5, '"': 0.1, "_lost": 0.4})]
    assert field_answer(CARDS, "card", [*OPEN, *value]).probabilities[:2] == pytest.approx(
        (0.54, 0.36)
    )


def test_other_spellings_of_the_value_are_added():
    first = token("ret", {"ret": 0.5, "returns": 0.2, "Returns": 0.1, "retu": 0.1})
    answer = field_answer(CARDS, "returns", [*OPEN, first, *sure("urns"), *CLOSE])
    assert answer.probabilities[2] == pytest.approx(0.8)


def test_reasoning_that_names_options_and_the_field_is_passed_over():
    before = sure(
        "<think>", '{"answer": "', "returns", '"}', "</think>", '{"reason": "', "returns", '", '
    )
    value = token('":"returns', {'":"returns': 0.7, '":"retry': 0.2, "retry": 0.1})
    answer = field_answer(CARDS, "returns", [*before, *sure('"answer'), value, *CLOSE])
    assert answer.probabilities[2:] == pytest.approx((0.7, 0.2))


def test_every_option_listed_is_a_whole_distribution():
    value = token(
        " 4", dict(zip([" 1", " 2", " 3", " 4", " 5"], [0.1, 0.1, 0.2, 0.5, 0.1], strict=True))
    )
    answer = field_answer(STARS, "4", [*sure('{"answer":'), value, *sure("}")])
    assert (answer.probabilities, answer.partial) == (
        pytest.approx((0.1, 0.1, 0.2, 0.5, 0.1)),
        False,
    )


@pytest.mark.parametrize("pieces", [[b"caf", b"\xc3", b"\xa9"], [b"caf", b"\\u00", b"e9"]])
def test_a_letter_may_span_tokens(pieces):
    value = [
        {"token": "\ufffd", "bytes": list(piece), "logprob": math.log(0.5)} for piece in pieces
    ]
    answer = field_answer(question("thé", "café"), "café", [*OPEN, *value, *CLOSE])
    assert answer.probabilities == pytest.approx((None, 0.125))


def test_tokens_without_the_field_fail():
    assert field_answer(CARDS, "card", sure("card")).failure == "unreadable"


@pytest.mark.parametrize(
    ("top", "stated"),
    [({"yes": 0.3, "no": 0.1, "The": 0.5}, (0.25, 0.75)), ({"yes": 0.3, "The": 0.5, "I": 0.1}, (None, 0.75)), ({"yes": 0.8}, (None, 0.8))],
)  # fmt: skip
def test_what_neither_yes_nor_no_gets_is_no_evidence_for_no(top, stated):
    answer = field_answer(YES_NO, "1", [*OPEN, token("yes", top), *CLOSE])
    assert answer.probabilities == pytest.approx(stated)
