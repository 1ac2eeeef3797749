"""Answers that are read from the top log-probabilities."""

import pytest

from tests.models.remote.vendors import choice_of
from tests.scripted import chat, token


def test_spellings_of_a_letter_are_one_option(server, ours):
    server.script = lambda seen: chat(
        seen.body, [token(" B", {" B": 0.4, "B": 0.2, "A": 0.2, "The": 0.1})]
    )
    answer = ours("openai:m", choice_of(2))["c"]
    assert answer.chosen == "o1"
    assert (*answer.probabilities, answer.covered) == pytest.approx((0.25, 0.75, 0.8))
    assert not answer.partial


@pytest.mark.parametrize(
    ("top", "least"),
    [
        ({"A": 0.6, "The": 0.1, "I": 0.05}, 0.6 / (0.6 + 2 * 0.05)),
        ({"A": 0.9, "The": 0.09}, 0.9 / (0.9 + 0.01)),
    ],
    ids=["bounded by the last entry", "bounded by what is left over"],
)
def test_an_option_missing_from_the_top_tokens_is_not_a_zero(server, ours, top, least):
    sentinel = {"token": "B", "logprob": -9999.0}
    step = token("A", top)
    server.script = lambda seen: chat(
        seen.body, [step | {"top_logprobs": [*step["top_logprobs"], sentinel]}]
    )
    answer = ours("openai:m", choice_of(3))["c"]
    assert answer.probabilities == (pytest.approx(least), None, None)
    assert (answer.partial, answer.slack) == (True, pytest.approx(1 - least))


def test_a_mark_of_two_tokens_is_followed_along_its_path(server, ours):
    server.script = lambda seen: chat(
        seen.body, [token("B", {"B": 0.7, "AC": 0.3}), token("A", {"A": 0.9, "B": 0.1})]
    )
    answer = ours("openai:m", choice_of(28))["c"]
    assert answer.chosen == "o26"
    assert [answer.probabilities[at] for at in (2, 26, 27)] == pytest.approx([0.3, 0.63, 0.07])


def test_two_tokens_that_print_alike_are_added(server, ours):
    first = token("A", {"A": 0.5, "B": 0.4})
    first["top_logprobs"] += token("A", {"A": 0.1})["top_logprobs"]
    server.script = lambda seen: chat(seen.body, [first])
    assert ours("openai:m", choice_of(2))["c"].probabilities == pytest.approx((0.6, 0.4))
